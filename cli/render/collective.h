/* What a call to NCCL adds to a CALL in JSON. */
#ifndef CLI_RENDER_COLLECTIVE_H
#define CLI_RENDER_COLLECTIVE_H

#include "cli/render/json.h"

/* Adds `communicator`, and `collective` or `membership`. Any other call gets none of them. */
void json_add_collective(json_t *json, const struct logged_call *call);

#endif
