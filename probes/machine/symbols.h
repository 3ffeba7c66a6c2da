/* Names for the frames of an incident's host stack, from the symbol tables of the files on this machine. */
#ifndef PROBES_MACHINE_SYMBOLS_H
#define PROBES_MACHINE_SYMBOLS_H

#include "record/log/facts.h"

/* Adds a fact for each frame that has no name yet, and whose file is still the one that the job ran. */
void symbols_probe(struct text *lines, const struct facts *facts);

#endif
