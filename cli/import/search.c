/* Tries the formats at each word of the text. A long log has few messages, so an index of how the patterns
 * begin keeps nearly every word away from the regex library. */
#include <assert.h>
#include <limits.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/import/formats.h"
#include "cli/import/input.h"
#include "cli/import/logbook.h"

#define CASE_BITS UINT64_C(0x2020202020202020)
#define LETTERS 32

static const struct format *const tables[] = {
    tensorflow_formats, pytorch_formats, convolution_formats, darknet_formats, log_formats,
    warning_formats,    loader_formats,  machine_formats,     crash_formats,   message_formats,
    check_formats,      status_formats,  gpu_formats,         version_formats, prose_formats};

struct entry {
    uint64_t start, mask; /* the pattern's first plain characters, up to eight, as they lie in memory */
    const struct format *format;
    const struct pattern *pattern;
};

static struct bucket {
    struct entry *entries;
    size_t count;
} buckets[LETTERS][LETTERS];

struct search {
    struct window window;
    struct reading *reading;
};

/* By two characters, in either letter case. */
static struct bucket *bucket_of(const char *text)
{
    return &buckets[(unsigned char)text[0] % LETTERS][(unsigned char)text[1] % LETTERS];
}

static uint64_t load_eight(const char *text)
{
    uint64_t bytes;
    memcpy(&bytes, text, sizeof bytes);
    return bytes;
}

static void index_format(const struct format *format)
{
    char start[sizeof(uint64_t)] = {0}, mask[sizeof start] = {0};
    size_t length = 0;
    for (const char *at = format->pattern; length < sizeof start && !strchr("\\[(.+", *at); at++) {
        bool is_optional = at[1] && strchr("?*{", at[1]);
        if (is_optional)
            break;
        if (*at != ' ')
            start[length++] = *at;
    }
    assert(length >= 2);
    memset(mask, 0xff, length);
    struct bucket *bucket = bucket_of(start);
    *APPEND(bucket->entries, bucket->count) = (struct entry){
        .start = (load_eight(start) | CASE_BITS) & load_eight(mask),
        .mask = load_eight(mask),
        .format = format,
        .pattern = pattern_get(format->pattern, ANCHORED),
    };
}

static void index_formats(void)
{
    static bool is_done;
    for (size_t i = 0; i < COUNT_OF(tables) && !is_done; i++)
        for (const struct format *format = tables[i]; format->pattern; format++)
            index_format(format);
    is_done = true;
}

/* Returns where the search goes on. */
static size_t try_formats(const struct search *search, size_t offset)
{
    const struct window *window = &search->window;
    const char *word = window->text + offset;
    const struct bucket *bucket = bucket_of(word);
    uint64_t start = load_eight(word) | CASE_BITS;
    for (size_t i = 0; i < bucket->count; i++) {
        const struct entry *entry = &bucket->entries[i];
        if ((start & entry->mask) != entry->start)
            continue;
        struct match match;
        struct span subject = {window->text, window->text + window->length};
        if (!pattern_match(entry->pattern, subject, word, word, match.fields))
            continue;
        match.window = window;
        match.start = word;
        match.at = match.fields[0].end;
        if (entry->format->read(search->reading, entry->format, &match) && match.at > word)
            return (size_t)(match.at - window->text);
    }
    return offset + 1;
}

static size_t search_words(struct window *window, size_t from, size_t to)
{
    static const bool is_in_word[UCHAR_MAX + 1] = {
        ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true};
    const struct search *search = (const struct search *)window;
    size_t at = from;
    if (at == 0 && to > 0)
        at = try_formats(search, at);
    while (at < to) {
        /* One branch for the three tests: where words begin cannot be predicted. */
        bool begins_word = (window->gaps[at] != GAP_NONE) | !is_in_word[(unsigned char)window->text[at - 1]];
        bool has_formats = bucket_of(window->text + at)->count > 0;
        if (begins_word & has_formats)
            at = try_formats(search, at);
        else
            at++;
    }
    return at;
}

const char *formats_search(struct reading *reading, FILE *file)
{
    index_formats();
    struct search *search = must(calloc(1, sizeof *search));
    search->window.search = search_words;
    search->reading = reading;
    const char *problem = input_read(file, &search->window);
    window_finish(&search->window);
    reading_close(reading);
    free(search);
    return problem;
}

void formats_finish(struct reading *reading)
{
    prose_settle(reading);
    logbook_settle(reading);
}
