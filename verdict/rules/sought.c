/* A library that the job asked the loader for, and never got. */
#include <inttypes.h>

#include "verdict/rules/rules.h"

/* A job that needs a library gives up soon after missing it. One that only looks for it goes on. */
#define SOON_SECONDS 10

static void cite_search(const struct triage *triage, const char *sought, int64_t age)
{
    const char *reason = fact_text(triage->facts, FACT_SOUGHT_ERROR);
    BECAUSE(triage, "library-sought", "the job tried to load %s, and no version of that library ever loaded",
            sought);
    if (reason)
        BECAUSE(triage, "load-error", "the loader tells cutriage: %s", reason);
    if (age > SOON_SECONDS)
        BECAUSE(triage, "failed-later",
                "the job did no GPU work after that, but failed only %" PRId64
                " s later, perhaps for another reason",
                age);
    else
        BECAUSE(triage, "failed-soon", "the job did no GPU work after that, and then failed");
}

static void advise_library(const struct triage *triage, const char *sought)
{
    const char *other = fact_text(triage->facts, FACT_SOUGHT_OTHER);
    triage->verdict->headline = "a CUDA library that the job asked for could not be loaded";
    if (other) {
        BECAUSE(triage, "other-release", "%s does load here, but it is another release", other);
        note_add(&triage->verdict->advice, "matching-build", "use a build of the job that is made for %s",
                 other);
    }
    note_add(&triage->verdict->advice, "install-library", "install %s, and put its folder in LD_LIBRARY_PATH",
             sought);
}

/* The process exited with a failure, and made no CUDA call that could tell why. */
bool rule_library_not_loaded(const struct triage *triage)
{
    const char *sought = fact_text(triage->facts, FACT_SOUGHT);
    if (!sought)
        return false;
    int64_t age = fact_value(triage->facts, FACT_SOUGHT_AGE);
    enum confidence confidence = age > SOON_SECONDS ? POSSIBLE : LIKELY;
    cite_search(triage, sought, age);
    if (triage->library == LIBRARY_DRIVER)
        return conclude(triage, CAUSE_NO_DRIVER, BLAME_CULPRIT, confidence);
    advise_library(triage, sought);
    return conclude(triage, CAUSE_MISSING_SUBLIBRARY, BLAME_CULPRIT, confidence);
}
