#include "verdict/machine.h"

#include <string.h>

#include "verdict/rules/rules.h"
#include "verdict/text/causes.h"

/* A desktop and a few idle programs take less than this. */
#define FULL_PERCENT 90

static bool give_verdict(struct verdict *verdict, enum cause cause, enum confidence confidence)
{
    *verdict = (struct verdict){.cause = cause, .role = BLAME_CULPRIT, .confidence = confidence};
    verdict_advise(verdict, &(struct facts){0});
    return true;
}

static bool is_about_the_machine(const struct verdict *verdict)
{
    const char *class = cause_class(verdict->cause);
    bool is_shortage = verdict->cause == CAUSE_HELD_BY_OTHER_PROCESS ||
                       verdict->cause == CAUSE_HELD_BY_THIS_PROCESS || verdict->cause == CAUSE_OUT_OF_MEMORY;
    return is_shortage || strcmp(class, "driver") == 0;
}

static bool ran_out_of_memory(const struct incident *incident)
{
    const char *library = fact_text(&incident->facts, FACT_REPLAY_LIBRARY);
    int32_t value = (int32_t)fact_value(&incident->facts, FACT_REPLAY_STATUS);
    return library && status_decode(library_identify(library), value).meaning == MEANING_NO_MEMORY;
}

void judge_control_call(const struct incident *incident, struct verdict *verdict)
{
    /* The library is on the loader's path, but something that it needs is not. */
    if (fact_text(&incident->facts, FACT_LOAD_ERROR)) {
        give_verdict(verdict, CAUSE_MISSING_SUBLIBRARY, LIKELY);
        return;
    }
    judge(incident, verdict);
    if (is_about_the_machine(verdict))
        return;
    /* The call takes nothing from the user, so no cause in a job's own code can hold. */
    if (!ran_out_of_memory(incident))
        give_verdict(verdict, CAUSE_LIBRARY_FAILURE, POSSIBLE);
    else if (fact_value(&incident->facts, FACT_FREE_MEMORY) == FACT_UNKNOWN)
        /* There was not even room for a context. */
        give_verdict(verdict, CAUSE_HELD_BY_OTHER_PROCESS, POSSIBLE);
    else
        give_verdict(verdict, CAUSE_UNKNOWN, POSSIBLE);
}

bool judge_free_memory(const struct facts *facts, struct verdict *verdict)
{
    int64_t free_bytes = fact_value(facts, FACT_FREE_MEMORY), total = fact_value(facts, FACT_TOTAL_MEMORY);
    if (free_bytes < 0 || total <= 0 || total - free_bytes <= total / 100 * FULL_PERCENT)
        return false;
    return give_verdict(verdict, CAUSE_HELD_BY_OTHER_PROCESS, LIKELY);
}

/* A small call can work on a GPU that the library does not know, by compiling PTX, where others then fail. */
bool judge_support(const struct support *support, struct verdict *verdict)
{
    if (!support_is_lacking(support))
        return false;
    *verdict = (struct verdict){0};
    blame_support(verdict, support, LIKELY);
    verdict_advise(verdict, &(struct facts){0});
    return true;
}
