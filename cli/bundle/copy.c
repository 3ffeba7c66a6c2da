#include "cli/bundle/copy.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "probes/machine/symbols.h"
#include "record/log/facts.h"
#include "record/log/stored.h"

#define SECTION_ALIGNMENT 64

/* A file being rebuilt in memory. A section that is not carried over is left out, so every section of
 * record/log/format.h needs its line below. */
struct image {
    struct stored source;
    char *bytes;
    size_t size;
};

bool copy_write(const struct copying *copying, const char *name, const void *bytes, size_t size)
{
    char *path = path_join(copying->to, name);
    FILE *out = fopen(path, "wxe");
    bool written = out && fwrite(bytes, 1, size, out) == size;
    written &= out && fclose(out) == 0;
    if (!written)
        text_printf(copying->error, "cannot write %s: %s", path, strerror(errno));
    free(path);
    return written;
}

/* Moves the items in use to the end of the image, and points `section` at them. */
static bool carry(struct image *image, struct section *section, size_t item_size)
{
    char *items = stored_read_section(&image->source, section, item_size);
    if (!items)
        return false;
    size_t count = section_count(section);
    /* One spare item tells the reader that the section has not wrapped. */
    section->capacity = (uint32_t)count + (count < section->capacity);
    section->offset = (uint32_t)image->size;
    size_t room = (section->capacity * item_size / SECTION_ALIGNMENT + 1) * SECTION_ALIGNMENT;
    image->bytes = must(realloc(image->bytes, image->size + room));
    memcpy(memset(image->bytes + image->size, 0, room), items, count * item_size);
    image->size += room;
    free(items);
    return true;
}

static void mask_lines(const struct aliases *aliases, const struct image *image,
                       const struct section *section)
{
    char *line = section_items(image->bytes, section), *end = line + section_count(section);
    for (; line < end; line += strlen(line) + 1)
        alias_mask_shape(aliases, line);
}

static bool finish(const struct copying *copying, struct image *image, bool good, const char *name,
                   const void *header, size_t header_size)
{
    good = good && copy_write(copying, name, memcpy(image->bytes, header, header_size), image->size);
    stored_close(&image->source);
    free(image->bytes);
    return good;
}

static uint64_t later_of(uint64_t oldest, const struct section *now)
{
    uint64_t intact = oldest_intact(now->used, now->capacity);
    return intact > oldest ? intact : oldest;
}

static bool copy_ring(const struct copying *copying, uint32_t number, uint64_t shape_limit)
{
    char name[32];
    snprintf(name, sizeof name, THREAD_FILE_PREFIX "%u", number);
    struct thread_header header, later;
    struct image image = {.size = sizeof header};
    bool good = stored_open(&image.source, copying->from, name, copying->error) &&
                stored_read_header(&image.source, &header, sizeof header, THREAD_MAGIC);
    if (good && header.counts.used > shape_limit)
        header.counts.used = shape_limit;
    good = good && carry(&image, &header.ring, sizeof(struct record)) && carry(&image, &header.spill, 1) &&
           carry(&image, &header.counts, sizeof(uint64_t)) &&
           stored_read(&image.source, &later, sizeof later, 0);
    if (good) {
        /* A live thread has written on meanwhile. */
        header.oldest = later_of(header.oldest, &later.ring);
        header.oldest_spilled = later_of(header.oldest_spilled, &later.spill);
        header.traced = 0; /* a trace has no bound, so only the rings go in */
        header.file_size = (uint32_t)image.size;
        mask_lines(copying->aliases, &image, &header.spill);
    }
    return finish(copying, &image, good, name, &header, sizeof header);
}

/* Also wipes whatever lay after the old text's end. */
static void rewrite(char *field, size_t size, struct aliases *aliases,
                    void (*add)(struct aliases *, struct text *, const char *))
{
    char *old = must(strndup(field, size - 1));
    struct text text = text_over(memset(field, 0, size), size);
    add(aliases, &text, old);
    free(old);
}

static void add_host(struct aliases *aliases, struct text *text, const char *host)
{
    text_add(text, alias_of_host(aliases, host));
}

static void add_job(struct aliases *aliases, struct text *text, const char *job)
{
    text_add(text, alias_of_job(aliases, job));
}

static void add_shape(struct aliases *aliases, struct text *text, const char *line)
{
    text_add(text, line);
    alias_mask_shape(aliases, text->data);
}

#define REWRITE(field, add) rewrite(field, sizeof(field), aliases, add)

static void replace_names(struct aliases *aliases, struct process_header *header, const struct image *image)
{
    REWRITE(header->identity.host, add_host);
    REWRITE(header->identity.job, add_job);
    REWRITE(header->identity.program, alias_add_text);
    struct library_entry *libraries = section_items(image->bytes, &header->libraries);
    for (size_t i = 0; i < section_count(&header->libraries); i++) {
        REWRITE(libraries[i].path, alias_add_path);
        REWRITE(libraries[i].soname, alias_add_path);
    }
    struct journal_entry *journal = section_items(image->bytes, &header->journal);
    for (size_t i = 0; i < section_count(&header->journal); i++)
        REWRITE(journal[i].line, add_shape);
    mask_lines(aliases, image, &header->lines);
}

