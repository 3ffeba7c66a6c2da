#include "record/log/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "record/log/folders.h"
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

static bool read_header(struct log *log, const struct stored *file)
{
    struct process_header *header = &log->header;
    if (!stored_read_header(file, header, sizeof *header, PROCESS_MAGIC))
        return false;
    if (header->checksum != identity_checksum(&header->identity) || header->thread_count > THREAD_COUNT_LIMIT)
        return stored_damaged(file, "its header is corrupt");
    TERMINATE(header->identity.host);
    TERMINATE(header->identity.job);
    TERMINATE(header->identity.program);
    return stored_holds(file, &header->journal, sizeof(struct journal_entry)) &&
           stored_holds(file, &header->ledger, sizeof(struct ledger_entry)) &&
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
    if (!(log->libraries = stored_read_section(file, &log->header.libraries, sizeof *log->libraries)) ||
        !(log->incidents = stored_read_section(file, &log->header.incidents, sizeof *log->incidents)))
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
    if (!(log->ledger = stored_read_section(file, &log->header.ledger, sizeof *log->ledger)))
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

static bool parse_journal(struct log *log, struct journal_entry *entries, size_t count)
{
    if (!(log->journal = calloc(count + 1, sizeof *log->journal)))
        return false;
    for (struct journal_entry *entry = entries; entry < entries + count; entry++) {
        if (!entry->count)
            continue;
        TERMINATE(entry->line);
        const struct shape *shape = log_add_loose_shape(log, entry->line);
        if (!shape)
            return false;
        log->journal[log->journal_count++] =
            (struct logged_call){shape,        entry->record,
                                 entry->seq,   log_time_of(log, entry->record.tick),
                                 entry->count, entry->flags & JOURNAL_INNER};
    }
    qsort(log->journal, log->journal_count, sizeof *log->journal, by_seq);
    return true;
}

static bool read_journal(struct log *log, const struct stored *file)
{
    struct journal_entry *entries = stored_read_section(file, &log->header.journal, sizeof *entries);
    bool parsed = entries && (parse_journal(log, entries, section_count(&log->header.journal)) ||
                              stored_damaged(file, "an error's shape does not parse"));
    free(entries);
    return parsed;
}

static bool read_rings(struct log *log, const char *folder, struct ring *rings, enum log_depth depth,
                       struct text *error)
{
    bool good = true;
    for (uint32_t i = 0; good && i < log->header.thread_count; i++) {
        char name[32];
        struct text text = TEXT_OVER(name);
        text_printf(&text, THREAD_FILE_PREFIX "%u", i);
        struct stored file;
        good = stored_open(&file, folder, name, error) && ring_read(&rings[i], log, &file, depth);
        stored_close(&file);
    }
    return good;
}

/* The header is read again after the rings, so that the dictionary has every shape that they mention. */
static bool read_all(struct log *log, const char *folder, const struct stored *file, enum log_depth depth)
{
    log->live = flock(file->descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!read_header(log, file))
        return false;
    log->live |= (log->header.identity.flags & PROCESS_COPIED_LIVE) != 0;
    uint32_t ring_count = log->header.thread_count;
    struct ring *rings = calloc(ring_count + 1, sizeof *rings);
    if (!rings)
        return stored_damaged(file, "it has too many threads");
    bool good = read_rings(log, folder, rings, depth, file->error) && read_header(log, file) &&
                read_summary(log, file);
    if (good && depth == LOG_WHOLE)
        good = read_ledger(log, file) && read_dictionary(log, file) && read_journal(log, file) &&
               (rings_merge(log, rings, ring_count) || stored_damaged(file, "a call has no shape"));
    for (uint32_t i = 0; i < ring_count; i++)
        ring_free(&rings[i]);
    free(rings);
    return good;
}

bool log_open(struct log *log, const char *folder, enum log_depth depth, struct text *error)
{
    *log = (struct log){.folder = strdup(folder)};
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

void log_close(struct log *log)
{
    for (size_t i = 0; i < log->shape_count; i++)
        free(log->shapes[i].api);
    for (size_t i = 0; i < log->loose_count; i++) {
        free(log->loose_shapes[i]->api);
        free(log->loose_shapes[i]);
    }
    void *const owned[] = {log->folder, log->libraries, log->incidents, log->ledger,
                           log->shapes, log->calls,     log->journal,   log->loose_shapes};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    free(log->traces);
    *log = (struct log){0};
}
