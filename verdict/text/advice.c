#include <string.h>

#include "verdict/rules/rules.h"
#include "verdict/text/causes.h"

static bool uses(const struct facts *facts, const char *framework)
{
    const char *loaded;
    for (int i = 0; (loaded = fact_text_at(facts, FACT_FRAMEWORK, i)); i++)
        if (strcmp(loaded, framework) == 0)
            return true;
    return false;
}

/* Of several frameworks that are loaded, advice on memory is for the one that holds it. */
static bool fits(const struct verdict *verdict, const struct facts *facts, const char *framework)
{
    enum pytorch_share share = verdict->memory.pytorch;
    bool is_pytorch = strcmp(framework, "pytorch") == 0;
    if (share != PYTORCH_SHARE_UNKNOWN && is_pytorch != (share == PYTORCH_HOLDS_MOST))
        return false;
    return uses(facts, framework);
}

/* Where the evidence says more than the cause does, this replaces the cause's advice. */
static const struct {
    const char *evidence, *id, *text;
} by_evidence[] = {
    {"start-failed", "check-driver",
     "run nvidia-smi; if that fails too, reboot or reinstall the driver, and in a container check that it has /dev/nvidia-uvm"},
    /* Only the command can tell whether it can replay a call, so the report's last line offers that. */
    {"refused", "replay-alone",
     "try the call alone, and change one thing at a time until it is accepted: the types, the layout, the sizes"},
    {"worked-before", "look-for-flakiness",
     "a failure that comes and goes points to the hardware, or to threads that share a handle: look for Xid lines in dmesg, and try another GPU"},
    {"type-capability", "use-older-type",
     "use a type that this GPU has, such as float16 or float32, or move to a newer GPU"},
    {"operand-unpacked", "fill-pack",
     "give the variant pack an id and a pointer for every tensor of the graph that is not virtual"},
    {"size-negative", "widen-sizes",
     "look for a product of sizes that is computed in a 32-bit int, or a subtraction that went below 0"},
    {"pinned-memory", "pin-less",
     "pin less memory (fewer loader workers, smaller batches, pin_memory=False), or give the job more RAM"},
    {"no-memory-pools", "default-allocator",
     "use the framework's usual allocator: look for cudaMallocAsync or cuda_malloc_async in its settings, such as PYTORCH_CUDA_ALLOC_CONF or TF_GPU_ALLOCATOR"},
    {"no-such-device", "choose-device",
     "ask for a GPU that nvidia-smi lists; CUDA_VISIBLE_DEVICES renumbers those that it names from 0"},
    {"no-context", "set-context",
     "call cuCtxSetCurrent or cudaSetDevice in each thread before its first GPU call"},
    {"launch-empty", "skip-empty-work",
     "look for an empty tensor or batch, and leave out the launch when there is nothing to do"},
    {"launch-too-large", "split-launch",
     "split the work, or put its longest dimension on the grid's x; under a framework, try a smaller batch or a newer release"},
    {"shared-memory-limit", "less-shared-memory",
     "use smaller tiles or fewer stages; if the size comes from cudaGetDeviceProperties, build and run with the same CUDA major"},
    {"shared-memory-opt-in", "raise-shared-limit",
     "call cudaFuncSetAttribute with cudaFuncAttributeMaxDynamicSharedMemorySize for this kernel, on each GPU, or use smaller tiles"},
    {"launch-resources", "smaller-block",
     "launch fewer threads in a block, or compile the kernel with __launch_bounds__"},
    {"operand-misaligned", "align-address",
     "look for a byte offset that was meant as an element's, or copy that operand into a buffer of its own"},
    {"address-multiple", "align-address",
     "give it an allocation of its own, or round its offset up to that multiple"},
};

static bool add_by_evidence(struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->evidence.count; i++)
        for (size_t row = 0; row < COUNT_OF(by_evidence); row++)
            if (strcmp(verdict->evidence.items[i].id, by_evidence[row].evidence) == 0) {
                note_add(&verdict->advice, by_evidence[row].id, "%s", by_evidence[row].text);
                return true;
            }
    return false;
}

static void advise(struct verdict *verdict, const struct facts *facts, bool pinpointing_follows)
{
    /* A rule that knows better has given its own. */
    if (verdict->advice.count || add_by_evidence(verdict))
        return;
    for (const struct advice *advice = cause_text(verdict->cause)->advice; advice->id; advice++) {
        if (pinpointing_follows && pinpointing_replaces(verdict->cause, advice->id))
            continue;
        if (!advice->framework || fits(verdict, facts, advice->framework))
            note_add(&verdict->advice, advice->id, "%s", advice->text);
    }
}

void verdict_advise(struct verdict *verdict, const struct facts *facts)
{
    advise(verdict, facts, false);
}

void add_advice(const struct triage *triage)
{
    advise(triage->verdict, triage->facts, true);
}
