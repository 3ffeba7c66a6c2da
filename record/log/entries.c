#include "record/log/entries.h"

#include <string.h>

bool entries_take_last(struct entries *entries, struct typed_entry *entry)
{
    if (!entries->count)
        return false;
    uint64_t trailer = entries->words[entries->count - 1];
    size_t words = (uint16_t)(trailer >> 16);
    if (words >= entries->count)
        return false;
    entries->count -= words + 1;
    *entry = (struct typed_entry){.type = (uint16_t)trailer,
                                  .call = (uint32_t)(trailer >> 32),
                                  .payload = entries->words + entries->count,
                                  .words = words};
    return true;
}

bool entries_find(struct entries entries, enum entry_type type, struct typed_entry *entry)
{
    while (entries_take_last(&entries, entry))
        if (entry->type == type)
            return true;
    return false;
}

bool entries_read(struct entries entries, enum entry_type type, void *payload, size_t size)
{
    struct typed_entry entry;
    memset(payload, 0, size);
    if (!entries_find(entries, type, &entry))
        return false;
    size_t stored_size = entry.words * sizeof *entry.payload;
    memcpy(payload, entry.payload, stored_size < size ? stored_size : size);
    return true;
}

void entries_read_text(struct entries entries, enum entry_type type, char *text, size_t size)
{
    entries_read(entries, type, text, size);
    text[size - 1] = '\0';
}

struct entries entries_unwrap(uint64_t *buffer, const uint64_t *area, uint32_t capacity, uint64_t first,
                              uint64_t end)
{
    if (first >= end)
        return (struct entries){buffer, 0};
    size_t count = end - first, start = first % capacity;
    size_t before_wrap = count < capacity - start ? count : capacity - start;
    memcpy(buffer, area + start, before_wrap * sizeof *area);
    memcpy(buffer + before_wrap, area, (count - before_wrap) * sizeof *area);
    return (struct entries){buffer, count};
}

/* Takes a call's entries off the end of the list. Those of later calls are dropped: a call's entries are
 * written before its record, so the last may belong to a call that was never logged. */
static struct entries take_call(struct entries *all, uint64_t call)
{
    size_t end = all->count;
    struct typed_entry entry;
    for (struct entries rest = *all; entries_take_last(&rest, &entry); *all = rest) {
        int32_t calls_later = (int32_t)(entry.call - (uint32_t)call);
        if (calls_later < 0)
            break;
        if (calls_later > 0)
            end = rest.count;
    }
    if (end == all->count)
        return (struct entries){0};
    return (struct entries){all->words + all->count, end - all->count};
}

void entries_split(struct entries all, uint64_t first, uint64_t end, struct entries *each)
{
    for (uint64_t call = end; call-- > first;)
        each[call - first] = take_call(&all, call);
}

size_t entries_filter(struct entries entries, bool (*is_wanted)(enum entry_type), uint64_t *buffer,
                      size_t capacity)
{
    size_t start = capacity;
    for (struct typed_entry entry; entries_take_last(&entries, &entry);) {
        size_t words = entry.words + 1;
        if (!is_wanted(entry.type) || words > start)
            continue;
        start -= words;
        memcpy(buffer + start, entry.payload, words * sizeof *buffer);
    }
    memmove(buffer, buffer + start, (capacity - start) * sizeof *buffer);
    return capacity - start;
}
