/* A job may start `run` itself. The inner one gives its processes its own id and may choose another log
 * folder, so it leaves a note of both for the outer one. */
#ifndef CLI_RUN_NESTED_H
#define CLI_RUN_NESTED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct run_logs {
    uint64_t run;
    char *folder;
};

struct runs {
    struct run_logs *items; /* this run first, then those inside it */
    size_t count;
    struct run_logs outer; /* its id is 0 if there is none */
};

/* Call it before the job starts. It sets the variables that name this run. */
struct runs runs_begin(uint64_t run);

bool runs_include(const struct runs *runs, uint64_t run);

/* Adds the runs that the job has started so far. */
void runs_refresh(struct runs *runs);

/* The same, for the last time. It removes their notes, and passes them on to the outer run. */
void runs_collect(struct runs *runs);

#endif
