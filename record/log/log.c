#include "record/log/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "record/log/folders.h"
#include "record/log/python_stacks.h"
#include "record/log/rings.h"

#define THREAD_COUNT_LIMIT 65536
#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

char *log_elsewhere(const char *folder)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    char *path = stored_read_text(folder, ELSEWHERE_FILE, &error);
    for (const struct live_place *place = live_places; path && place < live_places + LIVE_PLACES; place++)
        if (text_starts_with(path, place->prefix) && !strchr(path + strlen(place->prefix), '/') &&
            folder_is_private(path))
            return path;
    free(path);
    return NULL;
}

void *owned_add(struct owned *owned, void *block)
{
    /* The list doubles whenever its length reaches a power of two. */
    bool is_full = (owned->count & (owned->count - 1)) == 0;
    if (block && is_full) {
        void **grown = realloc(owned->blocks, (2 * owned->count + 1) * sizeof *grown);
        if (!grown) {
            free(block);
            return NULL;
        }
        owned->blocks = grown;
    }
    if (block)
        owned->blocks[owned->count++] = block;
    return block;
}

static void owned_free(struct owned *owned)
{
    for (size_t i = 0; i < owned->count; i++)
        free(owned->blocks[i]);
    free(owned->blocks);
    *owned = (struct owned){0};
}

int64_t log_time_of(const struct log *log, uint64_t tick)
{
    const struct process_identity *identity = &log->header.identity;
    double ticks = (double)(int64_t)(log->latest.tick - identity->start.tick);
    double nanoseconds = (double)log->latest.nanoseconds - (double)identity->start.nanoseconds;
    if (ticks <= 0)
        return identity->start_nanoseconds;
    double elapsed = (double)(int64_t)(tick - identity->start.tick) * nanoseconds / ticks;
    if (!(elapsed > -1e18 && elapsed < 1e18))
        return identity->start_nanoseconds;
    return saturated_sum(identity->start_nanoseconds, (int64_t)elapsed);
}

/* Entries have only ever grown. */
static bool has_possible_sizes(const struct process_header *header)
{
    struct entry_sizes sizes = stored_entry_sizes(header);
    struct entry_sizes least = stored_entry_sizes(&(struct process_header){.version = 1});
    bool are_aligned = (sizes.journal | sizes.ledger | sizes.incident) % sizeof(uint64_t) == 0;
    return are_aligned && sizes.journal >= least.journal && sizes.ledger >= least.ledger &&
           sizes.incident >= least.incident;
}

static bool read_header(struct log *log, const struct stored *file)
{
    struct process_header *header = &log->header;
    if (!stored_read_header(file, header, sizeof *header, PROCESS_MAGIC))
        return false;
    if (header->checksum != identity_checksum(&header->identity) ||
        header->thread_count > THREAD_COUNT_LIMIT || !has_possible_sizes(header))
        return stored_damaged(file, "its header is corrupt");
    TERMINATE(header->identity.host);
    TERMINATE(header->identity.job);
    TERMINATE(header->identity.program);
    return stored_holds(file, &header->journal, stored_entry_sizes(header).journal) &&
           stored_holds(file, &header->ledger, stored_entry_sizes(header).ledger) &&
           stored_holds(file, &header->shapes, sizeof(struct shape_entry)) &&
           stored_holds(file, &header->lines, 1);
}

