/* The tasks that an inquiry's thread runs. They touch nothing but this struct and the driver, since the
 * job's thread may have left long ago. */
#ifndef SHIM_EVIDENCE_QUERIES_H
#define SHIM_EVIDENCE_QUERIES_H

#include "record/call/call.h"
#include "record/log/protocol.h"
#include "record/text.h"
#include "shim/evidence/driver.h"
#include "shim/evidence/driver_log.h"
#include "shim/evidence/workspace.h"

struct queries {
    struct driver driver;
    const char *asking; /* the driver function that the thread is in */
    bool abandoned;

    void *context;
    bool retained_context;
    int device;
    bool can_poll_stream;
    void *stream;
    void *private_stream;
    uint64_t addresses[OPERAND_COUNT];
    int64_t extents[OPERAND_COUNT];
    struct workspace_query workspace;
    struct driver_log_filter log_filter; /* with no thread where no call has failed */

    bool thorough;
    int64_t poll_until;
    int health; /* CODE_NONE until known */
    bool can_read;
    struct text facts;
    char facts_buffer[16384];

    uint64_t read_address;
    size_t read_size;
    bool read_succeeded;
    char read_buffer[REQUEST_MAX_SIZE];
};

void queries_rehearse(struct queries *queries);
void queries_gather(struct queries *queries);
void queries_read(struct queries *queries);
void queries_clean_up(struct queries *queries);

#endif
