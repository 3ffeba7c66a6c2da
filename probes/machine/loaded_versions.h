/* The GPU and the versions that an ended process had, in words, for when it left no incident to tell them. */
#ifndef PROBES_MACHINE_LOADED_VERSIONS_H
#define PROBES_MACHINE_LOADED_VERSIONS_H

#include "record/log/log.h"

/* Only what the log has. */
void loaded_versions_list(struct text *line, const struct log *log);

/* It loads the process's libraries to ask them the rest, so it may crash or hang: call it in a child. */
void loaded_versions_probe(struct text *line, const struct log *log);

#endif
