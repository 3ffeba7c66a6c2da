/* What the CPU reference made of a failed call. */
#ifndef CLI_RENDER_REFERENCE_ROW_H
#define CLI_RENDER_REFERENCE_ROW_H

#include <stdio.h>

#include "record/log/incident.h"

/* Whether it computed the call or rejected it, as against not having been run. */
bool reference_has_answer(const struct incident *incident);

/* Nothing for a call that the reference has no model of. */
void screen_reference(FILE *out, const struct incident *incident);

#endif
