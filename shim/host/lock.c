#include "shim/host/lock.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "record/clock.h"
#include "shim/arch/arch.h"

enum { FREE, TAKEN, WANTED /* taken, and a thread may be asleep on it */ };

/* In a job under ThreadSanitizer, which sees our calls to libc but not our atomics, and would report races.
 */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((weak, visibility("default"))) void __tsan_acquire(void *word), __tsan_release(void *word);

static bool acquired(uint32_t *word)
{
    if (__tsan_acquire)
        __tsan_acquire(word);
    return true;
}

static void releasing(uint32_t *word)
{
    if (__tsan_release)
        __tsan_release(word);
}

/* Sleeps while the word has that value, and may wake early. False if the deadline had already passed. */
static bool sleep_while(uint32_t *word, uint32_t value, int64_t deadline)
{
    int64_t left = time_left(deadline);
    struct timespec timeout = as_timespec(left);
    if (left)
        raw_syscall(SYS_futex, (long)word, FUTEX_WAIT_PRIVATE, value,
                    deadline == NO_DEADLINE ? 0 : (long)&timeout);
    return left != 0;
}

static void wake_one(uint32_t *word)
{
    raw_syscall(SYS_futex, (long)word, FUTEX_WAKE_PRIVATE, 1, 0);
}

bool lock_take_by(struct lock *lock, int64_t deadline)
{
    uint32_t state = FREE;
    if (__atomic_compare_exchange_n(&lock->state, &state, TAKEN, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return acquired(&lock->state);
    while (__atomic_exchange_n(&lock->state, WANTED, __ATOMIC_ACQUIRE) != FREE)
        if (!sleep_while(&lock->state, WANTED, deadline))
            return false;
    return acquired(&lock->state);
}

void lock_take(struct lock *lock)
{
    lock_take_by(lock, NO_DEADLINE);
}

void lock_release(struct lock *lock)
{
    releasing(&lock->state);
    if (__atomic_exchange_n(&lock->state, FREE, __ATOMIC_RELEASE) == WANTED)
        wake_one(&lock->state);
}

bool lock_is_free(const struct lock *lock)
{
    return __atomic_load_n(&lock->state, __ATOMIC_RELAXED) == FREE;
}

void semaphore_post(struct semaphore *semaphore)
{
    releasing(&semaphore->count);
    __atomic_add_fetch(&semaphore->count, 1, __ATOMIC_RELEASE);
    wake_one(&semaphore->count);
}

bool semaphore_wait(struct semaphore *semaphore, int64_t deadline)
{
    for (;;) {
        uint32_t count = __atomic_load_n(&semaphore->count, __ATOMIC_RELAXED);
        if (count && __atomic_compare_exchange_n(&semaphore->count, &count, count - 1, false,
                                                 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return acquired(&semaphore->count);
        if (!count && !sleep_while(&semaphore->count, 0, deadline))
            return false;
    }
}
