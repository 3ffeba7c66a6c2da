/* Loads NVIDIA's libraries and calls into them. Only a child process may use this. */
#ifndef PROBES_REPLAY_VENDOR_H
#define PROBES_REPLAY_VENDOR_H

#include "record/log/log.h"

/* Which libraries to load. The driver is always this machine's, since it must match the kernel module. */
struct library_choice {
    const struct log *job; /* null for the loader's default ones */
    const char *soname;    /* of the job's failing call */
    bool may_use_paths;    /* the log is the user's own */
};

/* A function that this driver lacks is null. */
struct driver {
#define DRIVER_FUNCTION(name, parameters) int(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
#define LIBRARY_FUNCTION(...)
#include "probes/replay/vendor.def"
#undef LIBRARY_FUNCTION
#undef DRIVER_FUNCTION
};

/* These return the library's handle and describe it, or return null and add why to `error`. */
void *vendor_load_driver(struct driver *driver, struct library_entry *loaded, struct text *error);
void *vendor_load(enum library_kind kind, const struct library_choice *choice, int driver_cuda,
                  struct library_entry *loaded, struct text *error);

/* Every parameter is an integer or a pointer, except that a final double gets 0. */
int32_t vendor_call(void *function, const char *name, const uint64_t *arguments, size_t count);

#endif
