/* What a process did last, in a line. */
#ifndef CLI_RENDER_LAST_CALLS_H
#define CLI_RENDER_LAST_CALLS_H

#include "record/log/log.h"

/* "cublasCreate_v2, cublasSgemm_v2 x40, cudaMemcpy (failed)", to be freed. Empty if the log has no call. */
char *last_calls_text(const struct log *log);

#endif
