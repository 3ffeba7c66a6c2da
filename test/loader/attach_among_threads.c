/* attach_among_threads SHIM LIBRARY: opens the shim while other threads load, search and close a library. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 3, ROUNDS = 300 };

static atomic_int rounds;

static void *churn(void *library)
{
    while (rounds++ < 2 * ROUNDS) {
        void *handle = dlopen(library, RTLD_NOW);
        if (!handle || !dlsym(handle, "run_step") || dlclose(handle) != 0)
            abort();
    }
    return NULL;
}

static unsigned long writable_bytes_of(const char *program)
{
    unsigned long total = 0;
    char line[4200];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps)) {
        char *rest;
        unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        if (rest[2] == 'w' && strstr(rest, program))
            total += end - start;
    }
    if (maps)
        fclose(maps);
    return total;
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    /* In a program at a fixed address, this makes its own PLT entry the function's address for everyone. */
    void *volatile taken = (void *)dlopen;
    (void)taken;
    unsigned long writable = writable_bytes_of(arguments[0]);

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, churn, arguments[2]);
    while (rounds < ROUNDS)
        sched_yield();
    if (!dlopen(arguments[1], RTLD_NOW))
        return 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    /* Only the shim's dlsym answers with an address outside the driver. */
    Dl_info owner;
    if (dladdr(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemcpyHtoD_v2"), &owner))
        printf("dlsym is in %s\n", basename(owner.dli_fname));
    if (writable_bytes_of(arguments[0]) == writable)
        puts("as many writable pages as before");
    return 0;
}
