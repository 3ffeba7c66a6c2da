/* An incident on one screen. What the job's own error message lacks comes first. */
#ifndef CLI_RENDER_SCREEN_H
#define CLI_RENDER_SCREEN_H

#include "cli/render/rows.h"

enum screen_form {
    SCREEN_FULL,   /* for `report` */
    SCREEN_SHORT,  /* among the job's own output, without the rows that seldom help */
    SCREEN_REPEAT, /* for an incident that follows one with the same cause */
    SCREEN_RECAP,  /* a few rows with no headline, among the last lines of `run` */
};

/* To be freed. */
char *screen_text(enum screen_form form, const struct incident *incident, const struct verdict *verdict);

#endif
