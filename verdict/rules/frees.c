/* A free that was refused. */
#include <string.h>

#include "verdict/analysis/operands.h"
#include "verdict/analysis/placement.h"
#include "verdict/rules/rules.h"

static bool blame_live_block(const struct trial *trial, const struct ledger_entry *block, uint64_t address)
{
    struct block_text described = block_text(trial->log, block, trial->call->seq);
    bool frees_pinned = strstr(trial->call->shape->api, "Host") != NULL;
    if (address != block->address)
        BECAUSE(trial, "free-inside-block",
                "the address is %s into %s, and only a block's start can be freed",
                size_text((int64_t)(address - block->address)).string, described.string);
    else if (frees_pinned != (block->kind == MEMORY_PINNED))
        BECAUSE(trial, "free-of-other-kind", "this function frees only %s, and the address is %s",
                frees_pinned ? "pinned CPU memory" : "GPU memory",
                block->kind == MEMORY_PINNED       ? "pinned CPU memory"
                : block->kind == MEMORY_REGISTERED ? "CPU memory that was registered"
                                                   : "GPU memory");
    else
        return false;
    return conclude(trial, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, LIKELY);
}

static bool blame_address(const struct trial *trial)
{
    struct finding finding;
    operands_check(trial->incident, &finding);
    if (finding.cause != CAUSE_UNKNOWN) {
        BECAUSE(trial, finding.id, "%s", finding.text);
        if (finding.cause == CAUSE_FREED_BUFFER)
            trial->verdict->headline = "the job tried to free GPU memory that it had freed already";
        if (finding.cause == CAUSE_HOST_POINTER)
            trial->verdict->headline = "the job tried to free CPU memory as if it were the GPU's";
        return blame_operand(trial, &finding, BLAME_CULPRIT);
    }
    uint64_t address = trial->call->record.operands[OPERAND_A];
    const struct ledger_entry *block = ledger_place(trial->log, address, trial->call->seq);
    return block && block->kind != MEMORY_MAPPED && !ledger_was_freed(block, trial->call->seq) &&
           blame_live_block(trial, block, address);
}

bool rule_bad_free(const struct trial *trial)
{
    if (trial->class != CLASS_FREE || trial->status.meaning != MEANING_BAD_VALUE || !blame_address(trial))
        return false;
    note_add(&trial->verdict->advice, "match-frees",
             "free each block once, by the address that its allocation gave, and with the matching function: "
             "cudaFree for cudaMalloc, cudaFreeHost for cudaMallocHost, free for malloc");
    return true;
}
