/* Joins a process to the core dump that the driver wrote for it. What the dump says is stored beside the log
 * when it is first read, so the verdict stays when the dump is deleted, or the log goes to another machine.
 */
#ifndef CLI_REPORT_CORE_DUMPS_H
#define CLI_REPORT_CORE_DUMPS_H

#include "record/log/incident.h"

/* How the names begin that `run --coredump` gives to dumps, in the log folder. */
#define RUN_DUMP_PREFIX "core-"

/* The facts as text, to be freed. Null unless the process has ended and left a dump of a fault. */
char *core_dump_facts(const struct log *process);

/* For a process that the driver aborted, so that no call failed: its call is the one that was under way, or
 * else the last. Null, with no error, for null facts, or if a failed call has an incident for this fault
 * already. */
struct incident *core_dump_incident(const struct log *process, const char *facts, struct text *error);

/* Where a call did fail, as under skip_abort. Either may be null. */
void core_dump_add_to(struct incident *incident, const char *facts);

#endif
