/* Where an address lies among the job's allocations. */
#ifndef VERDICT_ANALYSIS_PLACEMENT_H
#define VERDICT_ANALYSIS_PLACEMENT_H

#include "record/log/log.h"

/* The block that held the address when call `seq` was made, or else the one that had held it last. */
const struct ledger_entry *ledger_place(const struct log *log, uint64_t address, uint64_t seq);

/* The block that ends a little before an address which is in none. */
const struct ledger_entry *ledger_just_before(const struct log *log, uint64_t address, uint64_t seq);

/* Memory from another process has a start but no known size, so it is taken to reach to the next block. */
bool ledger_may_be_imported(const struct log *log, uint64_t address, uint64_t seq);

bool ledger_was_freed(const struct ledger_entry *block, uint64_t seq);

/* Null if it has left the ring. */
const struct logged_call *ledger_freeing_call(const struct log *log, const struct ledger_entry *block);

/* "a block of 4 MiB, allocated at call 310 and freed at call 902" */
struct block_text {
    char string[192];
};
struct block_text block_text(const struct log *log, const struct ledger_entry *block, uint64_t seq);

#endif
