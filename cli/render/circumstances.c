#include "cli/render/circumstances.h"

#include <inttypes.h>
#include <string.h>

#include "cli/render/rows.h"
#include "record/clock.h"
#include "verdict/analysis/python_notes.h"
#include "verdict/analysis/versions.h"
#include "verdict/text/phrases.h"

static void add_time(struct text *text, int64_t time, int64_t start)
{
    char clock[32] = "?";
    struct tm local;
    if (localtime_r(&(time_t){time / SECOND}, &local))
        strftime(clock, sizeof clock, "%F %T", &local);
    text_add(text, clock);
    int64_t elapsed;
    if (__builtin_sub_overflow(time, start, &elapsed))
        return;
    text_add(text, ", ");
    text_add_duration(text, elapsed);
    text_add(text, " into the job");
}

void screen_when(FILE *out, const struct incident *incident)
{
    const struct process_identity *identity = &incident->log.header.identity;
    char buffer[256];
    struct text text = TEXT_OVER(buffer);
    add_time(&text, incident->call.time, identity->start_nanoseconds);
    if (identity->rank >= 0)
        text_printf(&text, "; rank %d on %s, pid %d", identity->rank, identity->host, identity->pid);
    else
        text_printf(&text, "; pid %d on %s", identity->pid, identity->host);
    if (incident->call.record.device >= 0 && fact_text(&incident->facts, FACT_GPU_NAME))
        text_printf(&text, ", GPU %d", incident->call.record.device);
    screen_line(out, "when", "%s", buffer);
}

static void add_item(struct text *list, const char *name, const char *version)
{
    if (!version || !*version)
        return;
    if (list->length)
        text_add(list, ", ");
    text_printf(list, "%s %s", name, version);
}

static void add_gpu(struct text *list, const struct facts *facts)
{
    const char *name = fact_text(facts, FACT_GPU_NAME);
    int64_t capability = fact_value(facts, FACT_GPU_CAPABILITY);
    if (!name)
        return;
    text_add(list, text_starts_with(name, "NVIDIA ") ? name + strlen("NVIDIA ") : name);
    if (capability > 0)
        text_printf(list, " (sm_%" PRId64 ")", capability);
}

static void add_driver(struct text *list, const struct incident *incident, bool with_limit)
{
    const char *release = versions_driver_release(incident);
    int64_t cuda = fact_value(&incident->facts, FACT_DRIVER_CUDA);
    add_item(list, "driver", release);
    if (cuda <= 0)
        return;
    char limit[64];
    snprintf(limit, sizeof limit, "(up to CUDA %" PRId64 ".%" PRId64 ")", cuda / 1000, cuda % 1000 / 10);
    if (!release)
        add_item(list, "driver", limit);
    else if (with_limit)
        text_printf(list, " %s", limit);
}

void describe_versions(struct text *list, const struct incident *incident, bool with_installation)
{
    const struct shape *shape = incident->call.shape;
    enum library_kind kind = shape->library.kind;
    const struct library_entry *library = versions_find(&incident->log, kind, shape->soname);
    const struct library_entry *runtime = library;
    if (kind != LIBRARY_CUDART)
        runtime = versions_find(&incident->log, LIBRARY_CUDART, NULL);

    add_gpu(list, &incident->facts);
    add_driver(list, incident, with_installation);
    if (runtime)
        add_item(list, "CUDA", runtime->version);
    if (library && kind != LIBRARY_CUDART && kind != LIBRARY_DRIVER)
        add_item(list, library_title(kind), library->version);
    python_add_versions(list, incident);
}

void screen_versions(FILE *out, const struct incident *incident, bool with_installation)
{
    const struct shape *shape = incident->call.shape;
    const struct library_entry *library = versions_find(&incident->log, shape->library.kind, shape->soname);
    char buffer[1024];
    struct text list = TEXT_OVER(buffer);
    describe_versions(&list, incident, with_installation);
    if (list.length)
        screen_line(out, "versions", "%s", buffer);
    if (library && with_installation)
        screen_verbatim(out, &(const char *){"library"}, "%s", library->path);
}
