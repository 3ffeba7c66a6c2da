#include "verdict/analysis/python_notes.h"

#include "record/log/python_stacks.h"
#include "record/vendor/frameworks.h"

static struct version_text text_of(uint32_t version)
{
    if (!version)
        return (struct version_text){""};
    return versions_text((struct version){.major = (uint8_t)(version >> 24),
                                          .minor = (uint8_t)(version >> 16),
                                          .patch = (uint8_t)(version >> 8)});
}

struct version_text python_version(const struct log *log)
{
    return text_of(log_python_summary(log).version);
}

static void add_version(struct text *list, const char *title, const char *version)
{
    if (version && version[0])
        text_printf(list, "%s%s %s", list->length ? ", " : "", title, version);
}

void python_add_versions(struct text *list, const struct incident *incident)
{
    const char *name;
    for (int i = 0; (name = fact_text_at(&incident->facts, FACT_FRAMEWORK, i)); i++) {
        const struct framework *framework = framework_find(name);
        if (framework)
            add_version(list, framework->title, fact_text_at(&incident->facts, FACT_FRAMEWORK_VERSION, i));
    }
    add_version(list, "Python", python_version(&incident->log).string);
}

/* Null if there is nothing wrong with it. */
static const char *problem_of(enum python_state state)
{
    switch (state) {
    case PYTHON_UNKNOWN_INTERPRETER:
        return "is not one that cutriage can read (CPython 3.8 to 3.14, and 3.14t)";
    case PYTHON_DEBUG_BUILD:
        return "is a debug build, which cutriage cannot read";
    case PYTHON_FAILED_CHECK:
        return "failed cutriage's check of how its frames are laid out";
    default:
        return NULL;
    }
}

void python_caveats(struct notes *notes, const struct log *log)
{
    struct python_summary python = log_python_summary(log);
    const char *problem = problem_of(python.state);
    if (problem)
        note_add(notes, "python-unread", "no Python lines were recorded: this Python%s%s %s",
                 python.version ? " " : "", text_of(python.version).string, problem);
    if (python.has_lost_stacks)
        note_add(notes, "python-stacks-lost",
                 "the job had too many different Python stacks to keep, so some older calls have no line");
    if (python.is_damaged)
        note_add(notes, "python-damaged", "the file of Python stacks is damaged, so calls have no lines");
}
