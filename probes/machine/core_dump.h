/* Reads a CUDA core dump with no GPU and no cuda-gdb: which exception it was, in which kernel and thread, and
 * on which line. A dump has no field for the address that was used. */
#ifndef PROBES_MACHINE_CORE_DUMP_H
#define PROBES_MACHINE_CORE_DUMP_H

#include "record/text.h"

/* Room for the facts, with a kernel's name as long as any that is logged. */
#define CORE_DUMP_FACTS_SIZE (128 << 10)

/* The file may be gzipped, cut short or damaged. What can be read is added, and FACT_DUMP_ERROR if that is
 * not even the exception. */
void core_dump_probe(struct text *facts, const char *path);

#endif
