#include "cli/bundle/copy.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/bundle/python.h"
#include "cli/cli.h"
#include "probes/machine/symbols.h"
#include "record/clock.h"
#include "record/log/facts.h"
#include "record/log/rings.h"
#include "record/log/tables.h"

#define SECTION_ALIGNMENT 64

/* A file, or one ring of it, being rebuilt in memory. A section that is not carried over is left out, so
 * every section of record/log/format.h needs its line below. */
struct image {
    char *bytes;
    size_t size;
};

enum entry_content { CONTENT_PRIVATE, CONTENT_PLAIN, CONTENT_NAME };

static const uint8_t entry_contents[] = {
#define ENTRY(name, number, content) [number] = CONTENT_##content,
#include "record/log/entries.def"
#undef ENTRY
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

/* Makes zeroed room for a section at the end of the image, and points `section` at it. */
static void *add_section(struct image *image, struct section *section, size_t item_size)
{
    size_t count = section_count(section);
    /* One spare item tells the reader that the section has not wrapped. */
    section->capacity = (uint32_t)count + (count < section->capacity);
    section->offset = (uint32_t)image->size;
    size_t room = (section->capacity * item_size / SECTION_ALIGNMENT + 1) * SECTION_ALIGNMENT;
    image->size += room;
    image->bytes = must(realloc(image->bytes, image->size));
    return memset(image->bytes + section->offset, 0, room);
}

static void carry(struct image *image, struct section *section, const void *items, size_t item_size)
{
    size_t size = section_count(section) * item_size;
    memcpy(add_section(image, section, item_size), items, size);
}

static void mask_lines(const struct aliases *aliases, const struct image *image,
                       const struct section *section)
{
    char *line = section_items(image->bytes, section), *end = line + section_count(section);
    for (; line < end; line += strlen(line) + 1)
        alias_mask_shape(aliases, line);
}

static enum entry_content content_of(enum entry_type type)
{
    return type < COUNT_OF(entry_contents) ? entry_contents[type] : CONTENT_PRIVATE;
}

static bool may_be_shared(enum entry_type type)
{
    return content_of(type) != CONTENT_PRIVATE;
}

/* Copies the entries that may be shared, with their names masked. Returns how many words they take. */
static size_t copy_entries(const struct aliases *aliases, struct entries entries, uint64_t *words,
                           size_t capacity)
{
    size_t count = entries_filter(entries, may_be_shared, words, capacity);
    struct entries copied = {words, count};
    for (struct typed_entry entry; entries_take_last(&copied, &entry);) {
        if (content_of(entry.type) != CONTENT_NAME || !entry.words)
            continue;
        char *name = (char *)(words + copied.count);
        name[entry.words * sizeof *words - 1] = '\0';
        alias_mask_kernel(aliases, name, strlen(name));
    }
    return count;
}

static void carry_entries(const struct aliases *aliases, struct image *image, struct ring *ring)
{
    struct thread_header *header = &ring->header;
    if (ring->spilled_lines) {
        carry(image, &header->entries, ring->spilled_lines, 1);
        mask_lines(aliases, image, &header->entries);
        return;
    }
    uint64_t *words = must(calloc(ring->entries.count + 1, sizeof *words));
    size_t count = copy_entries(aliases, ring->entries, words, ring->entries.count);
    header->entries = (struct section){.capacity = (uint32_t)count + 1, .used = count};
    header->oldest_entry = 0;
    header->entries_margin = 0;
    carry(image, &header->entries, words, sizeof *words);
    free(words);
}

static void write_ring(FILE *out, const struct aliases *aliases, struct ring *ring, uint64_t shape_limit)
{
    struct thread_header *header = &ring->header;
    struct image image = {.size = sizeof *header};
    if (header->counts.used > shape_limit)
        header->counts.used = shape_limit;
    carry(&image, &header->ring, ring->records, sizeof *ring->records);
    carry_entries(aliases, &image, ring);
    carry(&image, &header->counts, ring->counts, sizeof *ring->counts);
    header->traced = 0; /* a trace has no bound, so only the rings go in */
    header->file_size = (uint32_t)image.size;
    memcpy(image.bytes, header, sizeof *header);
    fwrite(image.bytes, 1, image.size, out);
    free(image.bytes);
}

static bool copy_rings(const struct copying *copying, const char *name, uint64_t shape_limit)
{
    struct image image;
    FILE *out = must(open_memstream(&image.bytes, &image.size));
    struct stored file;
    bool good = stored_open(&file, copying->from, name, copying->error);
    for (bool has_next = true; good && has_next;) {
        struct ring ring;
        good = ring_load(&ring, &file, LOG_WHOLE);
        has_next = ring.header.has_next;
        stored_skip(&file, ring.header.file_size);
        if (good)
            write_ring(out, copying->aliases, &ring, shape_limit);
        ring_free(&ring);
    }
    stored_close(&file);
    must(fclose(out) == 0 ? image.bytes : NULL);
    good = good && copy_write(copying, name, image.bytes, image.size);
    free(image.bytes);
    return good;
}

/* For the files of tables that hold names. Each replaces those in what was read, and may replace an array. */
static void (*const table_maskings[EXTRA_FILE_COUNT])(struct aliases *aliases, struct tables *tables) = {
    [EXTRA_PYTHON] = python_mask_tables,
};

static bool is_carried(const struct log *log, enum extra_file file)
{
    const struct extra_file_row *row = &extra_files[file];
    if (!has_extra_file(&log->header, file) || row->content == EXTRA_HOLDS_PRIVATE)
        return false;
    return row->content == EXTRA_HOLDS_PLAIN || row->layout == EXTRA_AS_RING || table_maskings[file];
}

static uint16_t carried_flags(const struct log *log)
{
    uint16_t flags = 0;
    for (enum extra_file file = 0; file < EXTRA_FILE_COUNT; file++)
        if (is_carried(log, file))
            flags |= extra_files[file].flag;
    return flags;
}

static bool copy_tables(const struct copying *copying, enum extra_file file)
{
    struct tables tables;
    if (!tables_read(&tables, copying->from, file, NULL, copying->error))
        return false;
    if (table_maskings[file])
        table_maskings[file](copying->aliases, &tables);
    struct tables_header *header = &tables.header;
    struct image image = {.bytes = must(malloc(sizeof *header)), .size = sizeof *header};
    for (int i = 0; i < TABLES_PER_FILE; i++) {
        if (tables.items[i])
            carry(&image, &header->sections[i], tables.items[i], header->item_sizes[i]);
        else
            header->sections[i] = (struct section){0};
    }
    header->file_size = (uint32_t)image.size;
    memcpy(image.bytes, header, sizeof *header);
    bool good = copy_write(copying, extra_files[file].name, image.bytes, image.size);
    free(image.bytes);
    tables_free(&tables);
    return good;
}

static bool copy_extra_file(const struct copying *copying, enum extra_file file)
{
    if (extra_files[file].layout == EXTRA_AS_RING)
        return copy_rings(copying, extra_files[file].name, 0);
    return copy_tables(copying, file);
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
    mask_lines(aliases, image, &header->lines);
}

static bool carry_section(struct image *image, const struct stored *file, struct section *section,
                          size_t item_size)
{
    char *items = stored_read_section(file, section, item_size);
    if (!items)
        return false;
    carry(image, section, items, item_size);
    free(items);
    return true;
}

/* A table keeps its stored layout. Fields that this release does not know are left as zeros. */
static void carry_table(struct image *image, struct section *section, size_t stored_size, const void *entries,
                        size_t known_size)
{
    size_t count = section_count(section), common_size = known_size < stored_size ? known_size : stored_size;
    char *table = add_section(image, section, stored_size);
    for (size_t i = 0; i < count; i++)
        memcpy(table + i * stored_size, (const char *)entries + i * known_size, common_size);
}

static void clean_error(struct aliases *aliases, struct journal_entry *error)
{
    REWRITE(error->line, add_shape);
    uint64_t words[COUNT_OF(error->entries)] = {0};
    struct entries entries = {error->entries, error->entry_words <= COUNT_OF(words) ? error->entry_words : 0};
    error->entry_words = (uint32_t)copy_entries(aliases, entries, words, COUNT_OF(words));
    /* Filtering leaves words of its own past the entries. */
    memset(error->entries, 0, sizeof error->entries);
    memcpy(error->entries, words, error->entry_words * sizeof *words);
}

static bool carry_tables(const struct copying *copying, struct image *image, const struct stored *file,
                         struct process_header *header, const struct source *source)
{
    struct entry_sizes sizes = stored_entry_sizes(header);
    struct incident_entry *incidents =
        stored_read_table(file, &header->incidents, sizes.incident, sizeof *incidents);
    struct journal_entry *journal = NULL;
    struct ledger_entry *ledger = NULL;
    if (incidents)
        journal = stored_read_table(file, &header->journal, sizes.journal, sizeof *journal);
    if (journal)
        ledger = stored_read_table(file, &header->ledger, sizes.ledger, sizeof *ledger);
    bool good = ledger != NULL;
    if (good) {
        for (size_t i = 0; i < section_count(&header->incidents); i++)
            if (!source_includes(source, incidents[i].number))
                incidents[i] = (struct incident_entry){0};
        for (size_t i = 0; i < section_count(&header->journal); i++)
            clean_error(copying->aliases, &journal[i]);
        carry_table(image, &header->incidents, sizes.incident, incidents, sizeof *incidents);
        carry_table(image, &header->journal, sizes.journal, journal, sizeof *journal);
        carry_table(image, &header->ledger, sizes.ledger, ledger, sizeof *ledger);
    }
    free(incidents);
    free(journal);
    free(ledger);
    return good;
}

static bool copy_process(const struct copying *copying, const struct log *log, const struct source *source)
{
    struct process_header header;
    struct image image = {.size = sizeof header};
    struct stored file;
    bool good = stored_open(&file, copying->from, PROCESS_FILE, copying->error) &&
                stored_read_header(&file, &header, sizeof header, PROCESS_MAGIC) &&
                carry_tables(copying, &image, &file, &header, source) &&
                carry_section(&image, &file, &header.libraries, sizeof(struct library_entry)) &&
                carry_section(&image, &file, &header.shapes, sizeof(struct shape_entry)) &&
                carry_section(&image, &file, &header.lines, 1);
    stored_close(&file);
    if (good) {
        replace_names(copying->aliases, &header, &image);
        if (log->live && !(header.identity.flags & PROCESS_COPIED_LIVE)) {
            header.identity.flags |= PROCESS_COPIED_LIVE;
            header.copied_nanoseconds = clock_read(CLOCK_REALTIME);
        }
        header.checksum = identity_checksum(&header.identity);
        header.thread_count = log->header.thread_count;
        header.extra_files = carried_flags(log);
        header.file_size = (uint32_t)image.size;
        memcpy(image.bytes, &header, sizeof header);
        good = copy_write(copying, PROCESS_FILE, image.bytes, image.size);
    }
    free(image.bytes);
    return good;
}

/* The rings go first, so that the dictionary has every shape that they mention. */
bool copy_log(const struct copying *copying, const struct log *log, const struct source *source)
{
    for (uint32_t i = 0; i < log->header.thread_count; i++) {
        char name[32];
        snprintf(name, sizeof name, THREAD_FILE_PREFIX "%u", i);
        if (!copy_rings(copying, name, log->header.shapes.used))
            return false;
    }
    for (enum extra_file file = 0; file < EXTRA_FILE_COUNT; file++)
        if (is_carried(log, file) && !copy_extra_file(copying, file))
            return false;
    return copy_process(copying, log, source);
}

/* Their values are our own words or NVIDIA's, which must survive a host called "host" or "pytorch". Any
 * other fact is taken for free text. */
static bool has_fixed_words(enum fact fact)
{
    static const enum fact fixed[] = {
        FACT_HANDLE,
        FACT_OPERAND_MEMORY,
        FACT_FRAMEWORK,
        FACT_FRAMEWORK_VERSION,
        FACT_INNER_FUNCTION,
        FACT_INNER_LIBRARY,
        FACT_DRIVER_HUNG,
        FACT_GPU_NAME,
        FACT_REFERENCE_OUTCOME,
        FACT_REFERENCE_DATA,
        FACT_REPLAY_OUTCOME,
        FACT_REPLAY_FUNCTION,
        FACT_REPLAY_DATA,
        FACT_REPLAY_CHANGE,
        FACT_REPLAY_CHANGE_OUTCOME,
        FACT_REPLAY_BOUNDARY,
        FACT_SIDES,
        FACT_CAPTURED,
        FACT_DESCRIPTOR,
        FACT_TENSOR_NAME,
        FACT_TENSOR_TYPE,
        FACT_TENSOR_DIMS,
        FACT_TENSOR_STRIDES,
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (fact == fixed[i])
            return true;
    return false;
}

/* It must stay equal to the name in the log. */
static void add_kernel(const struct aliases *aliases, struct text *text, const char *name)
{
    text_add(text, name);
    alias_mask_kernel(aliases, text->data, text->length);
}

static void add_fact(struct aliases *aliases, struct text *lines, struct fact_line *line)
{
    char buffer[16384];
    struct text value = TEXT_OVER(buffer);
    if (line->fact == FACT_CALL)
        add_shape(aliases, &value, line->value);
    else if (line->fact == FACT_DUMP_KERNEL || line->fact == FACT_DUMP_FUNCTION)
        add_kernel(aliases, &value, line->value);
    else if (line->fact == FACT_FRAME_MODULE || line->fact == FACT_ASSERTION_FILE ||
             line->fact == FACT_DUMP_SOURCE_FILE)
        alias_add_path(aliases, &value, line->value);
    else if (line->fact == FACT_NCCL_SAID)
        alias_add_text_with_peers(aliases, &value, line->value);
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
