/* The job's own thread functions. Before glibc 2.34 they are in libpthread, which may be loaded long after
 * the shim, or never. The CUDA driver needs it, and a process without it has only one thread. */
#ifndef SHIM_HOST_THREADS_H
#define SHIM_HOST_THREADS_H

#include <pthread.h>

#define THREAD_FUNCTIONS(X) \
    X(self) X(create) X(attr_setstacksize) X(detach) X(timedjoin_np) X(key_create) X(setspecific)

struct threads {
#define FIELD(name) typeof(pthread_##name) *name; // NOLINT(bugprone-macro-parentheses)
    THREAD_FUNCTIONS(FIELD)
#undef FIELD
};

/* Null while the process has none. It leaves dlerror alone. Until it has answered, call it with neither the
 * bind lock nor the recorder's held. */
const struct threads *threads_find(void);

#endif
