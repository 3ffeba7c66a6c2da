/* The order of a text's leads: what it says outright, what the rules conclude, and then, if nothing is
 * likely, what they could not rule out. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "verdict/leads/inside.h"
#include "verdict/rules/rules.h"
#include "verdict/tables/tables.h"

#define XID_BAD_ADDRESS 31

/* NOLINTBEGIN(bugprone-macro-parentheses): `call` is a name that is declared */
#define FOR_EACH_CALL(call, text) \
    for (const struct text_call *call = (text)->calls; call < (text)->calls + (text)->call_count; call++)
/* NOLINTEND(bugprone-macro-parentheses) */

void lead_add(struct leads *leads, enum cause cause, enum confidence confidence, const char *format, ...)
{
    confidence = at_most(LIKELY, confidence);
    struct lead *lead = leads->items, *end = leads->items + leads->count;
    while (lead < end && lead->cause != cause)
        lead++;
    if (lead == end)
        leads->count++;
    else if (lead->confidence >= confidence)
        return;
    lead->cause = cause;
    lead->confidence = confidence;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(lead->because, sizeof lead->because, format, arguments);
    va_end(arguments);
}

void lead_add_verdict(struct leads *leads, const struct verdict *verdict, enum confidence most)
{
    if (verdict->cause == CAUSE_UNKNOWN)
        return;
    char buffer[NOTE_SIZE];
    struct text evidence = TEXT_OVER(buffer);
    for (size_t i = 0; i < verdict->evidence.count; i++)
        text_printf(&evidence, "%s%s", i ? "; " : "", verdict->evidence.items[i].text);
    lead_add(leads, verdict->cause, at_most(most, verdict->confidence), "%s", buffer);
}

static void lead_by_messages(struct leads *leads, const struct text_facts *text)
{
    for (const struct message *message = text->messages; message < text->messages + text->message_count;
         message++) {
        if (message_is_about_another_gpu(message, text->installation.capability))
            continue;
        char buffer[NOTE_SIZE];
        struct text sentence = TEXT_OVER(buffer);
        message_explain(message, &sentence);
        lead_add(leads, message_cause(message->kind), message_confidence(message->kind), "%s", buffer);
    }
}

static bool has_real_failure(const struct text_facts *text)
{
    FOR_EACH_CALL(call, text)
    {
        if (!call->was_retried)
            return true;
    }
    return false;
}

/* The kernel's log covers every job on the machine, so beside a failed call another program's fault is
 * possible. */
static void lead_by_xid(struct leads *leads, const struct text_facts *text, const struct xid *xid)
{
    const char *const says = "the kernel's log has Xid %d: %s";
    if (xid->blame == XID_HARDWARE)
        lead_add(leads, CAUSE_HARDWARE_FAULT, LIKELY, says, xid->number, xid->meaning);
    else if (xid->blame == XID_FIRMWARE)
        lead_add(leads, CAUSE_HARDWARE_FAULT, POSSIBLE, says, xid->number, xid->meaning);
    else if (xid->number == XID_BAD_ADDRESS)
        lead_add(leads, CAUSE_EARLIER_MEMORY_FAULT, has_real_failure(text) ? POSSIBLE : LIKELY, says,
                 xid->number, xid->meaning);
    else if (xid->blame == XID_APPLICATION)
        lead_add(leads, CAUSE_EARLIER_KERNEL_FAULT, POSSIBLE, says, xid->number, xid->meaning);
}

/* An installation that does not fit explains a failure, but neither a refusal nor a lack of memory. */
static bool may_explain_a_failure(const struct text_facts *text, enum cause cause)
{
    FOR_EACH_CALL(call, text)
    {
        bool lacked_memory = call->status.name && call->status.meaning == MEANING_NO_MEMORY;
        if (call->was_retried || call->was_stopped || text_call_was_refused(call) || lacked_memory)
            continue;
        struct candidates candidates = text_call_candidates(call);
        if (!call->status.name || candidates_include(&candidates, cause))
            return true;
    }
    return !has_real_failure(text);
}