static bool copy_process(const struct copying *copying, const struct log *log, const struct source *source)
{
    struct process_header header;
    struct image image = {.size = sizeof header};
    bool good = stored_open(&image.source, copying->from, PROCESS_FILE, copying->error) &&
                stored_read_header(&image.source, &header, sizeof header, PROCESS_MAGIC) &&
                carry(&image, &header.incidents, sizeof(struct incident_entry)) &&
                carry(&image, &header.libraries, sizeof(struct library_entry)) &&
                carry(&image, &header.journal, sizeof(struct journal_entry)) &&
                carry(&image, &header.ledger, sizeof(struct ledger_entry)) &&
                carry(&image, &header.shapes, sizeof(struct shape_entry)) && carry(&image, &header.lines, 1);
    if (good) {
        struct incident_entry *incidents = section_items(image.bytes, &header.incidents);
        for (size_t i = 0; i < section_count(&header.incidents); i++)
            if (!source_includes(source, incidents[i].number))
                incidents[i] = (struct incident_entry){0};
        replace_names(copying->aliases, &header, &image);
        header.identity.flags |= log->live ? PROCESS_COPIED_LIVE : 0;
        header.checksum = identity_checksum(&header.identity);
        header.thread_count = log->header.thread_count;
        header.file_size = (uint32_t)image.size;
    }
    return finish(copying, &image, good, PROCESS_FILE, &header, sizeof header);
}

/* The rings go first, so that the dictionary has every shape that they mention. */
bool copy_log(const struct copying *copying, const struct log *log, const struct source *source)
{
    for (uint32_t i = 0; i < log->header.thread_count; i++)
        if (!copy_ring(copying, i, log->header.shapes.used))
            return false;
    return copy_process(copying, log, source);
}

/* Their values are our own words or NVIDIA's, which must survive a host called "host" or "pytorch". Any
 * other fact is taken for free text. */
static bool has_fixed_words(enum fact fact)
{
    static const enum fact fixed[] = {
        FACT_HANDLE,          FACT_OPERAND_MEMORY,
        FACT_FRAMEWORK,       FACT_INNER_FUNCTION,
        FACT_INNER_LIBRARY,   FACT_DRIVER_HUNG,
        FACT_GPU_NAME,        FACT_REFERENCE_OUTCOME,
        FACT_REFERENCE_DATA,  FACT_REPLAY_OUTCOME,
        FACT_REPLAY_FUNCTION, FACT_REPLAY_DATA,
        FACT_REPLAY_CHANGE,   FACT_REPLAY_CHANGE_OUTCOME,
        FACT_REPLAY_BOUNDARY, FACT_SIDES,
        FACT_CAPTURED,        FACT_DESCRIPTOR,
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (fact == fixed[i])
            return true;
    return false;
}

static void add_fact(struct aliases *aliases, struct text *lines, struct fact_line *line)
{
    char buffer[16384];
    struct text value = TEXT_OVER(buffer);
    if (line->fact == FACT_CALL)
        add_shape(aliases, &value, line->value);
    else if (line->fact == FACT_FRAME_MODULE)
        alias_add_path(aliases, &value, line->value);
    else if (has_fixed_words(line->fact) && !strchr(line->value, '/'))
        text_add(&value, line->value);
    else
        alias_add_text(aliases, &value, line->value);
    fact_add_text_at(lines, line->fact, line->index, buffer);
}

/* A fact that this release does not know is left out, since nothing says what it may reveal. */
bool copy_facts(const struct copying *copying, const char *name, bool with_data)
{
    struct facts facts = {0};
    char *stored = stored_read_text(copying->from, name, copying->error);
    if (!stored)
        return false;
    must(facts_parse(&facts, stored) ? stored : NULL);
    /* The stack's files stay behind, so any names that the helper did not look up are needed now. */
    char buffer[32768];
    struct text names = TEXT_OVER(buffer);
    symbols_probe(&names, &facts);
    facts_parse(&facts, buffer);
    size_t room = 4 * (strlen(stored) + names.length) + sizeof FACTS_HEADER;
    struct text lines = text_over(must(malloc(room)), room);
    text_add(&lines, FACTS_HEADER);
    for (size_t i = 0; i < facts.count; i++)
        if (with_data || facts.lines[i].fact != FACT_DATA_SAVED)
            add_fact(copying->aliases, &lines, &facts.lines[i]);
    bool good = copy_write(copying, name, lines.data, lines.length);
    facts_free(&facts);
    free(lines.data);
    free(stored);
    return good;
}
