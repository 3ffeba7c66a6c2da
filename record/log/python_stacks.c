#include "record/log/python_stacks.h"

#include <stdlib.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* Far above what a true file needs, so that a forged one cannot exhaust memory. */
#define DECODED_BYTES_LIMIT (64 << 20)

const size_t python_item_sizes[TABLES_PER_FILE] = {
    [PYTHON_KEPT_STACKS] = sizeof(uint64_t), [PYTHON_RECENT_STACKS] = sizeof(uint64_t), [PYTHON_NAMES] = 1};

struct known_stack {
    UT_hash_handle hh;
    uint32_t id;
    struct decoded_stack *decoded; /* null if there is none */
};

struct python_reader {
    bool has_tried, is_read;
    struct tables tables;
    struct known_stack *stacks;
    size_t decoded_bytes;
};

struct python_reader *python_reader_new(void)
{
    return calloc(1, sizeof(struct python_reader));
}

void python_reader_free(struct python_reader *reader)
{
    if (!reader)
        return;
    struct known_stack *known = reader->stacks;
    HASH_CLEAR(hh, reader->stacks);
    for (struct known_stack *next; known; known = next) {
        next = known->hh.next;
        free(known->decoded);
        free(known);
    }
    tables_free(&reader->tables);
    free(reader);
}

/* Null if the log has no stacks that can be read. */
static struct python_reader *reader_of(const struct log *log)
{
    struct python_reader *reader = log->python;
    if (!reader)
        return NULL;
    if (!reader->has_tried)
        reader->is_read = log_read_tables(log, EXTRA_PYTHON, python_item_sizes, &reader->tables);
    reader->has_tried = true;
    return reader->is_read ? reader : NULL;
}

/* False if the words are not all in the table. */
static bool copy_words(const struct tables *tables, uint32_t id, uint64_t *words, size_t count)
{
    enum python_table table = PYTHON_KEPT_STACKS;
    size_t start = id - 1;
    if (id & PYTHON_ID_RECENT) {
        table = PYTHON_RECENT_STACKS;
        start = id & ~PYTHON_ID_RECENT;
    }
    const uint64_t *area = tables->items[table];
    size_t size = tables->counts[table];
    bool has_wrapped = table == PYTHON_RECENT_STACKS && tables->header.sections[table].used > size;
    if (count > size || (!has_wrapped && start + count > size))
        return false;
    for (size_t i = 0; i < count; i++)
        words[i] = area[(start + i) % size];
    return true;
}

struct names {
    const char *bytes;
    size_t size;
};

/* Null if it is not there. */
static const char *find_name(const struct tables *tables, struct names own, uint32_t name)
{
    struct names names = {tables->items[PYTHON_NAMES], tables->counts[PYTHON_NAMES]};
    if (name & NAME_IS_OWN)
        names = own;
    size_t position = name & ~NAME_IS_OWN;
    if (position >= names.size || !memchr(names.bytes + position, '\0', names.size - position))
        return NULL;
    return names.bytes + position;
}

static bool decode_frames(const struct tables *tables, const struct stored_stack *head, const uint64_t *words,
                          struct python_frame *frames)
{
    size_t names_start = STORED_STACK_WORDS + head->frame_count;
    struct names own = {(const char *)(words + names_start), (head->words - names_start) * sizeof *words};
    for (size_t i = 0; i < head->frame_count; i++) {
        struct stored_frame stored;
        memcpy(&stored, &words[STORED_STACK_WORDS + i], sizeof stored);
        frames[i] = (struct python_frame){find_name(tables, own, stored.file),
                                          find_name(tables, own, stored.function), stored.line};
        if (!frames[i].file || !frames[i].function)
            return false;
    }
    return true;
}

/* The frames are followed by the stack's stored words, which hold its own names. */
static size_t decoded_size(const struct stored_stack *head)
{
    return sizeof(struct decoded_stack) + head->frame_count * sizeof(struct python_frame) +
           head->words * sizeof(uint64_t);
}

struct decoded_stack *python_stack_decode(const struct tables *tables, uint32_t id)
{
    uint64_t first_words[STORED_STACK_WORDS];
    struct stored_stack head;
    if (!copy_words(tables, id, first_words, STORED_STACK_WORDS))
        return NULL;
    memcpy(&head, first_words, sizeof head);
    if (head.words < STORED_STACK_WORDS + head.frame_count || head.words > STORED_STACK_WORDS_LIMIT)
        return NULL;
    struct decoded_stack *decoded = malloc(decoded_size(&head));
    if (!decoded)
        return NULL;
    decoded->head = head;
    uint64_t *words = (uint64_t *)(decoded->frames + head.frame_count);
    if (copy_words(tables, id, words, head.words) &&
        head.checksum == stored_stack_checksum(id, words, head.words) &&
        decode_frames(tables, &head, words, decoded->frames))
        return decoded;
    free(decoded);
    return NULL;
}

static const struct decoded_stack *find_or_decode(struct python_reader *reader, uint32_t id)
{
    struct known_stack *known;
    HASH_FIND(hh, reader->stacks, &id, sizeof id, known);
    if (known)
        return known->decoded;
    if (reader->decoded_bytes > DECODED_BYTES_LIMIT || !(known = calloc(1, sizeof *known)))
        return NULL;
    known->id = id;
    HASH_ADD(hh, reader->stacks, id, sizeof id, known);
    if (!known->hh.tbl) {
        free(known);
        return NULL;
    }
    known->decoded = python_stack_decode(&reader->tables, id);
    if (known->decoded)
        reader->decoded_bytes += decoded_size(&known->decoded->head);
    return known->decoded;
}

struct python_stack log_python_stack(const struct log *log, uint32_t id)
{
    struct python_reader *reader = id ? reader_of(log) : NULL;
    const struct decoded_stack *decoded = reader ? find_or_decode(reader, id) : NULL;
    if (!decoded)
        return (struct python_stack){0};
    return (struct python_stack){.frames = decoded->frames,
                                 .count = decoded->head.frame_count,
                                 .is_cut = decoded->head.flags & STACK_IS_CUT,
                                 .backward = decoded->head.backward};
}

uint32_t python_stack_id(struct entries entries)
{
    uint64_t id;
    entries_read(entries, ENTRY_PYTHON, &id, sizeof id);
    return (uint32_t)id;
}

/* Only the header is read, since a report may open thousands of logs. */
struct python_summary log_python_summary(const struct log *log)
{
    struct tables tables;
    if (!log_read_tables(log, EXTRA_PYTHON, (size_t[TABLES_PER_FILE]){0}, &tables))
        return (struct python_summary){.is_damaged = has_extra_file(&log->header, EXTRA_PYTHON)};
    const struct section *recent = &tables.header.sections[PYTHON_RECENT_STACKS];
    return (struct python_summary){.state = (enum python_state)tables.header.values[PYTHON_VALUE_STATE],
                                   .version = (uint32_t)tables.header.values[PYTHON_VALUE_VERSION],
                                   .has_lost_stacks = recent->used > recent->capacity};
}
