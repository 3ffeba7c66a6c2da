/* cuDNN 9 keeps the reason for each thread's last failure, and forgets it once it is read. So we keep what we
 * have read, and hand it to the job when that asks. */
#ifndef SHIM_EVIDENCE_CUDNN_ERROR_H
#define SHIM_EVIDENCE_CUDNN_ERROR_H

#include "shim/hooks/handler.h"

/* Appends it to an incident's facts, if the call was cuDNN's. Call it on the thread that failed. */
void cudnn_error_save(const struct event *event, const char *folder);

#endif
