/* Keeps the driver's functions in global variables of their own names, as cuew does. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC visibility push(default)
int (*cuInit)(unsigned flags);
int (*cuMemcpyHtoD_v2)(uint64_t destination, const void *source, size_t bytes);
void run_step(char **words);
#pragma GCC visibility pop

static void **const volatile slots[] = {(void **)&cuInit};

/* Apart, so that the compiler cannot fetch the variable's address before the first dlsym. In a library with
 * no start-up files, the shim cannot put the reference right any earlier. */
static __attribute__((noinline)) const char *state_of_cuinit(void)
{
    return cuInit ? "set" : "null";
}

/* load, or copy BYTES */
void run_step(char **words)
{
    if (words[1]) {
        cuMemcpyHtoD_v2(0x1000, "", strtoul(words[1], NULL, 10));
        return;
    }
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    cuMemcpyHtoD_v2 = dlsym(driver, "cuMemcpyHtoD_v2");
    printf("cuInit was %s\n", state_of_cuinit());
    *slots[0] = dlsym(driver, "cuProfilerStart");
    printf("cuInit is %s\n", state_of_cuinit());
}
