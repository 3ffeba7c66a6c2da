/* A program or library needs a function that the loaded vendor library lacks, so no call was made. Nearly
 * always it was built for a newer release than the one that came first on the library path. */
#include "verdict/rules/rules.h"

static void tell_consequence(const struct triage *triage)
{
    if (fact_is(triage->facts, FACT_SYMBOL_NEEDED_AT, "load"))
        BECAUSE(
            triage, "loaded-anyway",
            "without cutriage, loading it fails with \"undefined symbol\"; with it, the job goes on until "
            "it calls that function");
    else
        BECAUSE(triage, "ended-as-loader",
                "the process was ended with status 127, as the loader would end it");
}

bool rule_missing_symbol(const struct triage *triage)
{
    const char *user = fact_text(triage->facts, FACT_SYMBOL_USER);
    if (!user)
        return false;
    const char *name = triage->call->shape->api, *title = library_title(triage->library);
    const char *library = fact_text(triage->facts, FACT_SYMBOL_LIBRARY);
    triage->verdict->headline = "this program needs a function that its CUDA library does not have";
    BECAUSE(triage, "symbol-needed", "%s needs %s", user, name);
    if (library)
        BECAUSE(triage, "symbol-missing", "the %s that was loaded, %s, has no such function", title, library);
    else
        BECAUSE(triage, "library-absent", "no %s is loaded to supply it", title);
    tell_consequence(triage);

    if (!library)
        note_add(&triage->verdict->advice, "link-library",
                 "link that file with %s, or load that library first", triage->call->shape->soname);
    else if (triage->library == LIBRARY_DRIVER)
        note_add(&triage->verdict->advice, "newer-driver",
                 "if that is the machine's own driver, update it, or use a build for an older CUDA");
    else
        note_add(&triage->verdict->advice, "matching-release",
                 "put the %s that this file was built with first on the library path", title);
    return conclude(triage, CAUSE_MIXED_LIBRARIES, BLAME_CULPRIT, library ? CONFIRMED : LIKELY);
}
