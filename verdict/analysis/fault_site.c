#include "verdict/analysis/fault_site.h"

#include <string.h>

#include "record/log/launch_sizes.h"
#include "verdict/analysis/kernel_pointers.h"
#include "verdict/analysis/placement.h"
#include "verdict/analysis/xids.h"

#define XID_BAD_ADDRESS 31
/* The line gives the address to within this much. */
#define XID_PAGE 4096
/* A null base plus an offset. No allocation lies this low. */
#define NULL_REACH (UINT64_C(1) << 24)
/* Memory is mapped in pieces of this size, so a small block's overrun faults only at the end of its piece. */
#define MAPPING_UNIT (UINT64_C(2) << 20)

/* A line that names another pid is passed over, although in a container it may be ours. */
static int find_own_xid(const struct incident *incident)
{
    const struct facts *facts = &incident->facts;
    for (int i = 0; fact_text_at(facts, FACT_XID, i); i++)
        if (fact_at(facts, FACT_XID, i) == XID_BAD_ADDRESS && fact_at(facts, FACT_XID_PAGE, i) >= 0 &&
            xid_is_of_our_gpu(facts, i) && xid_is_recent(facts, i) && !xid_names_other_process(incident, i))
            return i;
    return -1;
}

/* Memory that is live outranks memory that was freed, and then the latest to be freed does. */
static const struct ledger_entry *find_overlapping(const struct log *log, uint64_t page, uint64_t seq)
{
    const struct ledger_entry *found = ledger_place(log, page, seq);
    for (const struct ledger_entry *block = log->ledger; !found && block < log->ledger + log->ledger_count;
         block++)
        if (block->address - page < XID_PAGE)
            found = ledger_place(log, block->address, seq);
    return found;
}

static const struct ledger_entry *find_live_before(const struct log *log, uint64_t page, uint64_t seq)
{
    const struct ledger_entry *nearest = NULL;
    for (const struct ledger_entry *block = log->ledger; block < log->ledger + log->ledger_count; block++) {
        /* For a page before the block's end this wraps round, to a distance that is too far. */
        uint64_t distance = page - (block->address + block->size);
        if (distance < MAPPING_UNIT && block->kind != MEMORY_IMPORTED && !ledger_was_freed(block, seq) &&
            (!nearest || block->address > nearest->address))
            nearest = block;
    }
    return nearest;
}

static void place_page(const struct log *log, uint64_t seq, struct fault_page *page)
{
    if (page->address < NULL_REACH) {
        page->place = PAGE_NULL;
        return;
    }
    page->block = find_overlapping(log, page->address, seq);
    if (page->block) {
        page->place = ledger_was_freed(page->block, seq) ? PAGE_FREED : PAGE_LIVE;
        return;
    }
    page->block = find_live_before(log, page->address, seq);
    page->place = page->block ? PAGE_PAST_BLOCK : PAGE_WILD;
}

struct fault_site fault_site_of(const struct incident *incident)
{
    const struct facts *facts = &incident->facts;
    struct fault_site site = {.kernel = fact_text(facts, FACT_DUMP_KERNEL)};
    int xid = find_own_xid(incident);
    if (xid < 0)
        return site;
    site.page = (struct fault_page){
        .is_known = true,
        .is_surely_ours = fact_at(facts, FACT_XID_PID, xid) > 0,
        .was_written = fact_at(facts, FACT_XID_WRITE, xid) == 1,
        .address = (uint64_t)fact_at(facts, FACT_XID_PAGE, xid),
    };
    place_page(&incident->log, incident->call.seq, &site.page);
    return site;
}

static bool leads_to_page(const struct fault_page *page, uint64_t address)
{
    if (page->block)
        return address - page->block->address < page->block->size;
    return address && address - page->address < XID_PAGE;
}

bool fault_page_was_given(const struct incident *incident, const struct fault_page *page,
                          const struct logged_call *call)
{
    if (!page->is_known)
        return false;
    if (call->shape->kind == CALL_GEMM || call->shape->kind == CALL_CONV)
        for (int i = 0; i < RECORD_OPERANDS; i++)
            if (leads_to_page(page, call->record.operands[i]))
                return true;
    struct kernel_pointers pointers = kernel_pointers_of(incident, call);
    for (size_t i = 0; i < pointers.count; i++)
        if (leads_to_page(page, pointers.items[i].address))
            return true;
    return false;
}

/* Only a launch that the dictionary had no room for has its name cut. */
static bool is_same_name(const char *logged, const char *dumped)
{
    size_t length = strlen(logged);
    bool may_be_cut = length >= sizeof(((struct call *)0)->kernel) - 1;
    return may_be_cut ? strncmp(logged, dumped, length) == 0 : strcmp(logged, dumped) == 0;
}

static bool has_other_sizes(const struct facts *facts, const struct logged_call *launch)
{
    struct launch_sizes sizes;
    if (!fact_text(facts, FACT_DUMP_GRID) || !launch_sizes_read(launch->entries, &sizes))
        return false;
    for (int axis = 0; axis < 3; axis++)
        if (sizes.grid[axis] != fact_at(facts, FACT_DUMP_GRID, axis) ||
            sizes.block[axis] != fact_at(facts, FACT_DUMP_BLOCK, axis))
            return true;
    return false;
}

/* A library's call and a graph's launch run kernels whose names are not logged. The thread rules nothing out,
 * since a graph may be launched by another than captured it. */
static enum site_match match_kernel(const struct facts *facts, const char *kernel,
                                    const struct logged_call *call)
{
    if (call->shape->kind != CALL_LAUNCH || !call->shape->kernel)
        return SITE_UNKNOWN;
    if (has_other_sizes(facts, call))
        return SITE_RULED_OUT;
    if (strcmp(call->shape->kernel, "(unnamed)") == 0)
        return SITE_UNKNOWN;
    if (!is_same_name(call->shape->kernel, kernel))
        return SITE_RULED_OUT;
    return call->record.thread == fact_value(facts, FACT_DUMP_HOST_THREAD) ? SITE_IS_LAUNCH : SITE_IS_KERNEL;
}

enum site_match fault_site_match(const struct incident *incident, const struct fault_site *site,
                                 const struct logged_call *call)
{
    enum site_match match = site->kernel ? match_kernel(&incident->facts, site->kernel, call) : SITE_UNKNOWN;
    if (match == SITE_UNKNOWN && fault_page_was_given(incident, &site->page, call))
        return SITE_HAS_POINTER;
    return match;
}
