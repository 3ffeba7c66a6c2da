/* The time that the preloaded shim adds to a successful call, in nanoseconds and in floors.
 * The floor is the least that any recorder could do: one timestamp and a 128-byte store into a mapped ring.
 * Timings drift, so the variants take turns in many short rounds. Warm figures are minima over the rounds;
 * cold ones are medians of single calls made after the core's own caches were swept. */
#include "bench/workloads.h"
#include "shim/arch/arch.h"

#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum {
    RING_RECORDS = 4096,
    WARM_ROUNDS = 20000,
    WARM_CALLS = 2 * SHAPES,
    MANY_SHAPES = 100000,
    MORE_THAN_THE_DICTIONARY = 20000,
    COLD_ROUNDS = 101,
    EVICTION_BYTES = 8 << 20,
    CACHE_LINE = 64,
};

struct floor_record {
    uint64_t words[16];
};

static struct floor_record *ring;

static void store_floor(const struct api *unused, int shape)
{
    static unsigned next;
    (void)unused;
    ring[next++ % RING_RECORDS] =
        (struct floor_record){{tick_now(), shape, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};
}

/* The worst case of an inference server: the dictionary filled up before any of these shapes was seen. */
static void gemm_among_many(const struct api *api, int unused)
{
    static int next;
    (void)unused;
    if (++next == MANY_SHAPES)
        next = 0;
    gemm(api, MORE_THAN_THE_DICTIONARY + next);
}

static void do_nothing(const struct api *unused, int shape)
{
    (void)unused;
    (void)shape;
}

struct variant {
    void (*call)(const struct api *api, int shape);
    const struct api *api;
    double warm;              /* ticks a call */
    double cold[COLD_ROUNDS]; /* ticks */
};

struct pair {
    const char *name;
    int calls;
    struct variant bare, recorded;
};

static double time_calls(const struct variant *variant, int first_shape, int calls)
{
    void (*volatile call)(const struct api *, int) = variant->call;
    _mm_mfence();
    _mm_lfence();
    uint64_t start = tick_now();
    _mm_lfence();
    for (int i = 0; i < calls; i++)
        call(variant->api, (first_shape + i) % SHAPES);
    _mm_lfence();
    return (double)(tick_now() - start) / calls;
}

static void time_warm(struct variant *variant, int round)
{
    double ticks = time_calls(variant, 0, WARM_CALLS);
    if (round == 0 || ticks < variant->warm)
        variant->warm = ticks;
}

static void time_cold(struct variant *variant, int round)
{
    static volatile char eviction[EVICTION_BYTES];
    for (size_t i = 0; i < EVICTION_BYTES; i += CACHE_LINE)
        eviction[i]++;
    variant->cold[round] = time_calls(variant, round, 1);
}

static int by_value(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median_cold(struct variant *variant)
{
    qsort(variant->cold, COLD_ROUNDS, sizeof *variant->cold, by_value);
    return variant->cold[COLD_ROUNDS / 2];
}

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static struct pair pair_for(const char *name, int calls, void (*call)(const struct api *, int))
{
    return (struct pair){
        name, calls, {.call = call, .api = api_of(false)}, {.call = call, .api = api_of(true)}};
}

static void prepare(void)
{
    ring = mmap(NULL, RING_RECORDS * sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (ring == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    workloads_prepare();
    workloads_build_plans();
    workloads_join_ranks();
}

static void take_turns(struct pair *pairs, size_t count, int rounds, void (*measure)(struct variant *, int))
{
    for (int round = 0; round < rounds; round++)
        for (size_t i = 0; i < count; i++) {
            measure(&pairs[i].bare, round);
            measure(&pairs[i].recorded, round);
        }
}

/* The first pair is the floor. */
static void compare(struct pair *pairs, size_t count, int rounds)
{
    double began = nanoseconds();
    uint64_t first_tick = tick_now();
    take_turns(pairs, count, rounds, time_warm);
    take_turns(pairs, count, COLD_ROUNDS, time_cold);
    double tick = (nanoseconds() - began) / (double)(tick_now() - first_tick);

    double warm_floor = pairs[0].recorded.warm - pairs[0].bare.warm;
    double cold_floor = median_cold(&pairs[0].recorded) - median_cold(&pairs[0].bare);
    printf("%-18s %8s %7s %8s %7s\n", "", "warm ns", "floors", "cold ns", "floors");
    for (struct pair *pair = pairs; pair < pairs + count; pair++) {
        double warm = (pair->recorded.warm - pair->bare.warm) / pair->calls;
        double cold = (median_cold(&pair->recorded) - median_cold(&pair->bare)) / pair->calls;
        printf("%-18s %8.1f %7.2f %8.0f %7.2f\n", pair->name, warm * tick, warm / warm_floor, cold * tick,
               cold / cold_floor);
    }
}

/* An argument replaces the number of warm rounds, for a quick look. */
int main(int count, char **arguments)
{
    int rounds = count > 1 ? (int)strtol(arguments[1], NULL, 10) : WARM_ROUNDS;
    prepare();
    const struct pair floor = {"the floor", 1, {.call = do_nothing}, {.call = store_floor}};
    struct pair known[] = {
        floor,
        pair_for("cublasSgemm_v2", 1, gemm),
        pair_for("cudaMemcpyAsync", 1, copy),
        pair_for("cudaLaunchKernel", 1, launch),
        pair_for("ncclAllReduce", 1, all_reduce),
        pair_for("linear, each call", LINEAR_CALLS, linear),
        pair_for("conv2d, each call", CONV2D_CALLS, conv2d),
    };
    printf("Added to a successful call, with %d shapes in rotation and libraries that return at once\n",
           SHAPES);
    compare(known, sizeof known / sizeof *known, rounds);

    for (int shape = 0; shape < MORE_THAN_THE_DICTIONARY; shape++)
        gemm(api_of(true), shape);
    struct pair many[] = {floor, pair_for("a GEMM", 1, gemm_among_many)};
    printf("\nThe same with %d shapes in rotation, none of which is in the dictionary\n", MANY_SHAPES);
    compare(many, sizeof many / sizeof *many, rounds);
    return 0;
}
