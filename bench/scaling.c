/* What many threads, many calls and many shapes cost. */
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bench/workloads.h"

enum { THREADS = 8, ROUNDS = 50, CALLS_A_ROUND = 200000, WARM_UP_CALLS = 5000 };
enum { CROWD = 500, ALLOCATIONS_A_ROUND = 20000 };

struct errand {
    pthread_t thread;
    int64_t calls;
    int first_shape, shapes;
    double nanoseconds; /* of CPU time, for each call */
};

static pthread_barrier_t all_have_rings;

static double cpu_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *make_calls(void *context)
{
    struct errand *errand = context;
    const struct api *api = api_of(true);
    gemm(api, 0);
    pthread_barrier_wait(&all_have_rings);
    double start = cpu_nanoseconds();
    int shape = 0;
    for (int64_t call = 0; call < errand->calls; call++) {
        gemm(api, errand->first_shape + shape);
        if (++shape == errand->shapes)
            shape = 0;
    }
    errand->nanoseconds = (cpu_nanoseconds() - start) / (double)errand->calls;
    return NULL;
}

/* With `apart`, each thread has shapes of its own. Returns the mean time of a call. */
static double run_threads(int count, int64_t calls, int shapes, bool apart)
{
    struct errand errands[THREADS];
    double sum = 0;
    pthread_barrier_init(&all_have_rings, NULL, count);
    for (int i = 0; i < count; i++) {
        errands[i] = (struct errand){.calls = calls, .first_shape = apart ? i * shapes : 0, .shapes = shapes};
        if (pthread_create(&errands[i].thread, NULL, make_calls, &errands[i]) != 0)
            errx(EXIT_FAILURE, "cannot start a thread");
    }
    for (int i = 0; i < count; i++) {
        pthread_join(errands[i].thread, NULL);
        sum += errands[i].nanoseconds;
    }
    pthread_barrier_destroy(&all_have_rings);
    return sum / count;
}

/* The control: processes share the cores as threads do, but none of the shim's memory. */
static double run_processes(void)
{
    double *each =
        mmap(NULL, THREADS * sizeof *each, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (each == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    for (int i = 0; i < THREADS; i++)
        if (fork() == 0) {
            setenv("CUTRIAGE_KEEP", "0", 1);
            run_threads(1, WARM_UP_CALLS, SHAPES, false);
            each[i] = run_threads(1, CALLS_A_ROUND, SHAPES, false);
            _exit(EXIT_SUCCESS);
        }
    while (wait(NULL) > 0)
        continue;
    double sum = 0;
    for (int i = 0; i < THREADS; i++)
        sum += each[i];
    munmap(each, THREADS * sizeof *each);
    return sum / THREADS;
}

static double resident_mib(void)
{
    char line[256];
    double kib = 0;
    FILE *status = fopen("/proc/self/smaps_rollup", "re");
    if (!status)
        err(EXIT_FAILURE, "/proc/self/smaps_rollup");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "Rss:", 4) == 0)
            kib = strtod(line + 4, NULL);
    fclose(status);
    return kib / 1024;
}

static void print_memory(const char *after)
{
    printf("  %-52s %5.1f MiB\n", after, resident_mib());
}

static double least(double a, double b)
{
    return a < b ? a : b;
}

static double time_allocation(void)
{
    double best = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double start = cpu_nanoseconds();
        for (int i = 0; i < ALLOCATIONS_A_ROUND; i++)
            allocate_and_free();
        best = least(best, (cpu_nanoseconds() - start) / ALLOCATIONS_A_ROUND);
    }
    return best;
}

/* It fills its ring and its entries, and stays alive until the process ends. */
static void *join_crowd(void *unused)
{
    for (int call = 0; call < 2 * WARM_UP_CALLS; call++)
        launch(api_of(true), call % SHAPES);
    pthread_barrier_wait(&all_have_rings);
    pause();
    return unused;
}

static void measure_crowd(void)
{
    double alone = time_allocation(), memory_before = resident_mib();
    pthread_barrier_init(&all_have_rings, NULL, CROWD + 1);
    for (int i = 0; i < CROWD; i++)
        if (pthread_create(&(pthread_t){0}, NULL, join_crowd, NULL) != 0)
            errx(EXIT_FAILURE, "cannot start a thread");
    pthread_barrier_wait(&all_have_rings);
    double crowded = time_allocation();
    printf("An allocation and its free: %.0f ns on the only thread, %.0f ns beside %d others, %.2f times\n",
           alone, crowded, CROWD, crowded / alone);
    printf("  each of those, with a full ring, has %.0f KiB resident\n\n",
           (resident_mib() - memory_before) * 1024 / CROWD);
}

/* In a process of its own, which has no other threads and whose memory does not count later. */
static void run_crowd(void)
{
    if (fork() == 0) {
        measure_crowd();
        fflush(stdout);
        _exit(EXIT_SUCCESS);
    }
    wait(NULL);
}

int main(void)
{
    workloads_prepare();
    run_crowd();
    double alone = 1e9, together = 1e9, apart = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        alone = least(alone, run_threads(1, CALLS_A_ROUND, SHAPES, false));
        together = least(together, run_threads(THREADS, CALLS_A_ROUND, SHAPES, false));
        apart = least(apart, run_processes());
    }
    printf("CPU time of a GEMM: %.1f ns on one thread\n", alone);
    printf("  on each of %d threads    %.1f ns, %.2f times\n", THREADS, together, together / alone);
    printf("  in each of %d processes  %.1f ns, %.2f times\n\n", THREADS, apart, apart / alone);

    puts("Resident memory of the whole process, libc and the benchmark included");
    print_memory("with 8 threads");
    run_threads(THREADS, 100000000 / THREADS, SHAPES, false);
    print_memory("after 10^8 calls");
    for (int shapes = 100000; shapes <= 1000000; shapes *= 10) {
        double each = run_threads(THREADS, shapes / THREADS, shapes / THREADS, true);
        char after[64];
        snprintf(after, sizeof after, "after %d distinct shapes (%.0f ns each)", shapes, each);
        print_memory(after);
    }
    for (int started = 0; started < 10000; started += THREADS)
        run_threads(THREADS, 10, SHAPES, false);
    print_memory("after 10^4 short-lived threads");
    return 0;
}
