#include "shim/frameworks/python_table.h"

#define KEPT_WORDS (3 << 16)
#define RECENT_WORDS (1 << 17)
#define NAME_BYTES (1 << 18)
/* An index stays half empty, so that a search is short, and ends. */
#define KEPT_STACKS_LIMIT (1U << (KEPT_INDEX_BITS - 1))
#define NAMES_LIMIT (NAME_INDEX_SIZE / 2)

/* An entry of the names' index is the high bits of the hash above the position plus one. */
#define NAME_POSITION_MASK UINT64_C(0xfffff)
#define NO_ROOM UINT32_MAX

_Static_assert(NAME_BYTES <= NAME_IS_OWN && DRAFT_NAME_BYTES <= NAME_IS_OWN, "a name must fit its bits");
_Static_assert(COUNT_OF((struct draft){0}.words) <= STORED_STACK_WORDS_LIMIT, "a reader refuses more");

bool table_open(struct stack_table *table, struct process *process)
{
    static const struct table_layout layouts[TABLES_PER_FILE] = {
        [PYTHON_KEPT_STACKS] = {KEPT_WORDS, sizeof(uint64_t)},
        [PYTHON_RECENT_STACKS] = {RECENT_WORDS, sizeof(uint64_t)},
        [PYTHON_NAMES] = {NAME_BYTES, 1},
    };
    table->file = extra_file_map_tables(process, EXTRA_PYTHON, layouts);
    return table->file != NULL;
}

/* Returns the position of the first item, or NO_ROOM. `entries` counts what the section's index holds. */
static uint32_t reserve(struct section *section, size_t count, uint32_t *entries, uint32_t entries_limit)
{
    if (__atomic_load_n(entries, __ATOMIC_RELAXED) >= entries_limit)
        return NO_ROOM;
    uint64_t used = __atomic_load_n(&section->used, __ATOMIC_RELAXED);
    do {
        if (used + count > section->capacity)
            return NO_ROOM;
    } while (!__atomic_compare_exchange_n(&section->used, &used, used + count, true, __ATOMIC_RELEASE,
                                          __ATOMIC_RELAXED));
    __atomic_add_fetch(entries, 1, __ATOMIC_RELAXED);
    return (uint32_t)used;
}

