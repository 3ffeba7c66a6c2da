/* How far each stream had got, from the marks in a log. */
#ifndef VERDICT_ANALYSIS_PROGRESS_H
#define VERDICT_ANALYSIS_PROGRESS_H

#include "record/log/log.h"

#define PROGRESS_STREAMS_MAX 128

/* One criterion of a comparator for qsort. */
#define ASCENDING(a, b) (((a) > (b)) - ((a) < (b)))
#define DESCENDING(a, b) ASCENDING(b, a)

struct stream_progress {
    const struct logged_call *any;      /* one of its calls, to name it by */
    const struct logged_call *finished; /* the last that is known to have; may be null */
    const struct logged_call *running;  /* the next, which may also be waiting for an event; null if idle */
    const struct logged_call *barrier;  /* nothing after this one had started; may be null */
    size_t waiting;                     /* calls after `running` */
    bool has_moved;                     /* it has finished something since it was last waited for */
};

/* Busy streams come first, the one that has waited longest at the front. Empty if the log has no marks. */
struct progress {
    struct stream_progress streams[PROGRESS_STREAMS_MAX];
    size_t count, busy;
    bool is_partial; /* older work, or further streams, may have been running too */
};

bool same_stream(const struct record *a, const struct record *b);
/* Whether the call gives the GPU something to do after it has returned. */
bool queues_work(const struct logged_call *call);

void progress_find(const struct log *log, struct progress *progress);

/* Whether no more than one call's work can have been under way. */
bool progress_is_single_call(const struct progress *progress);

/* Whether the call's stream stood still while another busy one got past it, as when it awaits an event. */
bool progress_is_dormant(const struct progress *progress, const struct logged_call *call);

/* What the marks say of the call's work. */
bool progress_had_finished(const struct progress *progress, const struct logged_call *call);
bool progress_had_not_begun(const struct progress *progress, const struct logged_call *call);

#endif
