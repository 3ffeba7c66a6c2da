/* Python frames and frameworks in JSON. */
#ifndef CLI_RENDER_PYTHON_H
#define CLI_RENDER_PYTHON_H

#include <jansson.h>

#include "verdict/analysis/source.h"

/* Null gives JSON's null. */
json_t *json_frame(const struct python_frame *frame);

/* Sets a CALL's "python", "source" and "backward". The log may be null if the id is 0. */
void json_add_python(json_t *call, const struct log *log, uint32_t id);

/* Each may be JSON's null. */
json_t *json_operation(const struct incident *incident);
json_t *json_python_version(const struct log *log);

json_t *json_frameworks(const struct incident *incident);

#endif
