/* Known defects that fit a text. Unlike a log, a text seldom has both the library's version and the call. */
#include <signal.h>

#include "record/call/spec.h"
#include "verdict/analysis/versions.h"
#include "verdict/leads/inside.h"
#include "verdict/tables/tables.h"

static unsigned symptom_in(const struct text_call *call)
{
    if (call->signal == SIGFPE)
        return SYMPTOM_SIGFPE;
    if (call->signal)
        return SYMPTOM_CRASH_OR_HANG;
    return text_call_was_refused(call) ? SYMPTOM_REFUSAL : SYMPTOM_FAILURE;
}

/* A trigger that the plainest call sets off too says nothing about this call. */
static bool is_specific(const struct defect *defect, enum call_kind kind)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct call plain;
    const char *spec = kind == CALL_CONV ? "conv x=8x8x8x8 w=8x8x3x3" : "gemm m=8 n=8 k=8";
    return spec_parse(spec, &plain, &error) && !defect->is_triggered_by(&plain);
}

/* A toolkit's number is never above that of its cuBLAS, and cuDNN 7 was never built for CUDA 11. */
static bool toolkit_rules_out(const struct text_facts *text, const struct defect *defect)
{
    struct version toolkit = text->installation.toolkit;
    toolkit.patch = -1;
    if (toolkit.major <= 0 || text->toolkit_is_the_compilers)
        return false;
    if (defect->library == LIBRARY_CUDNN)
        return defect->before.major < 8 && toolkit.major >= 11;
    return version_compare(toolkit, toolkit_of_cublas(defect->from)) < 0 ||
           version_compare(toolkit, defect->before) > 0;
}

/* A defect needs a version that fits, or else a specific trigger and nothing against it. Likely needs both.
 */
static void weigh_defect(struct leads *leads, const struct text_facts *text, const struct text_call *call,
                         const struct defect *defect, bool is_telling)
{
    struct version version = call->library == LIBRARY_CUDNN ? text->installation.cudnn : text->cublas;
    bool knows_version = version.major > 0;
    if (!knows_version && (!is_telling || toolkit_rules_out(text, defect)))
        return;
    if (!knows_version)
        version = defect->from;
    if (!defect_is_in(defect, call->library, version, text->installation.capability))
        return;
    bool is_likely = knows_version && is_telling && defect->provenance.verified;
    lead_add(leads, CAUSE_KNOWN_LIBRARY_DEFECT, is_likely ? LIKELY : POSSIBLE,
             "in %s from %s to before %s, %s (%s)", library_title(defect->library),
             versions_text(defect->from).string, versions_text(defect->before).string, defect->text,
             defect->provenance.source);
}

void lead_by_defects(struct leads *leads, const struct text_facts *text, const struct text_call *call)
{
    struct call model;
    bool has_sizes = text_call_model(call, &model);
    enum call_kind usual_kind = call->library == LIBRARY_CUDNN ? CALL_CONV : CALL_GEMM;
    /* A library that did not start never looked at the sizes. */
    bool may_have_triggered = !text_call_failed_to_start(call) && text_call_may_be(call, usual_kind);
    for (const struct defect *defect = defects; defect < defects + defect_count; defect++) {
        if (!(defect->symptoms & symptom_in(call)) || (defect->is_triggered_by && !may_have_triggered))
            continue;
        if (!defect->is_triggered_by || !has_sizes)
            weigh_defect(leads, text, call, defect, false);
        else if (defect->is_triggered_by(&model))
            weigh_defect(leads, text, call, defect, is_specific(defect, model.kind));
    }
}
