/* Asks the driver about a failure, read-only. A sick driver hangs, so it is asked on a throw-away thread
 * that is abandoned at the deadline. */
#ifndef SHIM_EVIDENCE_INQUIRY_H
#define SHIM_EVIDENCE_INQUIRY_H

#include "shim/hooks/handler.h"
#include "shim/recorder/process.h"

struct inquiry;

/* Call this and the next on the thread that failed. Null if there is no driver, or no thread can be made. */
struct inquiry *inquiry_start(struct process *process, const struct event *event, const struct call *call,
                              const uint64_t *addresses);

/* Has the next one quote what the driver logged for this thread from about `tick` on. */
void inquiry_quote_log(struct inquiry *inquiry, const struct function *function, uint64_t tick,
                       int cuda_code);

/* Appends facts to the incident: if `thorough`, also about the operands, and after waiting a while for the
 * call's stream. Returns MEANING_SUCCESS for a context that was seen healthy, MEANING_STICKY for a dead one.
 */
enum meaning inquiry_gather(struct inquiry *inquiry, const char *folder, bool thorough, int64_t deadline);

/* In place of that, where the caller has waited for the stream itself and has no incident. */
bool inquiry_prepare_reads(struct inquiry *inquiry, int64_t deadline);

/* Up to REQUEST_MAX_SIZE bytes of memory that the driver knows, good until the next call. Null on failure. */
const void *inquiry_read(struct inquiry *inquiry, uint64_t address, size_t size, int64_t deadline);

void inquiry_end(struct inquiry *inquiry);

#endif
