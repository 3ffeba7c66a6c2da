#include "shim/bind/review.h"

#include <errno.h>

#include "shim/bind/attach.h"
#include "shim/bind/exports.h"
#include "shim/bind/loader.h"
#include "shim/bind/missing.h"
#include "shim/bind/references.h"
#include "shim/bind/scope.h"
#include "shim/bind/site.h"
#include "shim/frameworks/torch.h"
#include "shim/host/fork.h"
#include "shim/host/glibc.h"

#define INIT_HOOK "__gmon_start__"

/* These are set before any thread can load a library. */
static size_t reviewed_at_start;
static struct object program;
static void (*next_init_hook)(void);
static bool has_started;

static bool is_variable(const struct reference *reference)
{
    return ELF64_ST_TYPE(reference->symbol->st_info) == STT_OBJECT;
}

static bool is_weak(const struct reference *reference)
{
    return ELF64_ST_BIND(reference->symbol->st_info) == STB_WEAK;
}

static struct scope_search search_for(const struct object *user, const struct reference *reference)
{
    return (struct scope_search){
        .name = reference->name, .version = export_of_gate(reference->gate).version, .user = user->start};
}

struct resolution {
    struct scope_search search;
    bool is_known;
    struct definition definition;
};

static void resolve(const struct objects *objects, void *context)
{
    struct resolution *resolution = context;
    const struct scope_search *search = &resolution->search;
    const struct object *definer = scope_find(objects, search);
    resolution->is_known = true;
    if (definer)
        resolution->definition = object_define(definer, search->name, search->version);
}

/* Gives it what it would have had without us, unless that is a function, which we hook. */
static void restore(const struct object *user, const struct reference *reference)
{
    struct resolution resolution = {.search = search_for(user, reference)};
    scope_ask_loader(&resolution.search);
    objects_visit(resolve, &resolution);
    bool is_absent = resolution.is_known && !resolution.definition.address;
    if (resolution.definition.is_variable || (is_absent && is_weak(reference)))
        reference_rebind(user, reference, resolution.definition.address);
}

/* True if other references remain, which need a definition. */
static bool restore_all(const struct object *user)
{
    bool has_others = false;
    struct reference_cursor cursor = {.user = user};
    for (struct reference reference; references_next(&cursor, &reference);) {
        if (is_variable(&reference) || is_weak(&reference))
            restore(user, &reference);
        else
            has_others = true;
    }
    return has_others;
}

struct census {
    const struct object *user;
    uint32_t first_gate;
    unsigned missing;
    bool came_with_program;
};

/* A definition outside the user's scope would not have served the loader, but our hook does forward to it. */
static void count_missing(const struct objects *objects, void *context)
{
    struct census *census = context;
    struct reference_cursor cursor = {.user = census->user};
    for (struct reference reference; references_next(&cursor, &reference);) {
        struct scope_search search = search_for(census->user, &reference);
        if (is_weak(&reference) || scope_next_definer(objects, objects->shim, &search))
            continue;
        if (census->missing++ == 0)
            census->first_gate = reference.gate;
    }
    const struct object *user = objects_find_address(objects, census->user->start);
    census->came_with_program = census->missing && object_came_with_program(objects, user);
}

static void review(const struct object *user)
{
    torch_hook_allocator(user);
    if (!restore_all(user))
        return;
    struct census census = {.user = user};
    objects_visit(count_missing, &census);
    if (census.came_with_program)
        missing_end_process(census.first_gate, user->start, MISSING_AT_START);
    if (census.missing)
        missing_report(census.first_gate, user->start, MISSING_AT_LOAD);
}

/* A program gets its own copy of a library's variable. The loader took the initial value from our export,
 * which has no size. */
static void copy_initial_values(void)
{
    struct relocations table = object_relocations(&program, RELOCATIONS_OF_DATA);
    for (const ElfW(Rela) *relocation = table.items; relocation < table.items + table.count; relocation++) {
        if (ELF64_R_TYPE(relocation->r_info) != RELOCATION_COPY)
            continue;
        const ElfW(Sym) *symbol = &program.symbols[ELF64_R_SYM(relocation->r_info)];
        const char *name = program.strings + symbol->st_name;
        void **copy = (void **)(program.base + relocation->r_offset);
        if (symbol->st_size != sizeof *copy || *copy || !function_find(name))
            continue;
        struct definition original = objects_define_after_shim(name);
        if (original.is_variable)
            *copy = *(void **)original.address;
    }
}

/* The loader has relocated them all before it starts any. It goes from the last to the first, and so do we,
 * to name the symbol that it would have named. */
static void review_start_objects(void)
{
    reviewed_at_start = objects_count();
    if (!object_at_index(0, &program))
        return;
    /* Nothing is bound yet to a library that was opened, and the objects before it may be closed. */
    if (attach_if_opened()) {
        reviewed_at_start = 1;
        return;
    }
    next_init_hook = objects_define_after_shim(INIT_HOOK).address;
    copy_initial_values();
    struct object object;
    for (size_t index = reviewed_at_start; index-- > 0;)
        if (object_at_index(index, &object))
            review(&object);
}

/* The caller keeps the object loaded. Returns its place in load order, or -1. */
static ptrdiff_t find_object(uintptr_t address, struct object *object)
{
    /* Holding off forks takes system calls, which a process that loads nothing should not pay for. */
    bool may_race_a_fork = has_started;
    if (may_race_a_fork)
        fork_hold_off();
    ptrdiff_t index = object_at_address(address, object);
    if (may_race_a_fork)
        fork_allow();
    return index;
}

static void review_new_object(uintptr_t address)
{
    struct object object;
    bool is_program = address >= program.start && address < program.end;
    if (!is_program && find_object(address, &object) >= (ptrdiff_t)reviewed_at_start)
        review(&object);
}

/* The start-up files of every glibc program and library call this name, if anything defines it, just before
 * the object's constructors. It is meant for a profiler. It shows us each new object without our wrapping
 * dlopen. */
__attribute__((visibility("default"))) void cutriage_stub_object_starts(void);
__asm__(".symver cutriage_stub_object_starts, " INIT_HOOK "@" NODE_NAME(FIRST_NODE));

void cutriage_stub_object_starts(void)
{
    int saved_errno = errno;
    if (shim_is_attached)
        attach_new_objects();
    if (reviewed_at_start)
        review_new_object((uintptr_t)__builtin_return_address(0));
    else
        review_start_objects();
    errno = saved_errno;
    if (next_init_hook)
        next_init_hook();
}

/* A program that is built for profiling defines that name itself. */
__attribute__((constructor)) static void review_at_start(void)
{
    int saved_errno = errno;
    if (libc_is_glibc() && !reviewed_at_start)
        review_start_objects();
    has_started = true;
    errno = saved_errno;
}

void review_before_assignment(const char *name, uintptr_t caller)
{
    fork_hold_off();
    bool is_needed = objects_have_variable(name);
    fork_allow();
    struct object object;
    if (is_needed && find_object(caller, &object) >= 0)
        restore_all(&object);
}
