/* Kills a recording child at a random moment, again and again, and checks each log. Every field of a call
 * follows from its number, so a record that is half of one call and half of another shows. Run it preloaded,
 * on the benchmarks' libraries, which return at once: nearly every kill then lands inside the shim. */
#include <cublas_v2.h>
#include <err.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/log/log.h"

/* Few shapes, or more than the dictionary holds. */
static const uint64_t shape_counts[] = {7, 1000000};

static _Noreturn void record_for_ever(uint64_t shapes, int ready)
{
    for (uint64_t call = 1;; call++) {
        int m = (int)(call % shapes) + 1;
        cublasSgemm(NULL, CUBLAS_OP_N, CUBLAS_OP_N, m, m + 1, m + 2, NULL, (float *)call, m,
                    (float *)(call * 3), m + 2, NULL, (float *)~call, m);
        if (call == 1)
            close(ready);
    }
}

static bool is_whole(const struct logged_call *call, uint64_t shapes, bool is_last, pid_t child)
{
    const struct record *record = &call->record;
    struct call model;
    shape_model(call->shape, &model);
    int64_t m = (int64_t)(call->seq % shapes) + 1;
    return record->operands[0] == call->seq && record->operands[1] == call->seq * 3 &&
           record->operands[2] == ~call->seq && record->thread == (uint32_t)child &&
           (record->status == 0 || (is_last && !call_returned(call))) && model.gemm.m == m &&
           model.gemm.n == m + 1 && model.gemm.k == m + 2;
}

static size_t check_and_remove(uint64_t shapes, pid_t child)
{
    char buffer[1024];
    struct text error = TEXT_OVER(buffer);
    struct log log;
    glob_t found;
    if (glob("cutriage-logs/*", 0, NULL, &found) != 0 ||
        !log_open(&log, found.gl_pathv[0], LOG_WHOLE, &error))
        errx(EXIT_FAILURE, "no readable log: %s", buffer);
    size_t count = log.call_count;
    for (size_t i = 0; i < count; i++)
        if (!is_whole(&log.calls[i], shapes, i + 1 == count, child))
            errx(EXIT_FAILURE, "record %zu of %zu in %s is torn", i, count, log.folder);
    if (!count || log.calls[count - 1].seq != log.total_calls)
        errx(EXIT_FAILURE, "the last call is missing from %s", log.folder);
    log_close(&log);
    glob("cutriage-logs/*/*", GLOB_APPEND, NULL, &found);
    for (size_t i = found.gl_pathc; i-- > 0;)
        remove(found.gl_pathv[i]);
    globfree(&found);
    return count;
}

int main(int count, char **arguments)
{
    long kills = count == 2 ? strtol(arguments[1], NULL, 10) : 0;
    size_t checked = 0;
    for (long round = 0; round < kills; round++) {
        bool spills = round % 20 == 0;
        int ready[2];
        pid_t child = pipe(ready) == 0 ? fork() : -1;
        if (child < 0)
            err(EXIT_FAILURE, "fork");
        if (child == 0)
            record_for_ever(shape_counts[spills], ready[1]);
        close(ready[1]);
        if (read(ready[0], &(char){0}, 1) != 0)
            err(EXIT_FAILURE, "read");
        close(ready[0]);
        pause_for((int64_t)(hash_mix(1, round) % (uint64_t)(spills ? 30 * MILLISECOND : MILLISECOND)));
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        checked += check_and_remove(shape_counts[spills], child);
    }
    printf("%zu records are whole\n", checked);
    return 0;
}
