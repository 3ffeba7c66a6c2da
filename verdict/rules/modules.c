/* The driver would not load a module of GPU code. Triton, CuPy and XLA load their kernels that way. */
#include "verdict/rules/rules.h"
#include "verdict/tables/statuses.h"

bool rule_module_refused(const struct triage *triage)
{
    const struct status_sense *sense = status_sense(triage->status);
    /* rule_no_kernel_image has more to say about its own status. */
    if (triage->class != CLASS_LOAD || triage->status.cuda_code == CODE_NO_KERNEL_IMAGE ||
        sense->cause == CAUSE_UNKNOWN)
        return false;
    BECAUSE(triage, "module-refused", "loading the GPU code gave %s: %s", triage->status.name,
            sense->meaning);
    return conclude(triage, sense->cause, BLAME_CULPRIT, sense->confidence);
}
