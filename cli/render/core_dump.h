/* What a core dump said of the thread that faulted. */
#ifndef CLI_RENDER_CORE_DUMP_H
#define CLI_RENDER_CORE_DUMP_H

#include <jansson.h>
#include <stdio.h>

#include "record/log/facts.h"

void screen_core_dump(FILE *out, const struct facts *facts);
/* JSON's null if there is no dump. */
json_t *json_core_dump(const struct facts *facts);

#endif
