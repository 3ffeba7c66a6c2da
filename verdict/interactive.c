#include "verdict/interactive.h"

#include <string.h>

#include "record/text.h"

#define RESTART_WITH(variable) \
    "restart the notebook, and run `%env " variable "=1` before `%load_ext cutriage`"

/* A notebook is given these in place of the advice with the same id. A null text only removes it. */
static const struct {
    const char *id, *text;
} notebook_replacements[] = {
    {"run-marks", "to find the GPU kernel, " RESTART_WITH("CUTRIAGE_MARKS")},
    {"blocking-may-hide", "to stop at the guilty call, " RESTART_WITH("CUTRIAGE_SYNC")},
    {"run-debugger", NULL},
    {"run-coredump", NULL},
};

#define KEPT_TENSORS                                                                                    \
    "a notebook keeps tensors alive in its variables, in Out[] and in the last traceback: `del` those " \
    "that you are done with, run `%reset -f out`, and then `1/0` to replace the traceback"

static const struct {
    enum cause cause;
    const char *id, *text;
} notebook_additions[] = {
    {CAUSE_OUT_OF_MEMORY, "notebook-release", KEPT_TENSORS},
    {CAUSE_HELD_BY_THIS_PROCESS, "notebook-release", KEPT_TENSORS},
    {CAUSE_HELD_BY_OTHER_PROCESS, "notebook-shut-down",
     "shut down other notebooks: each keeps its GPU memory while its kernel runs, even with its tab closed"},
};

bool step_met_earlier_fault(unsigned flags)
{
    return flags & INCIDENT_DEAD_CONTEXT && flags & INCIDENT_PRINTED;
}

bool step_shows(const struct step *step, enum fate fate, unsigned flags)
{
    if (step_met_earlier_fault(flags))
        return step->failed;
    /* A job would have had these printed at once. */
    if (!(flags & INCIDENT_QUIET))
        return fate != FATE_ABSORBED;
    return fate_is_due_at_end(fate, flags & ~INCIDENT_PRINTED, step->failed);
}

const char *step_earlier_fault_headline(const struct step *step)
{
    if (step->kind == STEP_CELL)
        return "the GPU is still unusable after an earlier fault";
    return "a fault in an earlier test left the GPU unusable";
}

const char *step_restart_advice(const struct step *step)
{
    if (step->kind == STEP_CELL)
        return "restart the notebook's kernel: until then every GPU call in it fails, whatever you change";
    return "mend the first test that met this fault: every later GPU call in this process fails too";
}

static void add_with_command(struct notes *advice, const struct note *note, const char *command)
{
    const char *purpose_end = strstr(note->text, BEFORE_JOB_PREFIX);
    /* A command that was cut short would run something else. */
    if (!purpose_end || strlen(note->text) + strlen(command) >= NOTE_SIZE)
        note_add(advice, note->id, "%s", note->text);
    else
        note_add(advice, note->id, "%.*s: %s %s", (int)(purpose_end - note->text), note->text,
                 purpose_end + strlen(BEFORE_JOB_PREFIX), command);
}

/* False if the note is good for a notebook as it is. */
static bool replace_for_notebook(struct notes *advice, const struct note *note)
{
    for (size_t i = 0; i < COUNT_OF(notebook_replacements); i++) {
        if (strcmp(note->id, notebook_replacements[i].id) != 0)
            continue;
        if (notebook_replacements[i].text)
            note_add(advice, note->id, "%s", notebook_replacements[i].text);
        return true;
    }
    return false;
}

void step_fit_advice(const struct step *step, struct verdict *verdict, unsigned flags)
{
    bool is_cell = step->kind == STEP_CELL;
    struct notes advice = {0};
    if (is_cell && flags & INCIDENT_DEAD_CONTEXT)
        note_add(&advice, "notebook-restart", "%s", step_restart_advice(step));
    for (size_t i = 0; is_cell && i < COUNT_OF(notebook_additions); i++)
        if (notebook_additions[i].cause == verdict->cause)
            note_add(&advice, notebook_additions[i].id, "%s", notebook_additions[i].text);
    for (size_t i = 0; i < verdict->advice.count; i++) {
        const struct note *note = &verdict->advice.items[i];
        if (!is_cell || !replace_for_notebook(&advice, note))
            add_with_command(&advice, note, step->rerun);
    }
    verdict->advice = advice;
}
