/* CUDA refused to launch a kernel. Its sizes are set against the GPU's limits. */
#include "record/log/launch_sizes.h"
#include "verdict/analysis/memory.h"
#include "verdict/rules/rules.h"

/* The programming guide gives these for every GPU from sm_30 on. */
#define MAX_BLOCK_THREADS 1024
#define USUAL_SHARED_BYTES (48 << 10)
static const uint32_t max_grid[3] = {INT32_MAX, 65535, 65535};
static const uint32_t max_block[3] = {1024, 1024, 64};

/* True if it cited an axis that is empty or too long. */
static bool cite_bad_axis(const struct triage *triage, const char *what, const uint32_t sizes[3],
                          const uint32_t limits[3])
{
    for (int axis = 0; axis < 3; axis++) {
        if (sizes[axis] >= 1 && sizes[axis] <= limits[axis])
            continue;
        const char *id = sizes[axis] ? "launch-too-large" : "launch-empty";
        BECAUSE(triage, id, "the %s is %ux%ux%u, but its %c must be from 1 to %u", what, sizes[0], sizes[1],
                sizes[2], "xyz"[axis], limits[axis]);
        return true;
    }
    return false;
}

/* For a block whose axes are within their limits. */
static uint32_t count_threads(const struct launch_sizes *sizes)
{
    return sizes->block[0] * sizes->block[1] * sizes->block[2];
}

static bool cite_too_many_threads(const struct triage *triage, const struct launch_sizes *sizes)
{
    if (count_threads(sizes) <= MAX_BLOCK_THREADS)
        return false;
    BECAUSE(triage, "launch-too-large", "the block is %ux%ux%u, which is %u threads, and the most is %d",
            sizes->block[0], sizes->block[1], sizes->block[2], count_threads(sizes), MAX_BLOCK_THREADS);
    return true;
}

static bool cite_too_much_shared(const struct triage *triage, int64_t wanted)
{
    int64_t limit = fact_value(triage->facts, FACT_GPU_SHARED_LIMIT);
    if (limit <= 0 || wanted <= limit)
        return false;
    BECAUSE(triage, "shared-memory-limit",
            "each block asks for %s of shared memory (%" PRId64 " bytes), and this GPU gives at most %s",
            size_text(wanted).string, wanted, size_text(limit).string);
    return true;
}

static bool is_refused_launch(const struct triage *triage)
{
    if (triage->model->kind != CALL_LAUNCH)
        return false;
    return triage->status.meaning == MEANING_BAD_VALUE ||
           triage->status.cuda_code == CODE_LAUNCH_OUT_OF_RESOURCES;
}

/* The grid, the block or the shared memory is past what any kernel may have on this GPU. */
bool rule_launch_past_limits(const struct triage *triage)
{
    struct launch_sizes sizes;
    if (!is_refused_launch(triage) || !launch_sizes_read(triage->call->entries, &sizes))
        return false;
    bool is_past_limit = cite_bad_axis(triage, "grid", sizes.grid, max_grid) ||
                         cite_bad_axis(triage, "block", sizes.block, max_block) ||
                         cite_too_many_threads(triage, &sizes) ||
                         cite_too_much_shared(triage, clamp_to_int64(sizes.shared_bytes));
    if (!is_past_limit)
        return false;
    /* A program that reads the GPU's properties from a runtime of another major gets absurd sizes. */
    if (triage->status.cuda_code == CODE_INVALID_VALUE)
        add_installation_leads(triage);
    return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, CONFIRMED);
}

/* Says which of the kernel's own limits the launch may have passed. Those are not recorded. */
static enum confidence cite_kernel_limits(const struct triage *triage, const struct launch_sizes *sizes)
{
    int64_t shared = clamp_to_int64(sizes->shared_bytes);
    if (triage->status.cuda_code == CODE_LAUNCH_OUT_OF_RESOURCES) {
        BECAUSE(
            triage, "launch-resources",
            "a block of %u threads needs more registers than the GPU has for one, or the kernel was given "
            "the wrong arguments",
            count_threads(sizes));
        return LIKELY;
    }
    if (shared > USUAL_SHARED_BYTES) {
        BECAUSE(
            triage, "shared-memory-opt-in",
            "each block asks for %s of shared memory, and a kernel gets more than %s only if its own limit "
            "was raised on this GPU",
            size_text(shared).string, size_text(USUAL_SHARED_BYTES).string);
        return LIKELY;
    }
    BECAUSE(triage, "launch-refused",
            "the grid of %ux%ux%u, the block of %ux%ux%u and %" PRId64
            " bytes of shared memory are within the GPU's limits, but this kernel may have lower ones",
            sizes->grid[0], sizes->grid[1], sizes->grid[2], sizes->block[0], sizes->block[1], sizes->block[2],
            shared);
    return POSSIBLE;
}

/* A refused launch that breaks none of the GPU's limits, or whose sizes the log lacks. */
bool rule_refused_launch(const struct triage *triage)
{
    if (!is_refused_launch(triage))
        return false;
    struct launch_sizes sizes;
    enum confidence confidence = triage->status.cuda_code == CODE_INVALID_VALUE ? POSSIBLE : LIKELY;
    if (launch_sizes_read(triage->call->entries, &sizes))
        confidence = cite_kernel_limits(triage, &sizes);
    else
        BECAUSE(triage, "launch-refused",
                "CUDA refused the launch: its grid, its block or its shared memory is empty or too large for "
                "this kernel");
    return conclude(triage, CAUSE_BAD_ARGUMENT, BLAME_CULPRIT, confidence);
}
