#include "shim/recorder/ledger.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "record/ordering.h"
#include "shim/frameworks/python.h"
#include "shim/recorder/mapping.h"
#include "shim/recorder/ring.h"

#define GRAPH_BLOCKS_KEPT (LEDGER_CAPACITY / 8)

struct block {
    uint64_t address;
    uint64_t generation;
    uint64_t created_context; /* as in struct thread */
    UT_hash_handle hh;
};

/* Block i indexes entry i of the file. */
struct ledger {
    uint64_t generation;
    struct block *live;
    uint64_t freed_count, reused_count;
    uint64_t graph_blocks_kept;
    uint64_t lowest, highest;        /* of all the addresses that there have been */
    uint16_t freed[LEDGER_CAPACITY]; /* a queue, so that the entry freed longest ago is reused first */
    struct block blocks[LEDGER_CAPACITY];
};

static struct ledger_entry *entries_of(const struct process *process)
{
    return section_items(process->file, &process->file->ledger);
}

static struct block *find_live(struct ledger *ledger, uint64_t address)
{
    struct block *block;
    HASH_FIND(hh, ledger->live, &address, sizeof address, block);
    return block;
}

static uint64_t retire(struct process *process, struct block *block)
{
    struct ledger *ledger = process->ledger;
    struct ledger_entry *entry = &entries_of(process)[block - ledger->blocks];
    entry->freed_tick = thread_last_record()->tick;
    entry->freed_seq = process_calls_at_least(process);
    /* A graph's block comes back at each launch, for days, so its entry must not be reused. */
    if (entry->kind == MEMORY_GRAPH && ledger->graph_blocks_kept < GRAPH_BLOCKS_KEPT)
        ledger->graph_blocks_kept++;
    else
        ledger->freed[ledger->freed_count++ % LEDGER_CAPACITY] = (uint16_t)(block - ledger->blocks);
    HASH_DELETE(hh, ledger->live, block);
    return entry->size;
}

static void widen_span(struct ledger *ledger, uint64_t address, uint64_t size)
{
    if (!ledger->lowest || address < ledger->lowest)
        __atomic_store_n(&ledger->lowest, address, __ATOMIC_RELAXED);
    if (address + size > ledger->highest)
        __atomic_store_n(&ledger->highest, address + size, __ATOMIC_RELAXED);
}

static void add(struct process *process, uint64_t address, uint64_t size, enum memory_kind kind,
                uint32_t python)
{
    struct ledger *ledger = process->ledger;
    struct section *section = &process->file->ledger;
    struct block *block = find_live(ledger, address);
    if (block)
        retire(process, block);
    if (section->used == LEDGER_CAPACITY && ledger->reused_count == ledger->freed_count) {
        process->file->dropped_allocations++;
        return;
    }
    bool fresh = section->used < LEDGER_CAPACITY;
    size_t index = fresh ? section->used : ledger->freed[ledger->reused_count++ % LEDGER_CAPACITY];

    struct ledger_entry *entry = &entries_of(process)[index];
    __atomic_store_n(&entry->kind, MEMORY_NONE, __ATOMIC_RELAXED);
    order_stores();
    *entry = (struct ledger_entry){.address = address,
                                   .size = size,
                                   .allocated_seq = process_calls_at_least(process),
                                   .allocated_tick = thread_last_record()->tick,
                                   .device = this_thread.device,
                                   .python = python};
    __atomic_store_n(&entry->kind, kind, __ATOMIC_RELEASE);
    __atomic_store_n(&section->used, section->used + fresh, __ATOMIC_RELEASE);

    block = &ledger->blocks[index];
    *block = (struct block){.address = address,
                            .created_context = this_thread.created_context,
                            .generation = __atomic_add_fetch(&ledger->generation, 1, __ATOMIC_RELAXED)};
    HASH_ADD(hh, ledger->live, address, sizeof block->address, block);
}

static struct process *lock_ledger(void)
{
    if (!ring_is_attached())
        return NULL;
    struct process *process = this_thread.process;
    lock_take(&process->lock);
    if (!process->ledger)
        __atomic_store_n(&process->ledger, map_for_good(sizeof *process->ledger), __ATOMIC_RELEASE);
    if (process->ledger)
        return process;
    lock_release(&process->lock);
    return NULL;
}

void ledger_allocate(uint64_t address, uint64_t size, enum memory_kind kind)
{
    uint32_t python = python_stack_now();
    struct process *process = lock_ledger();
    if (!process)
        return;
    add(process, address, size, kind, python);
    widen_span(process->ledger, address, size);
    lock_release(&process->lock);
}

uint64_t ledger_generation(void)
{
    const struct ledger *ledger = __atomic_load_n(&this_thread.process->ledger, __ATOMIC_ACQUIRE);
    return ledger ? __atomic_load_n(&ledger->generation, __ATOMIC_RELAXED) : 0;
}

bool ledger_spans(uint64_t address)
{
    const struct ledger *ledger = __atomic_load_n(&this_thread.process->ledger, __ATOMIC_ACQUIRE);
    return ledger && address >= __atomic_load_n(&ledger->lowest, __ATOMIC_RELAXED) &&
           address < __atomic_load_n(&ledger->highest, __ATOMIC_RELAXED);
}

void ledger_free(uint64_t address, uint64_t length, uint64_t generation)
{
    struct process *process = lock_ledger();
    if (!process)
        return;
    uint64_t done = 0;
    for (struct block *block;
         (block = find_live(process->ledger, address + done)) && block->generation <= generation;) {
        done += retire(process, block);
        if (done >= length)
            break;
    }
    lock_release(&process->lock);
}

/* Pools, mapped ranges and graphs outlive the context that made them. */
static bool belongs_to_context(enum memory_kind kind)
{
    return kind == MEMORY_DEVICE || kind == MEMORY_MANAGED || kind == MEMORY_PINNED;
}

static void free_context(uint64_t created_context, int device, uint64_t generation)
{
    struct process *process = lock_ledger();
    if (!process)
        return;
    for (uint64_t i = 0; i < process->file->ledger.used; i++) {
        const struct ledger_entry *entry = &entries_of(process)[i];
        struct block *block = &process->ledger->blocks[i];
        bool is_live = find_live(process->ledger, entry->address) == block;
        if (!is_live || !belongs_to_context(entry->kind) || block->generation > generation)
            continue;
        bool is_its_device = created_context || entry->device == device;
        if (block->created_context == created_context && is_its_device)
            retire(process, block);
    }
    lock_release(&process->lock);
}

void ledger_free_primary_context(int device, uint64_t generation)
{
    free_context(0, device, generation);
}

void ledger_free_created_context(uint64_t context, uint64_t generation)
{
    free_context(context, DEVICE_UNKNOWN, generation);
}
