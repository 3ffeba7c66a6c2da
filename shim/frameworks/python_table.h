/* Writes the file of Python stacks, which record/log/python_format.h describes. A stack is found by a hash of
 * its frames, so it is turned into text only once. Nothing here takes a lock or allocates. */
#ifndef SHIM_FRAMEWORKS_PYTHON_TABLE_H
#define SHIM_FRAMEWORKS_PYTHON_TABLE_H

#include "shim/frameworks/python_code.h"
#include "shim/recorder/extra_files.h"

#define KEPT_INDEX_BITS 15
#define KEPT_INDEX_MASK ((1U << KEPT_INDEX_BITS) - 1)
#define RECENT_BUCKETS 4096
#define RECENT_BUCKET_SIZE 4
#define NAME_INDEX_SIZE 16384
#define DRAFTS 64
#define DRAFT_FRAMES 1024
#define DRAFT_NAME_BYTES 16384

/* The caller's own bit, which is kept beside an id. No id has it. */
#define ID_TAG (PYTHON_RECENT_POSITION + 1)

/* A stack that is being put together. These are not on the job's stack, which may be small. */
struct draft {
    bool is_taken;
    size_t frame_count, name_bytes;
    struct frame_text text; /* of the frame that is added next */
    char names[DRAFT_NAME_BYTES];
    uint64_t words[STORED_STACK_WORDS + DRAFT_FRAMES + DRAFT_NAME_BYTES / sizeof(uint64_t)];
};

/* An entry of a stack's index is the high half of its hash above its tagged id. */
struct stack_table {
    uint64_t kept_index[1 << KEPT_INDEX_BITS];
    struct tables_header *file;
    uint32_t kept_count, name_count;
    uint64_t recent_index[RECENT_BUCKETS][RECENT_BUCKET_SIZE];
    uint64_t name_index[NAME_INDEX_SIZE];
    struct draft drafts[DRAFTS];
};

/* For a table of zeros, under a guard. False if memory runs out. */
bool table_open(struct stack_table *table, struct process *process);

/* These give a tagged id, or 0. */
uint32_t table_find_recent(const struct stack_table *table, uint64_t hash);

static inline uint32_t table_find(const struct stack_table *table, uint64_t hash)
{
    for (uint32_t position = hash & KEPT_INDEX_MASK;; position = (position + 1) & KEPT_INDEX_MASK) {
        uint64_t entry = __atomic_load_n(&table->kept_index[position], __ATOMIC_ACQUIRE);
        if (!entry)
            return table_find_recent(table, hash);
        if (__builtin_expect(entry >> 32 == hash >> 32, 1))
            return (uint32_t)entry;
    }
}

/* Null if too many threads are adding stacks at this moment. */
struct draft *draft_take(struct stack_table *table);
void draft_release(struct draft *draft);

/* Adds the frame in the draft's `text`. False if there is no room for it. */
bool draft_add_frame(struct stack_table *table, struct draft *draft);

/* `head` gives the flags and the backward pass. `tag` is ID_TAG or 0. Returns the tagged id. */
uint32_t table_add(struct stack_table *table, struct draft *draft, struct stored_stack head, uint64_t hash,
                   uint32_t tag);

#endif
