/* A dead context answers no questions about pointers. But an operand of recent work that lies in no
 * allocation can still be read through the job's own address space, if it is CPU memory. */
#ifndef PROBES_MACHINE_HOST_POINTERS_H
#define PROBES_MACHINE_HOST_POINTERS_H

#include "probes/reference/reference.h"
#include "record/log/incident.h"

void host_pointers_probe(struct text *facts, const struct incident *incident,
                         const struct memory_reader *reader);

#endif
