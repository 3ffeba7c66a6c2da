/* The installation does not fit the GPU. */
#include "verdict/analysis/support.h"
#include "verdict/analysis/versions.h"
#include "verdict/rules/rules.h"
#include "verdict/tables/statuses.h"
#include "verdict/tables/tables.h"

static struct version from_thousands(int64_t number)
{
    if (number <= 0 || number > INT32_MAX)
        return version_parse("");
    return (struct version){(int)(number / 1000), (int)(number % 1000 / 10), -1};
}

/* As far as it bears on the failed call: cuDNN's version counts only for cuDNN's calls. */
static struct installation installation_of(const struct triage *triage)
{
    const char *driver = versions_driver_release(triage->incident);
    struct installation installation = {
        .capability = gpu_capability(triage),
        .toolkit = versions_toolkit(triage->log, triage->call->shape),
        .driver = version_parse(driver ? driver : ""),
        .driver_cuda = from_thousands(fact_value(triage->facts, FACT_DRIVER_CUDA)),
    };
    if (triage->library == LIBRARY_CUDNN)
        installation.cudnn = library_version(triage, triage->call->shape);
    return installation;
}

static struct support support_in(const struct triage *triage, enum pairing pairing)
{
    struct installation installation = installation_of(triage);
    return support_of(&installation, pairing);
}

bool cite_old_driver(const struct triage *triage)
{
    struct support driver = support_in(triage, DRIVER_WITH_TOOLKIT);
    if (driver.fit == FIT_TOO_OLD)
        BECAUSE(triage, driver.id, "%s", driver.text);
    return driver.fit == FIT_TOO_OLD;
}

bool blame_support(struct verdict *verdict, const struct support *support, enum confidence confidence)
{
    bool is_too_new = support->fit == FIT_TOO_NEW;
    note_add(&verdict->evidence, support->id, "%s", support->text);
    verdict->role = BLAME_CULPRIT;
    verdict->confidence = confidence;
    if (support->pairing == DRIVER_WITH_TOOLKIT)
        verdict->cause = CAUSE_DRIVER_TOO_OLD;
    else if (is_too_new)
        verdict->cause = CAUSE_GPU_TOO_OLD_FOR_TOOLKIT;
    else
        verdict->cause = CAUSE_TOOLKIT_TOO_OLD_FOR_GPU;
    if (support->pairing == CUDNN_WITH_GPU) {
        verdict->headline =
            is_too_new ? "this cuDNN no longer supports your GPU" : "this cuDNN is too old for your GPU";
        note_add(&verdict->advice, "other-cudnn", "install a build of your framework that brings cuDNN %s",
                 support->needed);
    }
    return true;
}

/* A library that cannot run on a GPU says so under many statuses, but does not object to an argument. */
static bool may_be_unfit(const struct triage *triage)
{
    if (!is_math_library(triage->library) || triage->class == CLASS_DESCRIBE)
        return false;
    return status_sense(triage->status)->cause == CAUSE_TOOLKIT_TOO_OLD_FOR_GPU ||
           triage->status.meaning == MEANING_FAILED || triage->status.meaning == MEANING_NOT_INITIALIZED;
}

static bool blame_fit(const struct triage *triage, enum fit fit, enum confidence confidence)
{
    for (enum pairing pairing = TOOLKIT_WITH_GPU; pairing <= CUDNN_WITH_GPU; pairing++) {
        struct support support = support_in(triage, pairing);
        if (support.fit == fit && support.is_verified)
            return blame_support(triage->verdict, &support, confidence);
    }
    return false;
}

static bool blame_unfit(const struct triage *triage, enum confidence confidence)
{
    if (blame_fit(triage, FIT_TOO_OLD, confidence))
        return true;
    /* A library with no code for an old GPU cannot have computed on it. */
    return !library_has_computed(triage) && blame_fit(triage, FIT_TOO_NEW, confidence);
}

/* A sound call fails in a library from before the GPU's time, or in one that has dropped the GPU. This is
 * never more than likely: a library may still run on a newer GPU by compiling PTX. */
bool rule_toolkit_unfit_for_gpu(const struct triage *triage)
{
    return may_be_unfit(triage) && blame_unfit(triage, LIKELY);
}

/* The weaker cases of that: the toolkit has code for the GPU's family, or the library only refused the call.
 */
bool rule_toolkit_predates_gpu(const struct triage *triage)
{
    if (may_be_unfit(triage))
        return blame_fit(triage, FIT_BY_FAMILY, POSSIBLE);
    bool refused_its_first_work = triage->status.meaning == MEANING_NOT_SUPPORTED &&
                                  is_computation(triage->model) && !library_has_computed(triage);
    return refused_its_first_work && blame_unfit(triage, POSSIBLE);
}

static bool predates_gpu(const struct triage *triage, enum pairing pairing)
{
    enum fit fit = support_in(triage, pairing).fit;
    return fit == FIT_TOO_OLD || fit == FIT_BY_FAMILY;
}

void add_installation_leads(const struct triage *triage)
{
    if (predates_gpu(triage, TOOLKIT_WITH_GPU) || predates_gpu(triage, CUDNN_WITH_GPU))
        BECAUSE(triage, "library-may-predate-gpu",
                "%s seems to be older than this GPU, though that is not verified",
                library_title(triage->library));
    struct installation installation = installation_of(triage);
    if (installation.driver_cuda.major > 0 &&
        version_compare(installation.driver_cuda, installation.toolkit) < 0)
        BECAUSE(
            triage, "driver-behind",
            "the driver is older than this program's CUDA, which NVIDIA allows within one major version, with fewer features");
}

/* A kernel has no code for this GPU. A library's own kernels come with the toolkit, and the job's are built
 * for whichever GPUs it chose. */
bool rule_no_kernel_image(const struct triage *triage)
{
    int code = has_code(triage, CODE_NO_KERNEL_IMAGE) ? CODE_NO_KERNEL_IMAGE : CODE_INVALID_DEVICE_FUNCTION;
    if (!has_code(triage, code))
        return false;
    BECAUSE(triage, "no-kernel-image", "CUDA found no code for this GPU in the kernel's binary");
    bool is_unfit = blame_unfit(triage, LIKELY);
    if (is_math_library(triage->library) && is_unfit)
        return true;
    if (is_math_library(triage->library))
        return conclude(triage, CAUSE_NO_KERNEL_IMAGE, BLAME_CULPRIT, POSSIBLE);
    /* For the job's own kernel, the toolkit's age only adds what a rebuild would need. */
    const struct status_sense *sense = status_sense(status_of_driver(code));
    return conclude(triage, sense->cause, BLAME_CULPRIT, sense->confidence);
}

static bool is_pool_call(const struct triage *triage)
{
    const struct function *function = triage->call->shape->function;
    return function && function->class == CLASS_ALLOCATE && function->variant == MEMORY_POOL;
}

/* CUDA itself says that the GPU or the driver cannot do what was asked. Inside a library that is routine: it
 * tries a feature, and does without. */
bool rule_feature_unsupported(const struct triage *triage)
{
    const struct status_sense *sense = status_sense(triage->status);
    if (sense->cause != CAUSE_FEATURE_UNSUPPORTED)
        return false;
    if (is_pool_call(triage)) {
        BECAUSE(triage, "no-memory-pools",
                "%s takes its memory from a pool, and this GPU or its driver has no memory pools",
                triage->call->shape->api);
    } else {
        BECAUSE(triage, "feature-status", "%s gave %s: %s", triage->call->shape->api, triage->status.name,
                sense->meaning);
    }
    return conclude(triage, sense->cause, BLAME_CULPRIT, sense->confidence);
}