/* Two threads may add the same thing at once. It is then stored twice, and both copies are good. */
static void index_insert(uint64_t *index, size_t size, uint64_t hash, uint64_t entry)
{
    for (size_t position = hash % size;; position = (position + 1) % size) {
        uint64_t empty = 0;
        if (__atomic_compare_exchange_n(&index[position], &empty, entry, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            return;
    }
}

/* Returns its position in the table of names, or NO_ROOM. */
static uint32_t share_name(struct stack_table *table, const char *name, size_t size)
{
    uint64_t hash = hash_bytes(0, name, size), key = hash & ~NAME_POSITION_MASK, entry;
    for (size_t i = hash;
         (entry = __atomic_load_n(&table->name_index[i % NAME_INDEX_SIZE], __ATOMIC_ACQUIRE)); i++)
        if ((entry & ~NAME_POSITION_MASK) == key)
            return (uint32_t)(entry & NAME_POSITION_MASK) - 1;
    struct section *names = &table->file->sections[PYTHON_NAMES];
    uint32_t position = reserve(names, size, &table->name_count, NAMES_LIMIT);
    if (position == NO_ROOM)
        return NO_ROOM;
    memcpy((char *)section_items(table->file, names) + position, name, size);
    index_insert(table->name_index, NAME_INDEX_SIZE, hash, key | (position + 1));
    return position;
}

static uint32_t add_name(struct stack_table *table, struct draft *draft, const char *name)
{
    size_t size = strlen(name) + 1;
    uint32_t position = share_name(table, name, size);
    if (position != NO_ROOM || draft->name_bytes + size > sizeof draft->names)
        return position;
    position = NAME_IS_OWN | (uint32_t)draft->name_bytes;
    memcpy(draft->names + draft->name_bytes, name, size);
    draft->name_bytes += size;
    return position;
}

struct draft *draft_take(struct stack_table *table)
{
    for (struct draft *draft = table->drafts; draft < table->drafts + DRAFTS; draft++) {
        if (__atomic_exchange_n(&draft->is_taken, true, __ATOMIC_ACQUIRE))
            continue;
        draft->frame_count = draft->name_bytes = 0;
        return draft;
    }
    return NULL;
}

void draft_release(struct draft *draft)
{
    __atomic_store_n(&draft->is_taken, false, __ATOMIC_RELEASE);
}

bool draft_add_frame(struct stack_table *table, struct draft *draft)
{
    const struct frame_text *text = &draft->text;
    uint32_t file = add_name(table, draft, text->file), function = add_name(table, draft, text->function);
    if (file == NO_ROOM || function == NO_ROOM || draft->frame_count == DRAFT_FRAMES)
        return false;
    const struct stored_frame frame = {file, function, text->line <= STORED_LINE_LIMIT ? text->line : 0};
    memcpy(&draft->words[STORED_STACK_WORDS + draft->frame_count++], &frame, sizeof frame);
    return true;
}

/* In words: how much has been added to the recent stacks since this one. */
static uint32_t age_of(const struct stack_table *table, uint64_t entry)
{
    uint64_t used = __atomic_load_n(&table->file->sections[PYTHON_RECENT_STACKS].used, __ATOMIC_RELAXED);
    return entry ? (uint32_t)(used - entry) & PYTHON_RECENT_POSITION : UINT32_MAX;
}

/* A stack in the older half is stored anew, so that it outlasts the call that is about to name it. */
uint32_t table_find_recent(const struct stack_table *table, uint64_t hash)
{
    const uint64_t *bucket = table->recent_index[hash % RECENT_BUCKETS];
    for (int i = 0; i < RECENT_BUCKET_SIZE; i++) {
        uint64_t entry = __atomic_load_n(&bucket[i], __ATOMIC_ACQUIRE);
        if (entry >> 32 == hash >> 32 && age_of(table, entry) < RECENT_WORDS / 2)
            return (uint32_t)entry;
    }
    return 0;
}

static void replace_oldest(struct stack_table *table, uint64_t hash, uint64_t entry)
{
    uint64_t *bucket = table->recent_index[hash % RECENT_BUCKETS], *oldest = bucket;
    uint32_t highest_age = 0;
    for (int i = 0; i < RECENT_BUCKET_SIZE; i++) {
        uint32_t age = age_of(table, __atomic_load_n(&bucket[i], __ATOMIC_RELAXED));
        if (age > highest_age) {
            highest_age = age;
            oldest = &bucket[i];
        }
    }
    __atomic_store_n(oldest, entry, __ATOMIC_RELEASE);
}

/* Puts the head before the frames and the names after them. Returns how many words that makes. */
static size_t complete(struct draft *draft, struct stored_stack head)
{
    size_t names_start = STORED_STACK_WORDS + draft->frame_count;
    size_t count = names_start + words_for(draft->name_bytes);
    if (draft->name_bytes)
        draft->words[count - 1] = 0;
    memcpy(&draft->words[names_start], draft->names, draft->name_bytes);
    head.words = (uint16_t)count;
    head.frame_count = draft->frame_count;
    memcpy(draft->words, &head, sizeof head);
    return count;
}

static void store(struct stack_table *table, enum python_table which, uint64_t start, uint32_t id,
                  uint64_t *words, size_t count)
{
    const struct section *section = &table->file->sections[which];
    uint64_t *area = section_items(table->file, section);
    words[0] = stored_stack_checksum(id, words, count);
    for (size_t i = 0; i < count; i++)
        __atomic_store_n(&area[(start + i) % section->capacity], words[i], __ATOMIC_RELAXED);
}

uint32_t table_add(struct stack_table *table, struct draft *draft, struct stored_stack head, uint64_t hash,
                   uint32_t tag)
{
    struct section *sections = table->file->sections;
    size_t count = complete(draft, head);
    uint64_t key = hash >> 32 << 32;
    uint32_t position = reserve(&sections[PYTHON_KEPT_STACKS], count, &table->kept_count, KEPT_STACKS_LIMIT);
    if (position != NO_ROOM) {
        uint32_t id = stored_stack_id(PYTHON_KEPT_STACKS, position);
        store(table, PYTHON_KEPT_STACKS, position, id, draft->words, count);
        index_insert(table->kept_index, COUNT_OF(table->kept_index), hash, key | tag | id);
        return tag | id;
    }
    uint64_t start = __atomic_fetch_add(&sections[PYTHON_RECENT_STACKS].used, count, __ATOMIC_RELEASE);
    uint32_t id = stored_stack_id(PYTHON_RECENT_STACKS, start);
    store(table, PYTHON_RECENT_STACKS, start, id, draft->words, count);
    replace_oldest(table, hash, key | tag | id);
    return tag | id;
}
