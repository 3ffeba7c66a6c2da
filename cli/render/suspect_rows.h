/* The queued work that may be at fault, line by line. */
#ifndef CLI_RENDER_SUSPECT_ROWS_H
#define CLI_RENDER_SUSPECT_ROWS_H

#include <stdio.h>

#include "verdict/verdict.h"

enum suspects_shown {
    SUSPECTS_RECAP,   /* the first few, in as few rows as may be */
    SUSPECTS_LEADING, /* those that the evidence puts first */
    SUSPECTS_MORE,
};

/* Whether there is queued work to blame, as against the failing call itself. */
bool has_suspects_to_show(const struct verdict *verdict);

void screen_suspects(FILE *out, const struct incident *incident, const struct verdict *verdict,
                     enum suspects_shown shown);

#endif
