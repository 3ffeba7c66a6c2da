/* A kernel's parameters stay out of a bundle, yet a verdict may rest on where they pointed. */
#ifndef CLI_BUNDLE_PARAMETERS_H
#define CLI_BUNDLE_PARAMETERS_H

#include "cli/bundle/copy.h"
#include "record/log/incident.h"

/* Adds to a copied file of facts which blocks the original's first suspect pointed into. */
void parameters_summarise(const struct copying *copying, const char *name, const struct incident *original);

#endif
