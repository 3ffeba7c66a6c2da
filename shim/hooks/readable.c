#include "shim/hooks/readable.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "shim/host/guard.h"
#include "shim/host/io.h"
#include "shim/host/valgrind.h"
#include "shim/recorder/ring.h"

static __attribute__((noinline, cold)) bool can_copy_from(uint64_t address)
{
    struct guard guard;
    char byte;
    guard_begin(&guard);
    bool copied = memory_read(&byte, address, sizeof byte);
    guard_end(&guard);
    return copied;
}

/* The kernel reads the set before it rejects the operation, so nothing changes. Sandboxes allow this call. */
static bool kernel_can_read(uint64_t address)
{
    const long no_such_operation = -1;
    /* Valgrind answers that call itself, and complains of it. */
    if (valgrind_is_running())
        return can_copy_from(address);
    return raw_syscall(SYS_rt_sigprocmask, no_such_operation, (long)address, 0, sizeof(uint64_t)) != -EFAULT;
}

/* Only pages just above our own frame are remembered: any other may be unmapped by the next call. */
static bool page_is_readable(uint64_t page, uint64_t own_page)
{
    uint64_t *known = &this_thread.slot->stack_pages[page % STACK_PAGES];
    bool is_near = page - own_page < STACK_PAGES;
    if (page == own_page || (is_near && *known == page))
        return true;
    if (!kernel_can_read(page * SMALLEST_PAGE))
        return false;
    if (is_near)
        *known = page;
    return true;
}

const void *event_readable(const struct event *event, enum role role, size_t size)
{
    return event_readable_at(event, event_word(event, role), size);
}

const void *event_readable_at(const struct event *event, uint64_t address, size_t size)
{
    if (!address_is_plausible(address))
        return NULL;
    for (uint64_t page = address / SMALLEST_PAGE; page <= (address + size - 1) / SMALLEST_PAGE; page++)
        if (!page_is_readable(page, (uint64_t)event->frame / SMALLEST_PAGE))
            return NULL;
    return (const void *)address;
}

bool string_is_readable(const char *string)
{
    for (uint64_t at = (uintptr_t)string; address_is_plausible(at);) {
        size_t rest_of_page = SMALLEST_PAGE - at % SMALLEST_PAGE;
        if (!kernel_can_read(at - at % SMALLEST_PAGE))
            return false;
        if (strnlen((const char *)at, rest_of_page) < rest_of_page)
            return true;
        at += rest_of_page;
    }
    return false;
}
