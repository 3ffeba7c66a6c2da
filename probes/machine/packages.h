/* The versions of an incident's frameworks, from the records that Python's installers leave. */
#ifndef PROBES_MACHINE_PACKAGES_H
#define PROBES_MACHINE_PACKAGES_H

#include "record/log/facts.h"

void packages_probe(struct text *lines, const struct facts *facts);

#endif
