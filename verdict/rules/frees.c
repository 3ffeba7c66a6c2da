/* A free that was refused. */
#include "verdict/analysis/operands.h"
#include "verdict/analysis/placement.h"
#include "verdict/rules/rules.h"

static const char *kind_of_memory(const struct ledger_entry *block)
{
    if (block->kind == MEMORY_PINNED)
        return "pinned CPU memory";
    if (block->kind == MEMORY_REGISTERED)
        return "CPU memory that was registered";
    return "GPU memory";
}

static bool blame_live_block(const struct triage *triage, const struct ledger_entry *block, uint64_t address)
{
    struct block_text described = block_text(triage->log, block, triage->call->seq);
    bool frees_pinned = call_does(triage->call, ACTION_FREE_PINNED);
    if (address != block->address)
        BECAUSE(triage, "free-inside-block",
                "the address is %s into %s, and only a block's start can be freed",
                size_text((int64_t)(address - block->address)).string, described.string);
    else if (frees_pinned != (block->kind == MEMORY_PINNED))
        BECAUSE(triage, "free-of-other-kind", "this function frees only %s, and the address is %s",
                frees_pinned ? "pinned CPU memory" : "GPU memory", kind_of_memory(block));
    else
        return false;
    return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, LIKELY);
}

static bool blame_address(const struct triage *triage)
{
    struct finding finding;
    operands_check(triage->incident, &finding);
    if (finding.cause != CAUSE_UNKNOWN) {
        BECAUSE(triage, finding.id, "%s", finding.text);
        if (finding.cause == CAUSE_FREED_BUFFER)
            triage->verdict->headline = "the job tried to free GPU memory that it had freed already";
        if (finding.cause == CAUSE_HOST_POINTER)
            triage->verdict->headline = "the job tried to free CPU memory as if it were the GPU's";
        return blame_operand(triage, &finding, BLAME_CULPRIT);
    }
    uint64_t address = triage->call->record.operands[OPERAND_A];
    const struct ledger_entry *block = ledger_place(triage->log, address, triage->call->seq);
    if (!block || block->kind == MEMORY_MAPPED || ledger_was_freed(block, triage->call->seq))
        return false;
    return blame_live_block(triage, block, address);
}

/* The job frees a block twice, from its middle, or with the function for another kind of memory. */
bool rule_bad_free(const struct triage *triage)
{
    if (triage->class != CLASS_FREE || triage->status.meaning != MEANING_BAD_VALUE || !blame_address(triage))
        return false;
    note_add(&triage->verdict->advice, "match-frees",
             "free each block once, by the address that its allocation gave, and with the matching function: "
             "cudaFree for cudaMalloc, cudaFreeHost for cudaMallocHost, free for malloc");
    return true;
}
