/* State that a forked child must not inherit. It lives in a page that the kernel wipes on fork, which also
 * covers raw forks that pthread_atfork would miss. */
#ifndef SHIM_HOST_FORK_H
#define SHIM_HOST_FORK_H

#include "shim/host/lock.h"

/* All zeros is the state of a process that has done nothing yet. */
struct fork_page {
    struct process *process;
    struct lock start_lock;
    struct lock bind_lock;
    struct lock unseal_lock; /* while a read-only page of references is writable */
    unsigned closing;        /* calls to dlclose under way */
    unsigned forks, holding_off_forks;
};

/* Always readable; call fork_page_open before writing. */
extern struct fork_page *fork_page __attribute__((visibility("hidden")));

struct fork_page *fork_page_open(void);

/* Whether every kind of fork wipes the page. Kernels before 4.14 do not. */
bool fork_page_is_reliable(void);

/* For work that holds a lock which glibc does not release in a child. A fork and such work wait for each
 * other, for a moment at most. */
void fork_hold_off(void);
void fork_allow(void);

#endif
