/* A failing call's operands as NumPy's .npy files, in its incident's folder. */
#ifndef PROBES_REPLAY_SAVED_H
#define PROBES_REPLAY_SAVED_H

#include "probes/replay/operands.h"
#include "record/log/incident.h"

/* For all of one call's operands together. */
#define SAVED_LIMIT ((int64_t)256 << 20)

/* Writes all of them or none, and adds a fact that says which. */
void saved_write(struct text *facts, const struct incident *incident, const struct memory_reader *reader,
                 int64_t deadline);

/* False if there are none, or, with `error` set, if one is damaged. Free them either way. */
bool saved_read(struct saved *saved, const struct incident *incident, struct text *error);
void saved_free(struct saved *saved);

#endif
