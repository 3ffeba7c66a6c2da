/* What the loader can find of a process's installation. Both load libraries, so they belong in a process
 * that has the job's environment and can be thrown away. */
#ifndef PROBES_MACHINE_INSTALLATION_H
#define PROBES_MACHINE_INSTALLATION_H

#include "record/log/log.h"

/* Whether a driver is there to be loaded. It is not started. */
void installation_probe_driver(struct text *facts);

/* Which of cuDNN's parts, or of the libraries that those need, cannot be loaded. */
void installation_probe_cudnn(struct text *facts, const struct log *log);

/* Why a library that the job asked for does not load, and which other release of it does. */
void installation_probe_sought(struct text *facts, const char *sought);

#endif
