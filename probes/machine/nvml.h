/* NVML's view of the GPU: its memory and its health. It is asked outside the job, and may be missing or hang.
 */
#ifndef PROBES_MACHINE_NVML_H
#define PROBES_MACHINE_NVML_H

#include "record/text.h"

/* Adds facts about the GPU with this UUID. Without one, about the only GPU, if there is only one. */
void nvml_probe(struct text *facts, const char *uuid, int64_t deadline);

#endif