/* Adds those that come out with this confidence. */
static void lead_by_installation(struct leads *leads, const struct text_facts *text, enum confidence wanted)
{
    for (enum pairing pairing = 0; pairing < PAIRING_COUNT; pairing++) {
        struct support support = support_of(&text->installation, pairing);
        if (support.fit != FIT_TOO_OLD && support.fit != FIT_TOO_NEW)
            continue;
        struct verdict verdict = {0};
        blame_support(&verdict, &support, LIKELY);
        bool is_guess = !support.is_verified || (pairing != CUDNN_WITH_GPU && text->toolkit_is_the_compilers);
        if (is_guess || !may_explain_a_failure(text, verdict.cause))
            verdict.confidence = POSSIBLE;
        if (verdict.confidence == wanted)
            lead_add_verdict(leads, &verdict, wanted);
    }
}

static void offer(struct leads *leads, const struct text_facts *text, const struct text_call *call,
                  const struct candidate *candidate)
{
    if (!text_rules_out(text, call, candidate->cause))
        lead_add(leads, candidate->cause, POSSIBLE, "%s", candidate->why);
}

static void lead_by_status(struct leads *leads, const struct text_facts *text, const struct text_call *call)
{
    const struct status_sense *sense = status_sense(call->status);
    if (sense->cause == CAUSE_FEATURE_UNSUPPORTED && text->uses_memory_pools)
        lead_add(leads, sense->cause, sense->confidence,
                 "%s: the job uses memory pools (cudaMallocAsync), which old GPUs and virtual GPUs lack",
                 call->status.name);
    bool is_ruled_out = sense->confidence == POSSIBLE && text_rules_out(text, call, sense->cause);
    if (sense->cause != CAUSE_UNKNOWN && !is_ruled_out)
        lead_add(leads, sense->cause, sense->confidence, "%s: %s", call->status.name, sense->meaning);
}

static void lead_by_call(struct leads *leads, const struct text_facts *text, const struct text_call *call)
{
    if (call->signal) {
        lead_by_defects(leads, text, call);
        lead_add(leads, CAUSE_LIBRARY_FAILURE, POSSIBLE, "the process died of signal %d inside %s",
                 call->signal, library_title(call->library));
        return;
    }
    if (call->status.name)
        lead_by_status(leads, text, call);
    lead_by_rules(leads, text, call);
    if (text_call_is_a_librarys(call))
        lead_by_defects(leads, text, call);
    struct candidates candidates = text_call_candidates(call);
    for (size_t i = 0; i < candidates.own_count; i++)
        offer(leads, text, call, &candidates.items[i]);

    const struct function *function = text_call_function(call);
    bool gave_no_reason = !call->status.name || call->status.cuda_code == CODE_UNKNOWN;
    if (function && function->class == CLASS_START && gave_no_reason)
        lead_add(leads, CAUSE_STUB_DRIVER, POSSIBLE,
                 "%s fails with no clear status when an old toolkit's dummy driver is loaded", call->api);
}

/* What a status of the call's kind has turned out to be in other reports. */
static void offer_usual_causes(struct leads *leads, const struct text_facts *text,
                               const struct text_call *call)
{
    bool is_cublas = call->library == LIBRARY_CUBLAS || call->library == LIBRARY_CUBLASLT;
    bool is_bad_value = call->status.name && call->status.meaning == MEANING_BAD_VALUE;
    if (is_cublas && is_bad_value && strcmp(call->framework, "PyTorch") == 0)
        lead_add(
            leads, CAUSE_MIXED_LIBRARIES, POSSIBLE,
            "PyTorch checks the sizes before it calls cuBLAS, which gives this status on sound calls when "
            "its parts come from two installations");
    struct candidates candidates = text_call_candidates(call);
    for (size_t i = candidates.own_count; i < candidates.count; i++)
        offer(leads, text, call, &candidates.items[i]);
}

