#include "cli/report/core_dumps.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "probes/machine/core_dump.h"
#include "record/clock.h"
#include "record/log/stored.h"

/* A file server's clock may lag. */
#define CLOCK_SLACK_SECONDS 5
/* Of the time from a process's last call until its dump is written. */
#define LONGEST_WAIT_SECONDS ((time_t)24 * 3600)

static void put_literally(FILE *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        fprintf(out, "%s%c", strchr("*?[\\", text[i]) ? "\\" : "", text[i]);
}

/* From the driver's pattern, in which %t is a time that is not known. */
static char *glob_for(const char *folder, const char *pattern, const char *suffix,
                      const struct process_identity *identity)
{
    char *result;
    size_t size;
    FILE *out = must(open_memstream(&result, &size));
    put_literally(out, folder, strlen(folder));
    for (const char *at = pattern; *at;) {
        size_t plain = strcspn(at, "%");
        put_literally(out, at, plain);
        at += plain;
        if (text_starts_with(at, "%h"))
            put_literally(out, identity->host, strnlen(identity->host, sizeof identity->host));
        else if (text_starts_with(at, "%p"))
            fprintf(out, "%d", identity->pid);
        else if (*at)
            fputs("[0-9]*", out);
        at += strnlen(at, strlen("%h"));
    }
    fputs(suffix, out);
    fclose(out);
    return result;
}

/* Containers give one run after another the same host and pid. */
static bool is_of_its_time(const struct log *process, const struct stat *status)
{
    int64_t start = process->header.identity.start_nanoseconds / SECOND;
    int64_t last_seen = log_time_of(process, process->latest.tick) / SECOND;
    return status->st_mtime >= start - CLOCK_SLACK_SECONDS &&
           status->st_mtime <= last_seen + LONGEST_WAIT_SECONDS;
}

/* The first in the order of names, and so of times. */
static char *find_file(const struct log *process, const char *folder, const char *pattern, bool checks_time)
{
    static const char *const suffixes[] = {"", ".gz"};
    char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(suffixes) && !found; i++) {
        char *sought = glob_for(folder, pattern, suffixes[i], &process->header.identity);
        glob_t files = {0};
        glob(sought, 0, NULL, &files);
        for (size_t j = 0; j < files.gl_pathc && !found; j++) {
            struct stat status;
            if (stat(files.gl_pathv[j], &status) == 0 && S_ISREG(status.st_mode) &&
                (!checks_time || is_of_its_time(process, &status)))
                found = realpath(files.gl_pathv[j], NULL);
        }
        globfree(&files);
        free(sought);
    }
    return found;
}

static char *find_dump(const struct log *process, const char *pattern)
{
    const char *name = strrchr(pattern, '/');
    /* With no pid in its name, it may be any rank's. */
    if (!name || !strstr(pattern, "%p"))
        return NULL;
    /* `run` puts its dumps beside the logs, under a name of their own, so they may have been copied along. */
    char *found = NULL;
    if (text_starts_with(name + 1, RUN_DUMP_PREFIX)) {
        char *logs = path_join(process->folder, "..");
        found = find_file(process, logs, name, false);
        free(logs);
    }
    return found ?: find_file(process, "", pattern, true);
}

/* A log that cannot be written to is read again each time. */
static void store(const struct log *process, const char *facts)
{
    char *path = path_join(process->folder, DUMP_FILE);
    int file = open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file >= 0) {
        dprintf(file, "%s", facts);
        close(file);
    }
    free(path);
}

static void read_dump(const struct log *process, char **text, struct facts *facts)
{
    const char *pattern = fact_text(facts, FACT_DUMP_PATTERN);
    char *path = pattern ? find_dump(process, pattern) : NULL;
    if (!path)
        return;
    struct text found = text_over(must(malloc(CORE_DUMP_FACTS_SIZE)), CORE_DUMP_FACTS_SIZE);
    core_dump_probe(&found, path);
    /* A dump that cannot be read is tried again, but said to be so only once. */
    if (!strstr(*text, found.data))
        store(process, found.data);
    facts_parse(facts, found.data);
    char *joined = format_text("%s%s", *text, found.data);
    free(*text);
    *text = joined;
    free(found.data);
    free(path);
}

char *core_dump_facts(const struct log *process)
{
    char ignored[8];
    struct text no_error = TEXT_OVER(ignored);
    char *text = process->live ? NULL : stored_read_text(process->folder, DUMP_FILE, &no_error);
    if (!text)
        return NULL;
    struct facts facts = {0};
    facts_parse(&facts, text);
    if (!fact_text(&facts, FACT_DUMP_EXCEPTION))
        read_dump(process, &text, &facts);
    /* A user can also ask for a dump of a job that is healthy. */
    int64_t exception = fact_value(&facts, FACT_DUMP_EXCEPTION);
    bool may_be_fault =
        exception == FACT_UNKNOWN && fact_text(&facts, FACT_DUMP_ERROR) && !process->header.exited;
    facts_free(&facts);
    if (exception > 0 || may_be_fault)
        return text;
    free(text);
    return NULL;
}

static bool has_dead_context(const struct log *process)
{
    for (size_t i = 0; i < process->incident_count; i++)
        if (process->incidents[i].flags & INCIDENT_DEAD_CONTEXT)
            return true;
    return false;
}

struct incident *core_dump_incident(const struct log *process, const char *facts, struct text *error)
{
    if (!facts || has_dead_context(process))
        return NULL;
    struct incident *incident = incident_of_last_call(process->folder, error);
    if (incident)
        facts_parse(&incident->facts, facts);
    return incident;
}

/* A job that resets the GPU can fault again, and there is then no telling which fault the dump is of. */
void core_dump_add_to(struct incident *incident, const char *facts)
{
    if (!incident || !facts || !(incident->state.flags & INCIDENT_DEAD_CONTEXT))
        return;
    for (size_t i = 0; i < incident->process.incident_count; i++) {
        const struct incident_entry *other = &incident->process.incidents[i];
        if (other->flags & INCIDENT_DEAD_CONTEXT && other->number != incident->state.number)
            return;
    }
    facts_parse(&incident->facts, facts);
}
