/* Which queued work is proven to have finished, or was only captured into a graph. The proofs come after the
 * work, so the log is read from its end: give each call to finished_note, and then ask about it. */
#ifndef VERDICT_ANALYSIS_FINISHED_H
#define VERDICT_ANALYSIS_FINISHED_H

#include "record/log/log.h"

#define FINISHED_STREAMS_MAX 256
#define FINISHED_EVENTS_MAX 256

struct stream_proof {
    const struct record *any; /* one of its calls */
    bool is_awaited;
    uint32_t found_idle_by;                /* a thread, whose own work on it has finished; or 0 */
    const struct logged_call *capture_end; /* of the capture that it is in; or null */
    bool has_unfinished_work;
};

/* An event whose latest record is still to come in the reading. */
struct event_proof {
    uint64_t handle;
    const struct logged_call *capture_end; /* a stream in this capture waited for it; null if it completed */
};

/* Starts as all 0 but for the log. */
struct finished {
    const struct log *log;
    struct stream_proof streams[FINISHED_STREAMS_MAX];
    size_t stream_count;
    struct event_proof events[FINISHED_EVENTS_MAX];
    size_t event_count;
    uint64_t awaited_devices;
};

void finished_note(struct finished *finished, const struct logged_call *call);

/* Whether the call queued work that nothing later shows to have finished. */
bool finished_leaves_open(struct finished *finished, const struct logged_call *call);

/* The call that ended the capture which this call was in; null if it was in none. */
const struct logged_call *finished_capture_of(struct finished *finished, const struct logged_call *call);

/* Whether some stream with open work has had no wait, back to the call in hand. */
bool finished_lacks_a_wait(const struct finished *finished);

#endif
