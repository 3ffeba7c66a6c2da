/* When and where an incident happened, and with which software. */
#ifndef CLI_RENDER_CIRCUMSTANCES_H
#define CLI_RENDER_CIRCUMSTANCES_H

#include <stdio.h>

#include "verdict/verdict.h"

/* The reader's local time, the time since the process's first CUDA call, the process and its GPU. */
void screen_when(FILE *out, const struct incident *incident);

/* `with_installation` adds the newest CUDA that the driver supports, and the failing library's file. */
void screen_versions(FILE *out, const struct incident *incident, bool with_installation);
/* That row's text, which has no paths. */
void describe_versions(struct text *list, const struct incident *incident, bool with_installation);

#endif
