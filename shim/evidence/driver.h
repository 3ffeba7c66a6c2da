/* The driver's real functions, taken from the copy that the job has loaded. We never load it or start it. */
#ifndef SHIM_EVIDENCE_DRIVER_H
#define SHIM_EVIDENCE_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "record/vendor/abi/cuda.h"

/* A function that this driver lacks is null. */
struct driver {
#define DRIVER_FUNCTION(name, parameters) int(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
#include "shim/evidence/driver.def"
#undef DRIVER_FUNCTION
};

/* False if no driver is loaded. */
bool driver_find(struct driver *driver);

/* The same, looked up again only after a library was closed. Null if no driver is loaded. */
const struct driver *driver_loaded(void);

/* The device of this thread's context. Call it only after a driver call that succeeded. */
bool driver_current_device(int *device);
/* These two likewise. Neither starts a context, and both give 0 if the driver does not answer. */
uint64_t driver_current_context(void);
bool driver_primary_context_is_inactive(int device);

#endif
