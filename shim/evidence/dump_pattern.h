/* After it has dumped core the driver aborts the process, and no call fails. So a process for which dumps are
 * on notes at its start where one would go, for cli/report/core_dumps.h. */
#ifndef SHIM_EVIDENCE_DUMP_PATTERN_H
#define SHIM_EVIDENCE_DUMP_PATTERN_H

void dump_pattern_save(const char *process_folder);

#endif
