/* What the shim costs a process that never uses CUDA. Run it preloaded. */
#include <dlfcn.h>
#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

#include "shim/arch/arch.h"
#include "shim/bind/exports.h"

enum { STARTS = 300, ROUNDS = 2000, LOOKUPS = 100 };

typedef void *lookup(void *handle, const char *name);

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void keep_least(double *least, double value)
{
    if (*least == 0 || value < *least)
        *least = value;
}

static double time_start(char *variable)
{
    pid_t child;
    double start = nanoseconds();
    if (posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, (char *[]){variable, NULL}) !=
        0)
        errx(EXIT_FAILURE, "cannot run /bin/true");
    waitpid(child, NULL, 0);
    return nanoseconds() - start;
}

static double time_lookup(lookup *volatile function, void *library, const char *name)
{
    double start = nanoseconds();
    for (int i = 0; i < LOOKUPS; i++)
        if (!function(library, name))
            errx(EXIT_FAILURE, "%s is missing", name);
    return (nanoseconds() - start) / LOOKUPS;
}

static void compare_lookups(const char *soname, const char *name)
{
    lookup *real = dlvsym(dlopen("libdl.so.2", RTLD_LAZY), "dlsym", NODE_NAME(GLIBC_FIRST_NODE));
    void *library = dlopen(soname, RTLD_LAZY);
    if (!real || real == dlsym || !library)
        errx(EXIT_FAILURE, "preload the shim, and put the stand-ins on the library path");
    double bare = 0, wrapped = 0;
    for (int round = 0; round < ROUNDS; round++) {
        keep_least(&bare, time_lookup(real, library, name));
        keep_least(&wrapped, time_lookup(dlsym, library, name));
    }
    printf("  dlsym of %-24s %5.1f ns, and %.1f%% more through the shim\n", name, bare,
           100 * (wrapped - bare) / bare);
}

int main(void)
{
    char *preload;
    if (asprintf(&preload, "LD_PRELOAD=%s", getenv("LD_PRELOAD")) < 0)
        return EXIT_FAILURE;
    double bare = 0, preloaded = 0;
    for (int i = 0; i < STARTS; i++) {
        keep_least(&bare, time_start(NULL));
        keep_least(&preloaded, time_start(preload));
    }
    free(preload);
    printf(
        "A process that never uses CUDA\n  start-up of /bin/true: %.2f ms, and %.2f ms more with the shim\n",
        bare / 1e6, (preloaded - bare) / 1e6);
    compare_lookups("libm.so.6", "cos");
    compare_lookups("libc.so.6", "pthread_mutex_lock");
    compare_lookups("libc.so.6", "cuserid");
    /* A name that begins like ours has to be looked for in the table. */
    compare_lookups("libcudart.so.13", "cudaGetErrorString");
    return 0;
}
