/* Retries an incident's call on the CPU reference, and words the outcome as facts. */
#ifndef PROBES_REFERENCE_RETRY_H
#define PROBES_REFERENCE_RETRY_H

#include "probes/reference/reference.h"
#include "record/log/incident.h"

/* Without a reader the operands are generated. */
void retry_probe(struct text *facts, const struct incident *incident, const struct memory_reader *reader,
                 double seconds);

/* On generated operands, and with no regard to the clock: the facts depend only on the call. */
void retry_generated(struct text *facts, const struct call *call, int64_t operations);

/* `reason`, if not null, replaces the result's detail. */
void reference_add_facts(struct text *facts, const struct reference_result *result, bool has_jobs_data,
                         const char *reason);

#endif
