/* What became of the calls that CUTRIAGE_VERIFY chose. `counts` is indexed by enum check. */
#ifndef CLI_RENDER_CHECKS_H
#define CLI_RENDER_CHECKS_H

#include <jansson.h>
#include <stdio.h>

#include "record/log/checks.h"

/* Prints nothing if no call was chosen. */
void checks_print(FILE *out, const uint64_t *counts);
/* JSON's null if no call was chosen. */
json_t *checks_json(const uint64_t *counts);

#endif
