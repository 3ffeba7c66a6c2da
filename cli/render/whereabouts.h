/* Where things stood at an incident: each of the GPU's streams, and the host's stack. */
#ifndef CLI_RENDER_WHEREABOUTS_H
#define CLI_RENDER_WHEREABOUTS_H

#include <stdio.h>

#include "cli/render/json.h"

void screen_streams(FILE *out, const struct progress *progress);
void screen_host_stack(FILE *out, const struct facts *facts);

json_t *json_streams(const struct log *log, const struct progress *progress);
json_t *json_host_stack(const struct facts *facts);

/* Null, in JSON's sense, for no name. */
json_t *json_demangled(const char *name);

#endif
