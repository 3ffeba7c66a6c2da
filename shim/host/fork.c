#include "shim/host/fork.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "record/clock.h"
#include "shim/arch/arch.h"
#include "shim/host/glibc.h"

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18
#endif

#define FORK_PATIENCE (2 * SECOND)

/* What pthread_atfork calls. That came with libpthread until glibc 2.28; this is libc's, and in the LSB. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *library);

static struct fork_page unopened, fallback;
static bool reliable;
/* A fork handler of the job's may run between ours, and must not wait for its own fork. */
static __thread bool is_forking __attribute__((tls_model("initial-exec")));

struct fork_page *fork_page = &unopened;

static void watch_forks(void);

struct fork_page *fork_page_open(void)
{
    struct fork_page *current = __atomic_load_n(&fork_page, __ATOMIC_ACQUIRE);
    if (current != &unopened)
        return current;

    void *mapping = mmap(NULL, sizeof *current, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool wipes = mapping != MAP_FAILED && madvise(mapping, sizeof *current, MADV_WIPEONFORK) == 0;
    struct fork_page *page = wipes ? mapping : &fallback;
    bool first =
        __atomic_compare_exchange_n(&fork_page, &current, page, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    if (mapping != MAP_FAILED && !(first && wipes))
        munmap(mapping, sizeof *current);
    if (!first)
        return current;
    reliable = wipes;
    watch_forks();
    return page;
}

bool fork_page_is_reliable(void)
{
    return reliable;
}

/* The system call is raw, so that this is no cancellation point and keeps errno. */
static bool wait_for_none(const unsigned *count, int64_t deadline)
{
    const struct timespec moment = as_timespec(MILLISECOND / 10);
    while (__atomic_load_n(count, __ATOMIC_SEQ_CST)) {
        if (!time_left(deadline))
            return false;
        raw_syscall(SYS_nanosleep, (long)&moment, 0, 0, 0);
    }
    return true;
}

static void before_fork(void)
{
    int saved_errno = errno;
    struct fork_page *page = fork_page_open();
    errno = saved_errno;
    is_forking = true;
    __atomic_add_fetch(&page->forks, 1, __ATOMIC_SEQ_CST);
    wait_for_none(&page->holding_off_forks, clock_now() + FORK_PATIENCE);
}

static void after_fork_in_parent(void)
{
    is_forking = false;
    __atomic_sub_fetch(&fork_page->forks, 1, __ATOMIC_SEQ_CST);
}

static void after_fork_in_child(void)
{
    is_forking = false;
    if (!reliable)
        memset(fork_page, 0, sizeof *fork_page);
}

/* This cannot wait for the first need, which may come inside one of the job's own fork handlers: glibc 2.28
 * to 2.35 hold the lock of the list while those run.
 */
__attribute__((constructor)) static void watch_forks(void)
{
    static bool watching;
    if (libc_is_glibc() && !__atomic_exchange_n(&watching, true, __ATOMIC_RELAXED))
        __register_atfork(before_fork, after_fork_in_parent, after_fork_in_child, NULL);
}

/* Each side announces itself before it looks at the other, and this one gives way. */
void fork_hold_off(void)
{
    struct fork_page *page = fork_page_open();
    int64_t deadline = clock_now() + FORK_PATIENCE;
    for (bool patient = !is_forking;; patient = wait_for_none(&page->forks, deadline)) {
        __atomic_add_fetch(&page->holding_off_forks, 1, __ATOMIC_SEQ_CST);
        if (!patient || !__atomic_load_n(&page->forks, __ATOMIC_SEQ_CST))
            return;
        fork_allow();
    }
}

void fork_allow(void)
{
    __atomic_sub_fetch(&fork_page->holding_off_forks, 1, __ATOMIC_SEQ_CST);
}
