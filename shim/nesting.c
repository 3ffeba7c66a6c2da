#include "shim/nesting.h"

#include <link.h>
#include <string.h>

#include "record/clock.h"
#include "shim/evidence/unwind.h"
#include "shim/failure/failure.h"
#include "shim/host/guard.h"
#include "shim/modes/mode.h"
#include "shim/recorder/process.h"

#define LOCK_PATIENCE SECOND

DEFINE_SHADOW_BUCKETS(inner_callers);

/* The linker's name for this library's ELF header, at which it is loaded. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
HIDDEN extern const char __ehdr_start[];

static bool object_holds(const struct dl_phdr_info *object, uint64_t address)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && address - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

static bool is_our_code(uint64_t instruction)
{
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)__ehdr_start;
    const struct dl_phdr_info shim = {.dlpi_addr = (uintptr_t)header,
                                      .dlpi_phdr = (const ElfW(Phdr) *)(__ehdr_start + header->e_phoff),
                                      .dlpi_phnum = header->e_phnum};
    return object_holds(&shim, instruction);
}

static int check_object(struct dl_phdr_info *object, size_t size, void *instruction)
{
    (void)size;
    const char *slash = strrchr(object->dlpi_name, '/');
    return slash && object_holds(object, (uintptr_t)instruction) &&
           library_identify(slash + 1).kind != LIBRARY_NONE;
}

/* It must not allocate: a signal handler may have interrupted our own malloc. */
static bool is_vendor_code(uint64_t instruction)
{
    fork_hold_off();
    bool found = dl_iterate_phdr(check_object, (void *)instruction);
    fork_allow();
    return found;
}

/* What lies on the stack between this call and the next frame of ours, if there is one. */
struct search {
    uintptr_t frame;
    bool found_outer_call, passed_its_place, crossed_signal;
};

static bool inspect_frame(const struct unwound_frame *frame, void *context)
{
    struct search *search = context;
    search->crossed_signal |= frame->was_interrupted;
    if (!search->crossed_signal && frame->stack_pointer <= search->frame)
        return true;
    search->found_outer_call = is_our_code(frame->instruction);
    search->passed_its_place = !search->crossed_signal && search->frame <= this_thread.outer_frame &&
                               frame->stack_pointer > this_thread.outer_frame;
    return !search->found_outer_call && !search->passed_its_place;
}

static enum nesting read_stack(const uint64_t *frame)
{
    uint64_t caller = frame[FRAME_RETURN_ADDRESS];
    bool is_deeper = (uintptr_t)frame < this_thread.outer_frame;
    /* A function that ends in a jump to another leaves our own address as the caller's. */
    if (is_our_code(caller) || ((is_deeper || this_thread.busy == BUSY_OWN_WORK) && is_vendor_code(caller)))
        return NESTING_INNER;

    struct search search = {.frame = (uintptr_t)frame};
    bool is_lost = unwind_stack(inspect_frame, &search) == UNWIND_LOST;
    if (search.found_outer_call || is_lost) {
        if (search.crossed_signal)
            return NESTING_HANDLER;
        if (search.found_outer_call || is_deeper)
            return NESTING_INNER;
    }
    /* Without a whole stack, this may yet be a handler on a stack of its own. */
    return is_lost && this_thread.busy == BUSY_OWN_WORK ? NESTING_UNRECORDED : NESTING_NONE;
}

static bool comes_free(struct lock *lock)
{
    if (!lock_take_by(lock, clock_now() + LOCK_PATIENCE))
        return false;
    lock_release(lock);
    return true;
}

/* These are held for microseconds. If the jump came just then, what they guard may be half changed. */
static bool left_no_short_lock(void)
{
    struct process *process = process_current();
    struct fork_page *page = fork_page_open();
    return comes_free(&page->start_lock) && comes_free(&page->bind_lock) &&
           (!process || comes_free(&process->lock));
}

static enum nesting give_up_outer_call(void)
{
    failure_abandon();
    modes_abandon();
    if (this_thread.busy == BUSY_IN_LIBRARY || left_no_short_lock())
        return NESTING_NONE;
    this_thread.busy = BUSY_FOR_GOOD;
    return NESTING_UNRECORDED;
}

enum nesting nesting_classify(const uint64_t *frame)
{
    if (this_thread.busy == BUSY_FOR_GOOD)
        return NESTING_UNRECORDED;
    struct guard guard;
    guard_begin(&guard);
    enum nesting nesting = read_stack(frame);
    if (nesting == NESTING_INNER && !shadow_find(&inner_callers, frame[FRAME_RETURN_ADDRESS]))
        shadow_create(&inner_callers, frame[FRAME_RETURN_ADDRESS]);
    else if (nesting == NESTING_HANDLER && this_thread.busy == BUSY_OWN_WORK)
        nesting = NESTING_UNRECORDED;
    else if (nesting == NESTING_NONE)
        nesting = give_up_outer_call();
    guard_end(&guard);
    return nesting;
}
