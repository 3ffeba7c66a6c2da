/* No call returns the text of a kernel's failed assertion: the driver only prints it on the job's stderr. If
 * that is a regular file, it can be read back. That is done here, and not inside the job, where closing the
 * file would drop the job's locks on it, and a slow file server would have no deadline. */
#ifndef PROBES_MACHINE_ASSERTIONS_H
#define PROBES_MACHINE_ASSERTIONS_H

#include "record/log/incident.h"

/* For a process that is still alive. It reads nothing unless the driver has reported an assertion. */
void assertions_probe(struct text *facts, const struct incident *incident);

/* Adds the different assertions that the text holds, the latest first. It may hold any bytes, and is
 * overwritten. */
void assertions_parse(struct text *facts, char *text, size_t size);

#endif