static int by_number(const void *left, const void *right)
{
    const struct incident_entry *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

static bool read_summary(struct log *log, const struct stored *file)
{
    const struct process_header *header = &log->header;
    log->libraries = stored_read_section(file, &header->libraries, sizeof *log->libraries);
    if (!log->libraries)
        return false;
    log->incidents = stored_read_table(file, &header->incidents, stored_entry_sizes(header).incident,
                                       sizeof *log->incidents);
    if (!log->incidents)
        return false;
    log->library_count = section_count(&log->header.libraries);
    for (struct library_entry *library = log->libraries; library < log->libraries + log->library_count;
         library++) {
        TERMINATE(library->path);
        TERMINATE(library->soname);
        TERMINATE(library->version);
    }
    for (size_t i = 0; i < section_count(&log->header.incidents); i++)
        if (log->incidents[i].number)
            log->incidents[log->incident_count++] = log->incidents[i];
    qsort(log->incidents, log->incident_count, sizeof *log->incidents, by_number);
    return true;
}

static bool read_ledger(struct log *log, const struct stored *file)
{
    size_t stored_size = stored_entry_sizes(&log->header).ledger;
    log->ledger = stored_read_table(file, &log->header.ledger, stored_size, sizeof *log->ledger);
    if (!log->ledger)
        return false;
    for (size_t i = 0; i < section_count(&log->header.ledger); i++)
        if (log->ledger[i].kind != MEMORY_NONE)
            log->ledger[log->ledger_count++] = log->ledger[i];
    return true;
}

static bool parse_dictionary(struct log *log, const struct shape_entry *entries, const char *lines)
{
    size_t count = section_count(&log->header.shapes), size = section_count(&log->header.lines);
    if (!(log->shapes = calloc(count + 1, sizeof *log->shapes)))
        return false;
    log->shape_count = count;
    for (size_t i = 0; i < count; i++) {
        bool is_within = (uint64_t)entries[i].offset + entries[i].length < size;
        /* A live process may have finished an entry since the header was read. No record has it yet. */
        if (!entries[i].length || (!is_within && log->live))
            continue;
        if (!is_within || strlen(lines + entries[i].offset) != entries[i].length ||
            !shape_parse(&log->shapes[i], lines + entries[i].offset))
            return false;
        log->shapes[i].failed = entries[i].failures;
    }
    return true;
}

static bool read_dictionary(struct log *log, const struct stored *file)
{
    struct shape_entry *entries = stored_read_section(file, &log->header.shapes, sizeof *entries);
    char *lines = entries ? stored_read_section(file, &log->header.lines, 1) : NULL;
    bool parsed =
        lines && (parse_dictionary(log, entries, lines) || stored_damaged(file, "a shape does not parse"));
    free(entries);
    free(lines);
    return parsed;
}

static int by_seq(const void *left, const void *right)
{
    const struct logged_call *a = left, *b = right;
    return (a->seq > b->seq) - (a->seq < b->seq);
}

static bool parse_error(struct log *log, struct journal_entry *entry, struct logged_call *error)
{
    TERMINATE(entry->line);
    *error = (struct logged_call){.shape = log_whole_launch(log, entry->record.shape, entry->line),
                                  .record = entry->record,
                                  .seq = entry->seq,
                                  .time = log_time_of(log, entry->record.tick),
                                  .count = entry->count,
                                  .inner = entry->flags & JOURNAL_INNER,
                                  .is_probe = entry->flags & JOURNAL_PROBE};
    if (entry->entry_words <= COUNT_OF(entry->entries))
        error->entries = (struct entries){entry->entries, entry->entry_words};
    error->python = python_stack_id(error->entries);
    if (!error->shape)
        error->shape = log_add_loose_shape(log, entry->line);
    return error->shape != NULL;
}

static bool read_journal(struct log *log, const struct stored *file)
{
    const struct section *section = &log->header.journal;
    size_t count = section_count(section), stored_size = stored_entry_sizes(&log->header).journal;
    struct journal_entry *entries = stored_read_table(file, section, stored_size, sizeof *entries);
    if (!entries)
        return false;
    log->journal = calloc(count + 1, sizeof *log->journal);
    if (!owned_add(&log->entries, entries) || !log->journal)
        return stored_damaged(file, "it is too large");
    for (struct journal_entry *entry = entries; entry < entries + count; entry++) {
        if (!entry->count)
            continue;
        if (parse_error(log, entry, &log->journal[log->journal_count]))
            log->journal_count++;
        else if (!log->live) /* which may have been reusing the entry as it was read */
            return stored_damaged(file, "an error's shape does not parse");
    }
    return true;
}

static bool read_threads(struct log *log, const char *folder, struct rings *rings, enum log_depth depth,
                         struct text *error)
{
    bool good = true;
    for (uint32_t i = 0; good && i < log->header.thread_count; i++) {
        char name[32];
        struct text text = TEXT_OVER(name);
        text_printf(&text, THREAD_FILE_PREFIX "%u", i);
        struct stored file;
        good = stored_open(&file, folder, name, error) && rings_read(rings, log, &file, depth);
        stored_close(&file);
    }
    return good;
}

static bool read_details(struct log *log, const struct stored *file, struct rings *rings)
{
    if (!read_ledger(log, file) || !read_dictionary(log, file) || !read_journal(log, file))
        return false;
    if (!rings_merge(log, rings))
        return stored_damaged(file, "a call has no shape");
    log_renumber(log);
    blocks_read(log);
    qsort(log->journal, log->journal_count, sizeof *log->journal, by_seq);
    return true;
}

/* The header is read again after the rings, so that the dictionary has every shape that they mention. */
static bool read_all(struct log *log, const char *folder, const struct stored *file, enum log_depth depth)
{
    log->live = flock(file->descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!read_header(log, file))
        return false;
    log->live |= (log->header.identity.flags & PROCESS_COPIED_LIVE) != 0;
    struct rings rings = {0};
    bool good = read_threads(log, folder, &rings, depth, file->error) && read_header(log, file) &&
                read_summary(log, file);
    if (good && depth == LOG_WHOLE)
        good = read_details(log, file, &rings);
    rings_free(&rings);
    return good;
}

bool log_open(struct log *log, const char *folder, enum log_depth depth, struct text *error)
{
    *log = (struct log){.folder = strdup(folder), .python = python_reader_new()};
    char *elsewhere = log_elsewhere(folder);
    const char *source = elsewhere ? elsewhere : folder;
    struct stored file;
    bool good =
        stored_open(&file, source, PROCESS_FILE, error) && log->folder && read_all(log, source, &file, depth);
    stored_close(&file);
    free(elsewhere);
    if (!good)
        log_close(log);
    return good;
}

bool log_keep_only(struct log *log, struct logged_call *calls, size_t count)
{
    free(log->calls);
    log->calls = calls;
    log->call_count = count;
    log->journal_count = 0;
    free(log->ledger);
    log->ledger = NULL;
    log->ledger_count = 0;
    blocks_free(&log->blocks);

    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += calls[i].entries.count;
    struct owned kept = {0};
    uint64_t *words = owned_add(&kept, calloc(total + 1, sizeof *words));
    if (!words)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct entries *entries = &calls[i].entries;
        if (entries->count)
            entries->words = memcpy(words, entries->words, entries->count * sizeof *words);
        words += entries->count;
    }
    owned_free(&log->entries);
    log->entries = kept;
    return true;
}

void log_close(struct log *log)
{
    for (size_t i = 0; i < log->shape_count; i++)
        free(log->shapes[i].api);
    owned_free(&log->loose_shapes);
    owned_free(&log->entries);
    blocks_free(&log->blocks);
    python_reader_free(log->python);
    void *const arrays[] = {log->folder, log->libraries, log->incidents, log->ledger,
                            log->shapes, log->calls,     log->journal,   log->traces};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    *log = (struct log){0};
}
