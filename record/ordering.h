/* The order in which other threads and processes see memory change. x86-64 keeps loads in order, and stores
 * too. aarch64 does neither: a release store waits for earlier stores but later ones may overtake it, and an
 * earlier load may be served after an acquire load. No test under emulation can show a missing barrier. */
#ifndef RECORD_ORDERING_H
#define RECORD_ORDERING_H

#include <stdint.h>

/* Earlier stores are seen before later ones. */
static inline void order_stores(void)
{
#if defined(__x86_64__)
    __atomic_signal_fence(__ATOMIC_RELEASE);
#elif defined(__aarch64__)
    __asm__ volatile("dmb ishst" ::: "memory");
#else
    __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
}

/* Earlier loads are served before later ones. That includes those which the kernel makes in a system call. */
static inline void order_loads(void)
{
#if defined(__x86_64__)
    __atomic_signal_fence(__ATOMIC_ACQUIRE);
#elif defined(__aarch64__)
    __asm__ volatile("dmb ishld" ::: "memory");
#else
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
}

/* For the count of an array that wraps. A reader loads the count, copies items, calls order_loads, and loads
 * the count again to learn which items were overwritten meanwhile. So the count must be seen after the item
 * that it counts, and before the next item, which overwrites an old one. */
static inline void publish_count(uint64_t *count, uint64_t value)
{
    __atomic_store_n(count, value, __ATOMIC_RELEASE);
    order_stores();
}

#endif
