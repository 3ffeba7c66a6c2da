/* What a core dump, or the page in an Xid 31, adds to the verdict on a fault. */
#include "verdict/analysis/fault_site.h"

#include "verdict/analysis/placement.h"
#include "verdict/rules/rules.h"
#include "verdict/tables/exceptions.h"

static const struct exception *exception_of(const struct triage *triage)
{
    return exception_find(fact_value(triage->facts, FACT_DUMP_EXCEPTION));
}

int code_of_dump(const struct triage *triage)
{
    return fact_text(triage->facts, FACT_DUMP_PATH) ? exception_of(triage)->code : CODE_NONE;
}

static bool launch_is_known(const struct triage *triage, const struct fault_site *site)
{
    const struct verdict *verdict = triage->verdict;
    return verdict->suspect_count &&
           fault_site_match(triage->incident, site, verdict->suspects[0]) >= SITE_IS_KERNEL;
}

bool dump_names_this_call(const struct triage *triage)
{
    struct fault_site site = fault_site_of(triage->incident);
    if (fault_site_match(triage->incident, &site, triage->call) < SITE_IS_KERNEL)
        return false;
    return !launch_is_known(triage, &site) ||
           (triage->verdict->suspect_count == 1 && triage->verdict->suspects[0]->seq == triage->call->seq);
}

void cite_dump(const struct triage *triage)
{
    if (code_of_dump(triage) == CODE_NONE)
        return;
    if (!fact_text(triage->facts, FACT_DUMP_EXCEPTION)) {
        BECAUSE(triage, "dump-unreadable",
                "the driver began a core dump, as it does when a kernel faults, but %s",
                fact_text(triage->facts, FACT_DUMP_ERROR) ?: "it cannot be read");
        return;
    }
    BECAUSE(triage, "core-dump", "the driver's core dump shows that a kernel %s",
            exception_of(triage)->meaning);
    struct fault_site site = fault_site_of(triage->incident);
    if (site.kernel && !launch_is_known(triage, &site) && !dump_names_this_call(triage))
        BECAUSE(triage, "dump-kernel-unlogged",
                "no queued launch has that kernel's name, so a library or a graph ran it");
}

static void describe_place(const struct triage *triage, const struct fault_page *page, struct text *text)
{
    const struct log *log = triage->log;
    switch (page->place) {
    case PAGE_NULL:
        text_add(text, "which is a null pointer, or one plus an offset");
        return;
    case PAGE_WILD:
        text_add(text, "which is not near any allocation that the job was seen to make");
        return;
    case PAGE_PAST_BLOCK:
        text_add(text, "just past the end of ");
        break;
    case PAGE_FREED:
    case PAGE_LIVE:
        text_add(text, "in ");
        break;
    }
    text_add(text, block_text(log, page->block, triage->call->seq).string);
}

static bool first_suspect_had_pointer(const struct triage *triage, const struct fault_page *page)
{
    return triage->verdict->suspect_count &&
           fault_page_was_given(triage->incident, page, triage->verdict->suspects[0]);
}

bool cite_fault_page(const struct triage *triage)
{
    struct fault_page page = fault_site_of(triage->incident).page;
    if (!page.is_known)
        return false;
    char buffer[NOTE_SIZE];
    struct text text = TEXT_OVER(buffer);
    text_printf(&text, "Xid 31 says that %s %s at 0x%" PRIx64 ", ",
                page.is_surely_ours ? "the kernel" : "a kernel on this GPU",
                page.was_written ? "wrote" : "read", page.address);
    describe_place(triage, &page, &text);
    if (first_suspect_had_pointer(triage, &page))
        text_printf(&text, "; call %" PRIu64 " was given a pointer there", triage->verdict->suspects[0]->seq);
    BECAUSE(triage, "fault-page", "%s", buffer);
    return true;
}

/* A wild index can land anywhere, so the page alone makes a cause only `possible`, unless it is near null. */
bool blame_fault_page(const struct triage *triage, enum blame role)
{
    struct fault_page page = fault_site_of(triage->incident).page;
    bool was_given = first_suspect_had_pointer(triage, &page);
    if (!page.is_surely_ours && !was_given)
        return false;
    enum confidence confidence = was_given ? LIKELY : POSSIBLE;
    if (page.place == PAGE_NULL)
        return conclude(triage, CAUSE_NULL_POINTER, role, LIKELY);
    if (page.place == PAGE_FREED && !triage->log->header.dropped_allocations)
        return conclude(triage, CAUSE_FREED_BUFFER, role, confidence);
    if (page.place == PAGE_PAST_BLOCK)
        return conclude(triage, CAUSE_BUFFER_TOO_SHORT, role, confidence);
    return false;
}
