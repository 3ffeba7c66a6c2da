/* The installation does not fit the GPU. */
#include "verdict/analysis/versions.h"
#include "verdict/rules/rules.h"
#include "verdict/tables/tables.h"

#define CUDNN_ARCH_MISMATCH 3007
#define CUBLAS_ARCH_MISMATCH 8

struct pairing {
    const struct generation *generation; /* null if the GPU is not known */
    int oldest, newest;                  /* that the toolkit can be; 0 if it is not known */
    int cudnn;                           /* 0 unless the call is cuDNN's */
};

static struct pairing pairing_of(const struct triage *triage)
{
    struct version toolkit = versions_toolkit(triage->log, triage->call->shape);
    struct version cudnn = library_version(triage, triage->call->shape);
    struct pairing pairing = {.generation = generation_find(gpu_capability(triage))};
    if (toolkit.major > 0) {
        pairing.oldest = toolkit.major * 10 + (toolkit.minor < 0 ? 0 : toolkit.minor < 9 ? toolkit.minor : 9);
        pairing.newest = toolkit.minor < 0 ? pairing.oldest + 9 : pairing.oldest;
    }
    if (triage->library == LIBRARY_CUDNN && cudnn.major > 0 && cudnn.minor >= 0)
        pairing.cudnn = cudnn.major * 100 + cudnn.minor;
    return pairing;
}

static void cite_toolkit(const struct triage *triage, const struct pairing *pairing, int bound,
                         const char *side)
{
    char buffer[32];
    struct text version = TEXT_OVER(buffer);
    text_printf(&version, pairing->oldest == pairing->newest ? "%d.%d" : "%d", pairing->oldest / 10,
                pairing->oldest % 10);
    BECAUSE(triage, "toolkit-version",
            "the GPU is sm_%" PRId64 " (%s), which needs CUDA %d.%d or %s, and this program uses CUDA %s",
            gpu_capability(triage), pairing->generation->name, bound / 10, bound % 10, side, buffer);
}

static void cite_cudnn(const struct triage *triage, const struct pairing *pairing, int bound,
                       const char *side)
{
    triage->verdict->headline = pairing->cudnn < bound ? "this cuDNN is too old for your GPU"
                                                       : "this cuDNN no longer supports your GPU";
    note_add(&triage->verdict->advice, "other-cudnn",
             "install a build of your framework that brings cuDNN %d.%d or %s", bound / 100, bound % 100,
             side);
    BECAUSE(triage, "cudnn-version",
            "the GPU is sm_%" PRId64
            " (%s), which needs cuDNN %d.%d or %s, and this program uses cuDNN %d.%d",
            gpu_capability(triage), pairing->generation->name, bound / 100, bound % 100, side,
            pairing->cudnn / 100, pairing->cudnn % 100);
}

static bool is_before(int value, struct bound first)
{
    return value && value < first.value;
}

static bool is_after(int value, struct bound last)
{
    return last.value && last.provenance.verified && value > last.value;
}

/* A library that cannot run on a GPU says so under many statuses, but does not object to an argument. */
static bool may_be_unfit(const struct triage *triage)
{
    bool arch_mismatch = triage->library == LIBRARY_CUDNN
                             ? triage->status.cudnn_code == CUDNN_ARCH_MISMATCH
                             : triage->call->record.status == CUBLAS_ARCH_MISMATCH;
    return is_math_library(triage->library) && triage->class != CLASS_DESCRIBE &&
           (arch_mismatch || triage->status.meaning == MEANING_FAILED ||
            triage->status.meaning == MEANING_NOT_INITIALIZED);
}

