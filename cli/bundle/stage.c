/* Only files that are understood go in, and text is written afresh from the copies, so nothing slips by. */
#include "cli/bundle/stage.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/bundle/archive.h"
#include "cli/bundle/copy.h"
#include "cli/bundle/parameters.h"
#include "cli/cli.h"
#include "cli/render/screen.h"
#include "cli/report/core_dumps.h"
#include "record/clock.h"

#define README                                                                                          \
    "These are the logs of a GPU job, made by cutriage " CUTRIAGE_VERSION ".\n"                         \
    "Host names, user names and paths have been replaced.\n\n"                                          \
    "Each numbered folder is a failure, which its incident.txt describes. For the whole picture, run\n" \
    "`cutriage report FILE` on the archive as it is. That needs no GPU.\n"

static bool make_folder(const char *path, struct text *error)
{
    if (mkdir(path, 0700) == 0)
        return true;
    text_printf(error, "cannot make %s: %s", path, strerror(errno));
    return false;
}

static int is_data(const struct dirent *entry)
{
    return fnmatch("*.npy", entry->d_name, FNM_PERIOD) == 0;
}

static void link_data(struct staging *staging, const struct copying *copying)
{
    struct dirent **entries;
    int count = scandir(copying->from, &entries, is_data, NULL);
    for (int i = 0; i < count; i++) {
        char *from = path_join(copying->from, entries[i]->d_name), *real = realpath(from, NULL);
        char *to = path_join(copying->to, entries[i]->d_name);
        struct stat status;
        if (real && lstat(from, &status) == 0 && S_ISREG(status.st_mode))
            staging->data_files += !staging->with_data || symlink(real, to) == 0;
        free(from);
        free(real);
        free(to);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

static bool copy_incident(struct staging *staging, const struct copying *copying)
{
    struct log log;
    if (!log_open(&log, copying->from, LOG_SUMMARY, copying->error))
        return false;
    bool good =
        copy_log(copying, &log, &(struct source){0}) && copy_facts(copying, FACTS_FILE, staging->with_data);
    if (good) {
        link_data(staging, copying);
        struct incident *original =
            log.header.has_marks ? incident_open_alone(copying->from, copying->error) : NULL;
        parameters_summarise(copying, FACTS_FILE, original);
        incident_free(original);
    }
    log_close(&log);
    return good;
}

static bool describe(struct staging *staging, struct incident *incident, struct text *error)
{
    if (!incident)
        return false;
    char *folder = incident->path;
    incident->path = format_text(BUNDLE_FOLDER "%s", folder + strlen(staging->folder));
    struct verdict verdict;
    judge(incident, &verdict);
    char *text = screen_text(SCREEN_FULL, incident, &verdict);
    bool good = copy_write(&(struct copying){.to = folder, .error = error}, REPORT_FILE, text, strlen(text));
    staging->incidents++;
    free(text);
    free(folder);
    incident_free(incident);
    return good;
}

static void note_trouble(struct sources *sources, struct text *error)
{
    sources_complain(sources, error->data);
    *error = text_over(error->data, error->capacity);
}

/* An incident on a handle that was never made needs the incident in which that happened. */
static uint32_t creation_of(const struct log *log, uint32_t number)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct incident *incident = incident_open(log, &(struct incident_entry){.number = number}, &error);
    uint32_t creation =
        incident && incident->creation ? (uint32_t)fact_value(&incident->facts, FACT_FAILED_CREATION) : 0;
    incident_free(incident);
    return creation;
}

/* A call on a handle that was never made is judged by the incident of that failure. */
static bool is_wanted(const struct source *source, const struct log *log, uint32_t number)
{
    bool wanted = source_includes(source, number);
    for (size_t i = 0; i < source->incident_count && !wanted; i++)
        wanted = creation_of(log, source->incidents[i]) == number;
    return wanted;
}

static void stage_incidents(struct staging *staging, struct sources *sources, const struct copying *process,
                            const struct log *log, const struct source *source)
{
    struct log copied = *log;
    copied.folder = (char *)process->to;
    for (const struct incident_entry *entry = log->incidents; entry < log->incidents + log->incident_count;
         entry++) {
        if (!is_wanted(source, log, entry->number) || !incident_is_saved(log, entry))
            continue;
        char *from = format_text("%s/%u", log->folder, entry->number);
        char *to = format_text("%s/%u", process->to, entry->number);
        /* Reading the original whole finds damage where the complaint can name the user's own file. */
        struct incident *original = incident_open(log, entry, process->error);
        if (!original || !make_folder(to, process->error) ||
            !copy_incident(staging, &(struct copying){process->aliases, from, to, process->error}) ||
            !describe(staging, incident_open(&copied, entry, process->error), process->error))
            note_trouble(sources, process->error);
        incident_free(original);
        free(from);
        free(to);
    }
}

static char *free_name(const struct staging *staging, struct aliases *aliases, const struct log *log)
{
    const struct process_identity *identity = &log->header.identity;
    for (long long start = identity->start_nanoseconds / SECOND;; start++) {
        char *path = format_text("%s/%s-%d-%lld", staging->folder, alias_of_host(aliases, identity->host),
                                 identity->pid, start);
        if (access(path, F_OK) != 0)
            return path;
        free(path);
    }
}

static bool copy_ending(const struct copying *copying)
{
    char *path = path_join(copying->from, ENDING_FILE);
    bool good = access(path, F_OK) != 0 || copy_facts(copying, ENDING_FILE, false);
    free(path);
    return good;
}

/* The dump itself holds the job's code and registers, and stays behind. */
static bool copy_dump_facts(const struct copying *process, const struct log *log)
{
    char *facts = core_dump_facts(log);
    if (!facts)
        return true;
    struct copying copying = *process;
    copying.from = log->folder;
    bool good = copy_facts(&copying, DUMP_FILE, false);
    struct incident *original = good ? core_dump_incident(log, facts, copying.error) : NULL;
    parameters_summarise(&copying, DUMP_FILE, original);
    incident_free(original);
    free(facts);
    return good;
}

static void stage_process(struct staging *staging, struct sources *sources, struct aliases *aliases,
                          const struct source *source, const struct log *log)
{
    char buffer[ERROR_SIZE], *to = free_name(staging, aliases, log), *memory = log_elsewhere(source->folder);
    struct text error = TEXT_OVER(buffer);
    const struct copying copying = {aliases, memory ? memory : source->folder, to, &error};
    bool good =
        make_folder(to, &error) &&
        (source->is_incident
             ? copy_incident(staging, &copying) && describe(staging, incident_open_alone(to, &error), &error)
             : copy_log(&copying, log, source) && copy_ending(&copying) && copy_dump_facts(&copying, log));
    if (!good)
        note_trouble(sources, &error);
    else if (!source->is_incident)
        stage_incidents(staging, sources, &copying, log, source);
    staging->processes += good;
    free(memory);
    free(to);
}

void bundle_stage(struct staging *staging, struct sources *sources)
{
    char buffer[ERROR_SIZE];
    struct text error = TEXT_OVER(buffer);
    struct aliases aliases = {0};
    struct log log;
    for (size_t i = 0; i < sources->count; i++)
        if (log_open(&log, sources->items[i].folder, LOG_SUMMARY, &error)) {
            aliases_learn(&aliases, &log);
            log_close(&log);
        }
    for (const struct source *source = sources->items; source < sources->items + sources->count; source++)
        if (sources_open(sources, source, &log, LOG_WHOLE)) {
            if (!staging->job || strcmp(staging->job, log.header.identity.job) == 0)
                stage_process(staging, sources, &aliases, source, &log);
            log_close(&log);
        }
    error = TEXT_OVER(buffer);
    if (!copy_write(&(struct copying){.to = staging->folder, .error = &error}, "README", README,
                    strlen(README)))
        note_trouble(sources, &error);
    aliases_free(&aliases);
}
