/* The judged incidents of any number of processes, in the order in which a person should read them. */
#ifndef CLI_REPORT_FINDINGS_H
#define CLI_REPORT_FINDINGS_H

#include <obstack.h>

#include "cli/render/json.h"
#include "cli/report/sources.h"
#include "verdict/caveats.h"
#include "verdict/ranks/judge.h"

/* Each is rendered as it is judged, so that only one process's log is in memory at a time. */
struct finding_entry {
    struct digest digest; /* its `process` and `job` are places in the findings' arrays */
    char *json;
    char *whole, *brief;
    char *next_command;
    char *recap; /* rows; only with `is_among_output` */
    char *function, *spec;
    const char *headline;
    const struct python_frame *source; /* may be null */
};

struct seen_process {
    const char *id, *job, *host; /* the job is "" where there is none */
    int32_t pid, rank;           /* a launcher has no rank, nor has a rank's helper */
    struct rank *facts;
    bool live, exited;
    int32_t exit_status;
    char *last_calls; /* null where there are many processes */
    char *json;
};

/* Its processes are a run of `by_job`. */
struct seen_job {
    const char *name;
    struct seen_process **processes; /* by rank */
    size_t process_count;
    struct groups groups; /* a run of the findings' */
};

struct findings {
    /* Set by the caller. */
    bool as_json;
    bool is_among_output; /* the text follows the job's own, and should be short */
    bool with_recovered;
    const char *job; /* null for any */

    bool is_small;
    struct obstack memory; /* owns what the entries, the processes and the groups point to */
    struct groups groups;
    struct finding_entry *entries;
    size_t count;
    struct seen_process *processes, **by_job;
    struct seen_job *jobs; /* in the order of their first incidents */
    size_t job_count;
    size_t process_count, live_count, recovered_count, unsaved_count;
    uint64_t calls;
    uint64_t checks[CHECKS_CAPACITY];
    struct caveats caveats;
    struct library_entry *libraries; /* each path once, as far as there is room */
    size_t library_count;
    struct retry *retries; /* see cli/report/retries.h */
};

void findings_collect(struct findings *findings, struct sources *sources);

/* Whether there is an incident that its job did not recover from, or a verdict across ranks. */
bool findings_have_failure(const struct findings *findings);

/* Whole, or briefly where the cause is the one just shown for the same process. */
const char *findings_text(const struct finding_entry *entry, const struct finding_entry *previous);
void findings_print(FILE *out, const struct finding_entry *entry, const struct finding_entry *previous);
void findings_print_json(FILE *out, struct findings *findings, bool on_one_line);
void findings_free(struct findings *findings);

#endif