/* Never more than `likely`: a library may still run on a newer GPU by compiling PTX. */
static bool blame_unfit(const struct triage *triage, enum confidence most)
{
    struct pairing pairing = pairing_of(triage);
    const struct generation *generation = pairing.generation;
    if (!generation)
        return false;
    if (pairing.newest && pairing.newest < generation->first_compatible_toolkit) {
        struct bound first = generation->first_toolkit;
        cite_toolkit(triage, &pairing,
                     first.provenance.verified ? first.value : generation->first_compatible_toolkit, "later");
        return conclude(triage, CAUSE_TOOLKIT_TOO_OLD_FOR_GPU, BLAME_CULPRIT, most);
    }
    if (is_before(pairing.cudnn, generation->first_cudnn) && generation->first_cudnn.provenance.verified) {
        cite_cudnn(triage, &pairing, generation->first_cudnn.value, "later");
        return conclude(triage, CAUSE_TOOLKIT_TOO_OLD_FOR_GPU, BLAME_CULPRIT, most);
    }
    /* A library with no code for an old GPU cannot have computed on it. */
    if (library_has_computed(triage))
        return false;
    if (is_after(pairing.oldest, generation->last_toolkit))
        cite_toolkit(triage, &pairing, generation->last_toolkit.value, "earlier");
    else if (is_after(pairing.cudnn, generation->last_cudnn))
        cite_cudnn(triage, &pairing, generation->last_cudnn.value, "earlier");
    else
        return false;
    return conclude(triage, CAUSE_GPU_TOO_OLD_FOR_TOOLKIT, BLAME_CULPRIT, most);
}

bool rule_toolkit_unfit_for_gpu(const struct triage *triage)
{
    return may_be_unfit(triage) && blame_unfit(triage, LIKELY);
}

/* The weaker cases: a refusal, or a toolkit whose code for the GPU's family is believed to run on it. */
bool rule_toolkit_predates_gpu(const struct triage *triage)
{
    struct pairing pairing = pairing_of(triage);
    if (!may_be_unfit(triage))
        return triage->status.meaning == MEANING_NOT_SUPPORTED && is_computation(triage->model) &&
               !library_has_computed(triage) && blame_unfit(triage, POSSIBLE);
    if (!pairing.generation || !is_before(pairing.newest, pairing.generation->first_toolkit) ||
        !pairing.generation->first_toolkit.provenance.verified)
        return false;
    cite_toolkit(triage, &pairing, pairing.generation->first_toolkit.value, "later");
    return conclude(triage, CAUSE_TOOLKIT_TOO_OLD_FOR_GPU, BLAME_CULPRIT, POSSIBLE);
}

void add_installation_leads(const struct triage *triage)
{
    struct pairing pairing = pairing_of(triage);
    const struct generation *generation = pairing.generation;
    int64_t driver = fact_value(triage->facts, FACT_DRIVER_CUDA);
    if (generation && (is_before(pairing.newest, generation->first_toolkit) ||
                       is_before(pairing.cudnn, generation->first_cudnn)))
        BECAUSE(triage, "library-may-predate-gpu",
                "%s seems to be older than this GPU, though that is not verified",
                library_title(triage->library));
    if (driver > 0 && driver / 1000 * 10 + driver % 1000 / 10 < pairing.oldest)
        BECAUSE(
            triage, "driver-behind",
            "the driver is older than this program's CUDA, which NVIDIA allows within one major version, with fewer features");
}

/* A library's own kernels come with the toolkit, and the job's are built for whichever GPUs it chose. */
bool rule_no_kernel_image(const struct triage *triage)
{
    bool says_so = has_code(triage, CODE_NO_KERNEL_IMAGE);
    if (!says_so && !has_code(triage, CODE_INVALID_DEVICE_FUNCTION))
        return false;
    BECAUSE(triage, "no-kernel-image", "CUDA found no code for this GPU in the kernel's binary");
    if (is_math_library(triage->library))
        return blame_unfit(triage, LIKELY) ||
               conclude(triage, CAUSE_NO_KERNEL_IMAGE, BLAME_CULPRIT, POSSIBLE);
    /* This only adds what a rebuild would need. */
    blame_unfit(triage, LIKELY);
    return conclude(triage, CAUSE_NO_KERNEL_IMAGE, BLAME_CULPRIT, says_so ? CONFIRMED : POSSIBLE);
}
