/* The part of the helper that serves others too. */
#ifndef CLI_COMMANDS_HELPER_H
#define CLI_COMMANDS_HELPER_H

#include "record/log/incident.h"

/* Gathers and stores the facts that are put off for a quiet incident until it turns out to matter. */
void helper_probe_late(struct incident *incident, int64_t deadline);

#endif
