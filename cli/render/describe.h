/* A call in words. */
#ifndef CLI_RENDER_DESCRIBE_H
#define CLI_RENDER_DESCRIBE_H

#include "record/log/log.h"

#define DESCRIPTION_SIZE 2048

/* Its sizes and types; nothing for a call that has none. */
void describe_shape(struct text *text, const struct logged_call *call);

/* "CUBLAS_STATUS_NOT_SUPPORTED (15)", or "never returned". */
void describe_status(struct text *text, const struct logged_call *call);

/* Its function, its status if it failed, and its shape. A launch that succeeded is just its kernel. */
void describe_call(struct text *text, const struct logged_call *call);

#endif
