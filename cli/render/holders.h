/* The lines that hold the job's GPU memory. */
#ifndef CLI_RENDER_HOLDERS_H
#define CLI_RENDER_HOLDERS_H

#include <jansson.h>
#include <stdio.h>

#include "verdict/analysis/holdings.h"

/* At most that many lines, and nothing where they have no part in the failure. */
void screen_holders(FILE *out, const struct holdings *holdings, size_t most);

json_t *json_holdings(const struct holdings *holdings);

#endif
