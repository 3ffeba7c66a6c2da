/* What the driver told of where a fault was: the kernel, in a core dump, or the page, in an Xid 31. */
#ifndef VERDICT_ANALYSIS_FAULT_SITE_H
#define VERDICT_ANALYSIS_FAULT_SITE_H

#include "record/log/incident.h"

enum page_place { PAGE_WILD, PAGE_NULL, PAGE_FREED, PAGE_PAST_BLOCK, PAGE_LIVE };

struct fault_page {
    bool is_known;
    bool is_surely_ours; /* the line names this process; some name none */
    bool was_written;
    uint64_t address;
    enum page_place place;
    const struct ledger_entry *block; /* that it is in, or just past */
};

struct fault_site {
    const char *kernel; /* null if there is no dump, or it names none */
    struct fault_page page;
};

struct fault_site fault_site_of(const struct incident *incident);

/* From the weakest to the strongest. */
enum site_match {
    SITE_RULED_OUT, /* the dump names a kernel that this call cannot have run */
    SITE_UNKNOWN,
    SITE_HAS_POINTER, /* it was given an address in the page's block */
    SITE_IS_KERNEL,   /* the same kernel, with the same sizes */
    SITE_IS_LAUNCH,   /* and from the same thread */
};

enum site_match fault_site_match(const struct incident *incident, const struct fault_site *site,
                                 const struct logged_call *call);

/* Whether the call was given an address in the page's block, or for a page in none, in the page itself. */
bool fault_page_was_given(const struct incident *incident, const struct fault_page *page,
                          const struct logged_call *call);

#endif
