/* An opt-in mode: steps around each logged call that queues work. They run on the job's thread with
 * this_thread.busy set, never during a stream capture, and errno is restored after them. They must call only
 * the driver, so that the runtime's last error stays as it was. */
#ifndef SHIM_MODES_MODE_H
#define SHIM_MODES_MODE_H

#include "shim/evidence/driver.h"
#include "shim/hooks/handler.h"

struct mode_call {
    const struct event *event;
    struct record *record;
    uint32_t shape;
    const struct driver *driver;
    void *stream; /* as the driver names it */
    void *kept;   /* by the one mode that has a `before`, for its `after` */

    unsigned wanted; /* a bit for each mode */
    bool entered;
    int capture_mode;
};

/* Every step may be null. */
struct mode {
    const char *variable; /* which switches it on */
    /* Runs once, with the variable's value. False leaves the mode off. */
    bool (*configure)(const char *value);
    /* Asked first, before `driver` is set. Without it, or if it is false, `before` and `after` are skipped.
     */
    bool (*wants)(const struct mode_call *call);
    /* Runs first after a call that succeeded, and during a capture too, so it must queue and wait for
     * nothing. */
    void (*note)(const struct mode_call *call);
    void (*before)(struct mode_call *call);
    /* Runs if the call succeeded, or in any case if `before` ran. The record has its status. */
    void (*after)(struct mode_call *call);
};

/* Whether any mode is on. The first call reads the variables, and needs the bind lock. */
bool modes_are_on(void);

void modes_before(struct mode_call *call);
void modes_after(struct mode_call *call);

/* For a thread that has jumped out of its calls: lets stream captures begin again. */
void modes_abandon(void);

#endif
