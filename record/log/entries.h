/* Typed entries: whatever is kept for a call besides its 64-byte record.
 *
 * An entry is a payload of 64-bit words and then a trailer, which has its type, its length and its call.
 * Entries are read backwards from the newest, since the oldest may be half overwritten. A reader skips a type
 * that it does not know, ignores the end of a longer payload, and fills a shorter one with zeros. */
#ifndef RECORD_LOG_ENTRIES_H
#define RECORD_LOG_ENTRIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum entry_type {
#define ENTRY(name, number, content) ENTRY_##name = (number),
#include "record/log/entries.def"
#undef ENTRY
};

/* Of a payload: the 4 KiB of a kernel's parameters, and a few words about them. */
#define ENTRY_WORDS_LIMIT 519

static inline size_t words_for(size_t bytes)
{
    return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

/* `call` is an index in the ring, of which the low 32 bits are stored. */
static inline uint64_t entry_trailer(enum entry_type type, size_t words, uint64_t call)
{
    return call << 32 | words << 16 | type;
}

struct typed_entry {
    enum entry_type type;
    uint32_t call;
    const uint64_t *payload;
    size_t words;
};

/* Entries that lie one after another. The first may lack its start, and is then never read. */
struct entries {
    const uint64_t *words;
    size_t count;
};

/* Removes the last entry from the list. False if no whole one is left. */
bool entries_take_last(struct entries *entries, struct typed_entry *entry);

/* The last entry of that type. */
bool entries_find(struct entries entries, enum entry_type type, struct typed_entry *entry);
bool entries_read(struct entries entries, enum entry_type type, void *payload, size_t size);
/* Copies as much as fits, and terminates. The text is empty if there is no such entry. */
void entries_read_text(struct entries entries, enum entry_type type, char *text, size_t size);

/* Copies the words from `first` up to `end` out of an area that wraps. */
struct entries entries_unwrap(uint64_t *buffer, const uint64_t *area, uint32_t capacity, uint64_t first,
                              uint64_t end);

/* Gives each of the ring's calls from `first` up to `end` its own entries, in `each`. */
void entries_split(struct entries all, uint64_t first, uint64_t end, struct entries *each);

/* Copies the newest entries that `is_wanted` accepts and that fit, and returns how many words they take. */
size_t entries_filter(struct entries entries, bool (*is_wanted)(enum entry_type), uint64_t *buffer,
                      size_t capacity);

#endif
