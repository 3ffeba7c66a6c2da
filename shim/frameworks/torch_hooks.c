/* Gets between libc10_cuda and the two reports. Its own references are rebound, and nothing is exported. So
 * the reports about CPU tensors never come here, and each copy of PyTorch keeps its own libc10. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "record/ordering.h"
#include "shim/bind/loader.h"
#include "shim/bind/references.h"
#include "shim/frameworks/torch_pool.h"
#include "shim/frameworks/torch_refusal.h"

#define ALLOCATOR_LIBRARY "libc10_cuda"
#define DEVICE_TYPE_CUDA 1

enum report { REPORT_USAGE, REPORT_REFUSAL, REPORT_COUNT };

/* Before PyTorch 2.0 the totals were signed. Any other signature has another name, and is left alone. */
static const struct {
    const char *name;
    enum report report;
} symbols[] = {
    {"_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE", REPORT_USAGE},
    {"_ZN3c1027reportMemoryUsageToProfilerEPvlllNS_6DeviceE", REPORT_USAGE},
    {"_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE", REPORT_REFUSAL},
    {"_ZN3c1027reportOutOfMemoryToProfilerElllNS_6DeviceE", REPORT_REFUSAL},
};

/* A c10::Device is a byte for its type and one for its index, in a register whose rest is not defined. */
typedef void usage_report(uint64_t address, int64_t size, uint64_t allocated, uint64_t reserved,
                          uint64_t device);
typedef void refusal_report(int64_t size, uint64_t allocated, uint64_t reserved, uint64_t device);

static struct copy {
    void *targets[REPORT_COUNT];
    uintptr_t object; /* where its libc10_cuda starts; 0 for a free entry */
} copies[TORCH_COPIES];

/* It was stored before the reference that has led here, which may have been rebound only just now. */
static inline void *target_of(unsigned copy, enum report report)
{
    order_loads();
    return __atomic_load_n(&copies[copy].targets[report], __ATOMIC_RELAXED);
}

/* False for any other kind of device. */
static inline bool find_gpu(uint64_t device, unsigned *index)
{
    *index = (uint8_t)(device >> 8);
    return (uint8_t)device == DEVICE_TYPE_CUDA && *index < TORCH_DEVICES;
}

static HOT __attribute__((noinline)) void report_usage(uint64_t address, int64_t size, uint64_t allocated,
                                                       uint64_t reserved, uint64_t device, unsigned copy)
{
    unsigned gpu;
    struct process *process = process_current();
    if (process && find_gpu(device, &gpu))
        torch_pool_note(process, &process->torch_pools[copy][gpu], address, size, allocated, reserved);
    ((usage_report *)target_of(copy, REPORT_USAGE))(address, size, allocated, reserved, device);
}

static void report_refusal(struct torch_refusal refusal, uint64_t device, unsigned copy)
{
    struct process *process = process_current();
    if (process && find_gpu(device, &refusal.device))
        torch_note_refusal(&process->torch_pools[copy][refusal.device], &refusal);
    refusal_report *target = target_of(copy, REPORT_REFUSAL);
    target(refusal.requested, refusal.allocated, refusal.reserved, device);
}

#define DEFINE_HOOKS(copy)                                                                                   \
    static HOT void usage_hook_##copy(uint64_t address, int64_t size, uint64_t allocated, uint64_t reserved, \
                                      uint64_t device)                                                       \
    {                                                                                                        \
        report_usage(address, size, allocated, reserved, device, copy);                                      \
    }                                                                                                        \
    static void refusal_hook_##copy(int64_t size, uint64_t allocated, uint64_t reserved, uint64_t device)    \
    {                                                                                                        \
        uintptr_t caller = (uintptr_t)__builtin_return_address(0);                                           \
        report_refusal((struct torch_refusal){size, allocated, reserved, caller, 0}, device, copy);          \
    }

DEFINE_HOOKS(0)
DEFINE_HOOKS(1)
DEFINE_HOOKS(2)
DEFINE_HOOKS(3)

static const void *const hooks[TORCH_COPIES][REPORT_COUNT] = {
    {usage_hook_0, refusal_hook_0},
    {usage_hook_1, refusal_hook_1},
    {usage_hook_2, refusal_hook_2},
    {usage_hook_3, refusal_hook_3},
};

struct search {
    const char *name;
    uintptr_t user;
    size_t definers;
    void *local; /* the first definition in the user's own scope */
};

static void search_objects(const struct objects *objects, void *context)
{
    struct search *search = context;
    for (size_t i = 0; i < objects->count; i++)
        search->definers += object_define(&objects->items[i], search->name, NULL).address != NULL;
    const struct object *user = objects_find_address(objects, search->user);
    struct object_list scope = objects_local_scope(objects, user);
    for (size_t i = 0; i < scope.count && !search->local; i++)
        search->local = object_define(scope.items[i], search->name, NULL).address;
    free(scope.items);
}

/* What the reference leads to, or would at its first call if it is lazy. Null if that is not known. */
static void *find_target(const struct object *user, const struct reference *reference)
{
    uintptr_t bound = *(const uintptr_t *)reference->slot;
    bool is_lazy = bound >= user->start && bound < user->end;
    if (!is_lazy)
        return (void *)bound;
    struct search search = {.name = reference->name, .user = user->start};
    objects_visit(search_objects, &search);
    if (search.definers == 1)
        return search.local;
    return loader_lookup(RTLD_DEFAULT, reference->name, NULL) ?: search.local;
}

/* TORCH_COPIES if all are taken. */
static unsigned claim_copy(const struct object *user)
{
    for (unsigned copy = 0; copy < TORCH_COPIES; copy++) {
        uintptr_t owner = 0;
        bool was_free = __atomic_compare_exchange_n(&copies[copy].object, &owner, user->start, false,
                                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        if (was_free || owner == user->start)
            return copy;
    }
    return TORCH_COPIES;
}

static void hook(const struct object *user, const struct reference *reference, enum report report)
{
    unsigned copy = claim_copy(user);
    void *target = find_target(user, reference);
    if (copy == TORCH_COPIES || !target || target == hooks[copy][report])
        return;
    __atomic_store_n(&copies[copy].targets[report], target, __ATOMIC_SEQ_CST);
    reference_rebind(user, reference, hooks[copy][report]);
}

static void hook_if_report(const struct object *user, const ElfW(Rela) * relocation)
{
    const ElfW(Sym) *symbol = &user->symbols[ELF64_R_SYM(relocation->r_info)];
    if (!relocation_stores_address(ELF64_R_TYPE(relocation->r_info)) || relocation->r_addend ||
        symbol->st_shndx != SHN_UNDEF)
        return;
    const struct reference reference = {
        .symbol = symbol, .name = user->strings + symbol->st_name, .slot = user->base + relocation->r_offset};
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (strcmp(reference.name, symbols[i].name) == 0)
            hook(user, &reference, symbols[i].report);
}

void torch_hook_allocator(const struct object *object)
{
    if (!text_starts_with(object->soname, ALLOCATOR_LIBRARY) || !object->symbols)
        return;
    for (size_t table = 0; table < RELOCATION_TABLES; table++) {
        struct relocations relocations = object_relocations(object, table);
        for (size_t i = 0; i < relocations.count; i++)
            hook_if_report(object, &relocations.items[i]);
    }
}