/* An allocation that was refused and tried again is routine, until a library then finds no room to start. */
static bool lead_by_shortage(struct leads *leads, const struct text_facts *text, const struct text_call *call)
{
    bool memory_was_refused = false;
    for (const struct text_call *earlier = text->calls; earlier < call; earlier++)
        memory_was_refused |= earlier->was_retried && earlier->status.cuda_code == CODE_OUT_OF_MEMORY;
    if (!memory_was_refused || !text_call_failed_to_start(call))
        return false;
    const char *const says = "memory was refused before the library failed to start, and %s";
    lead_add(leads, CAUSE_HELD_BY_OTHER_PROCESS, POSSIBLE, says,
             "another program, such as an old notebook, may hold it");
    lead_add(leads, CAUSE_HELD_BY_THIS_PROCESS, POSSIBLE, says,
             "the framework's pool may have taken all that was left");
    return true;
}

/* Later failures of a library tend to follow from this one. */
static const struct text_call *first_library_failure(const struct text_facts *text)
{
    FOR_EACH_CALL(call, text)
    {
        if (!call->was_retried && text_call_is_a_librarys(call))
            return call;
    }
    return NULL;
}

/* What the framework got past is never likely. Beside a real failure, only its sizes can add anything. */
static void lead_by_warnings(struct leads *leads, const struct text_facts *text)
{
    FOR_EACH_CALL(call, text)
    {
        if (call->was_retried && (leads->has_only_warnings || call->spec[0]))
            lead_by_call(leads, text, call);
        if (leads->has_only_warnings)
            offer_usual_causes(leads, text, call);
    }
    for (size_t i = 0; i < leads->count; i++)
        leads->items[i].confidence = POSSIBLE;
}

/* Returns how many are likely. */
static size_t put_likely_first(struct leads *leads)
{
    size_t likely = 0;
    for (size_t i = 0; i < leads->count; i++) {
        struct lead lead = leads->items[i];
        if (lead.confidence != LIKELY)
            continue;
        memmove(leads->items + likely + 1, leads->items + likely, (i - likely) * sizeof lead);
        leads->items[likely++] = lead;
    }
    return likely;
}

/* A GPU that the toolkit does not fit is the likeliest cause of a library's failure, but the rules look first
 * for an earlier fault and a lack of memory, which give the same statuses. */
static bool is_settled(const struct leads *leads, size_t likely, const struct text_facts *text)
{
    for (size_t i = 0; i < likely; i++) {
        enum cause cause = leads->items[i].cause;
        if (cause != CAUSE_TOOLKIT_TOO_OLD_FOR_GPU && cause != CAUSE_GPU_TOO_OLD_FOR_TOOLKIT)
            return true;
    }
    /* With no status, nothing in the text speaks for another cause. */
    const struct text_call *call = first_library_failure(text);
    return likely && !(call && call->status.name);
}

void judge_text(const struct text_facts *text, struct leads *leads)
{
    leads->count = 0;
    lead_by_messages(leads, text);
    for (size_t i = 0; i < text->xid_count; i++)
        if (xid_find(text->xids[i]))
            lead_by_xid(leads, text, xid_find(text->xids[i]));
    leads->has_only_warnings = text->call_count && !has_real_failure(text) && !leads->count;

    lead_by_installation(leads, text, LIKELY);
    FOR_EACH_CALL(call, text)
    {
        if (!call->was_retried)
            lead_by_call(leads, text, call);
    }
    lead_by_installation(leads, text, POSSIBLE);
    size_t likely = put_likely_first(leads);
    if (is_settled(leads, likely, text))
        return;
    const struct text_call *first = first_library_failure(text);
    if (first && !lead_by_shortage(leads, text, first))
        offer_usual_causes(leads, text, first);
    if (!likely)
        lead_by_warnings(leads, text);
}
