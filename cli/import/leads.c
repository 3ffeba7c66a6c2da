#include "cli/import/leads.h"

#include <inttypes.h>

#include "record/call/spec.h"
#include "record/call/validate.h"
#include "verdict/tables/tables.h"

#define GRID_LIMIT 65535

static const struct by_code {
    int first, last;
    enum cause cause;
    enum confidence confidence;
    const char *meaning;
} cuda_codes[] =
    {
#define ONE(code) CODE_##code, CODE_##code
        /* clang-format off */
    {ONE(INVALID_VALUE), CAUSE_BAD_ARGUMENT, POSSIBLE, "can be a bad size or pointer in the call"},
    {ONE(INVALID_VALUE), CAUSE_WRONG_DEVICE, POSSIBLE, "can be a copy that uses another GPU's memory"},
    {ONE(OUT_OF_MEMORY), CAUSE_OUT_OF_MEMORY, LIKELY, "means that an allocation did not fit"},
    {ONE(OUT_OF_MEMORY), CAUSE_HELD_BY_OTHER_PROCESS, POSSIBLE, "also comes when other programs hold the memory"},
    {ONE(NOT_INITIALIZED), CAUSE_USED_AFTER_FORK, POSSIBLE, "is what a forked process gets once its parent has started CUDA"},
    {ONE(INVALID_CONFIGURATION), CAUSE_SIZE_LIMIT, POSSIBLE, "means that a kernel's grid was too large, or empty"},
    {ONE(INVALID_PITCH), CAUSE_BAD_ARGUMENT, LIKELY, "means that a copy's pitch is wrong"},
    {ONE(INVALID_DEVICE_POINTER), CAUSE_HOST_POINTER, POSSIBLE, "means that a pointer is not to the GPU's memory"},
    {ONE(INVALID_DIRECTION), CAUSE_BAD_ARGUMENT, LIKELY, "means that a copy's direction is wrong"},
    {ONE(STUB_LIBRARY), CAUSE_STUB_DRIVER, LIKELY, "means that the toolkit's dummy driver was loaded"},
    {ONE(INSUFFICIENT_DRIVER), CAUSE_DRIVER_TOO_OLD, LIKELY, "means that the driver is older than this CUDA needs"},
    {ONE(INSUFFICIENT_DRIVER), CAUSE_NO_DRIVER, POSSIBLE, "also comes when there is no driver at all"},
    {ONE(NEEDS_NEWER_DRIVER), CAUSE_DRIVER_TOO_OLD, LIKELY, "means that the call needs a newer driver"},
    {ONE(UNSUPPORTED_PTX), CAUSE_DRIVER_TOO_OLD, LIKELY, "means that the driver is older than the program's compiler"},
    {ONE(DEVICES_UNAVAILABLE), CAUSE_DEVICE_BUSY, LIKELY, "means that the GPU is busy or unavailable"},
    {ONE(INVALID_DEVICE_FUNCTION), CAUSE_NO_KERNEL_IMAGE, POSSIBLE, "often means that a kernel was built for another GPU"},
    {CODE_NO_DEVICE, CODE_INVALID_DEVICE, CAUSE_NO_DEVICE, LIKELY, "means that the GPU that was asked for is not visible"},
    {ONE(NO_KERNEL_IMAGE), CAUSE_NO_KERNEL_IMAGE, LIKELY, "means that the program has no code for this GPU"},
    {ONE(ECC_UNCORRECTABLE), CAUSE_HARDWARE_FAULT, LIKELY, "is an error in the GPU's memory"},
    {ONE(NVLINK_UNCORRECTABLE), CAUSE_HARDWARE_FAULT, LIKELY, "is an error on a link between GPUs"},
    {ONE(CONTAINED), CAUSE_PEER_FAULT, LIKELY, "means that an access to another GPU's memory failed"},
    {ONE(INVALID_HANDLE), CAUSE_BAD_HANDLE, POSSIBLE, "means that a stream or an event is dead, or another GPU's"},
    {ONE(ILLEGAL_ADDRESS), CAUSE_EARLIER_MEMORY_FAULT, LIKELY, "means that earlier GPU work used a bad address; it is not a shortage of memory"},
    {CODE_MISALIGNED_ADDRESS, CODE_INVALID_ADDRESS_SPACE, CAUSE_EARLIER_MEMORY_FAULT, LIKELY, "means that earlier GPU work used a bad address; it is not a shortage of memory"},
    {ONE(MISALIGNED_ADDRESS), CAUSE_MISALIGNED, POSSIBLE, "can come from an operand that is a slice of a larger buffer"},
    {ONE(LAUNCH_TIMEOUT), CAUSE_WATCHDOG_TIMEOUT, LIKELY, "means that a kernel ran past the display's time limit"},
    {ONE(ASSERT), CAUSE_EARLIER_ASSERT, LIKELY, "means that a check failed in a kernel, most often over an index"},
    {CODE_HARDWARE_STACK_ERROR, CODE_ILLEGAL_INSTRUCTION, CAUSE_EARLIER_KERNEL_FAULT, LIKELY, "means that an earlier kernel crashed"},
    {ONE(INVALID_PC), CAUSE_EARLIER_KERNEL_FAULT, LIKELY, "means that an earlier kernel crashed"},
    {ONE(LAUNCH_FAILED), CAUSE_EARLIER_KERNEL_FAULT, POSSIBLE, "means that an earlier kernel stopped; the call that reports it is seldom to blame"},
    {ONE(LAUNCH_FAILED), CAUSE_EARLIER_MEMORY_FAULT, POSSIBLE, "is often a kernel's bad address; it is not a shortage of memory"},
    {ONE(SYSTEM_NOT_READY), CAUSE_FABRIC_NOT_READY, LIKELY, "means that a service that the driver needs is not running"},
    {CODE_DRIVER_MISMATCH, CODE_COMPAT_NOT_SUPPORTED, CAUSE_DRIVER_MISMATCH, LIKELY, "means that the driver's library and its kernel module differ"},
    {CODE_CAPTURE_FIRST, CODE_CAPTURE_LAST, CAUSE_CAPTURE_VIOLATION, LIKELY, "comes only while a CUDA graph is being recorded"},
    {ONE(UNKNOWN), CAUSE_HARDWARE_FAULT, POSSIBLE, "can be a GPU that was lost, as after a suspend; look for Xid lines in dmesg"},
}, cudnn_codes[] = {
    {1002, 1002, CAUSE_MIXED_LIBRARIES, LIKELY, "means that cuDNN's parts are from different releases"},
    {1008, 1008, CAUSE_MISSING_SUBLIBRARY, LIKELY, "means that cuDNN could not load one of its parts"},
    {2002, 2002, CAUSE_NULL_POINTER, LIKELY, "means that a pointer was null"},
    {2003, 2003, CAUSE_MISALIGNED, LIKELY, "means that a pointer is not aligned"},
    {2008, 2008, CAUSE_CONV_SHAPE_MISMATCH, LIKELY, "means that the tensors do not fit together"},
    {3003, 3003, CAUSE_TYPE_UNSUPPORTED, LIKELY, "means that cuDNN refused the types"},
    {3004, 3004, CAUSE_LAYOUT_UNSUPPORTED, LIKELY, "means that cuDNN refused the layout"},
    {3005, 3005, CAUSE_DRIVER_TOO_OLD, LIKELY, "means that the driver is too old for this call"},
    {3007, 3007, CAUSE_TOOLKIT_TOO_OLD_FOR_GPU, POSSIBLE, "means that this cuDNN and this GPU do not go together"},
    {3008, 3009, CAUSE_MISSING_SUBLIBRARY, LIKELY, "means that a library that cuDNN needs is missing"},
    {4006, 4006, CAUSE_WATCHDOG_TIMEOUT, POSSIBLE, "has been reported after a display's watchdog stopped the GPU"},
      /* clang-format on */
};

/* How a library's call failed, as far as that narrows the causes. */
enum symptom_of_call {
    AT_START = 1,
    FAILED = 2,
    BAD_VALUE = 4,
    REFUSED = 8,
    ONLY_CUBLAS = 16,
    ONLY_CUDNN = 32
};

/* What public reports with the same symptom turned out to be. They are offered only if nothing is likely. */
static const struct {
    unsigned symptoms;
    enum cause cause;
    const char *why;
} usual_causes[] = {
    /* clang-format off */
    {AT_START | FAILED, CAUSE_HELD_BY_OTHER_PROCESS, "the library needs GPU memory of its own, and another program, such as an old notebook, may hold it"},
    {AT_START | FAILED, CAUSE_HELD_BY_THIS_PROCESS, "the library needs GPU memory of its own, and the framework's pool may have taken it all"},
    {FAILED, CAUSE_TOOLKIT_TOO_OLD_FOR_GPU, "a CUDA or cuDNN from before the GPU's time fails in this way"},
    {AT_START | FAILED, CAUSE_EARLIER_ASSERT, "after a kernel's check fails, as on a bad index, later library calls fail too"},
    {FAILED | ONLY_CUBLAS, CAUSE_HOST_POINTER, "a tensor that was left on the CPU can fail in this way"},
    {FAILED | ONLY_CUDNN, CAUSE_LIBRARY_FAILURE, "some cuDNN releases fail on sound calls; only a replay could show that"},
    {AT_START, CAUSE_DRIVER_TOO_OLD, "a library cannot start on a driver that is too old for it"},
    {BAD_VALUE | ONLY_CUDNN, CAUSE_CONV_SHAPE_MISMATCH, "cuDNN refuses a layer whose channels or filter do not fit its input"},
    {BAD_VALUE | ONLY_CUDNN, CAUSE_WORKSPACE_TOO_SMALL, "cuDNN refuses a workspace that is too small for the algorithm"},
    {BAD_VALUE, CAUSE_BAD_ARGUMENT, "a size, a leading dimension or a stride may be illegal"},
    {AT_START | BAD_VALUE, CAUSE_MIXED_LIBRARIES, "libraries from two CUDA installations in one process fail in this way, on sound calls too"},
    {REFUSED, CAUSE_TYPE_UNSUPPORTED, "the GPU or the library may lack these types"},
    {REFUSED, CAUSE_LAYOUT_UNSUPPORTED, "an operand may be laid out in a way that the library does not take"},
    {REFUSED | ONLY_CUBLAS, CAUSE_MISALIGNED, "8-bit and 16-bit kernels need sizes and addresses that are multiples of 4 to 16"},
    {REFUSED | ONLY_CUDNN, CAUSE_SIZE_LIMIT, "cuDNN refuses tensors of 2^31 elements or more"},
    {REFUSED | ONLY_CUDNN, CAUSE_ALGORITHM_UNSUPPORTED, "the chosen algorithm may not do this convolution"},
    /* clang-format on */
};

static unsigned symptom_of(const struct failure *failure)
{
    enum meaning meaning = failure->status.name ? failure->status.meaning : MEANING_FAILED;
    if ((failure->library != LIBRARY_CUBLAS && failure->library != LIBRARY_CUDNN) ||
        failure->standing == STANDING_NOT_CALLED)
        return 0;
    if (strstr(failure->api.text, "Create") || meaning == MEANING_NOT_INITIALIZED ||
        meaning == MEANING_NO_MEMORY)
        return AT_START;
    return meaning == MEANING_BAD_VALUE ? BAD_VALUE : meaning == MEANING_NOT_SUPPORTED ? REFUSED : FAILED;
}

static void lead_by_code(struct reading *reading, const struct failure *failure, const struct by_code *rows,
                         size_t count, int code)
{
    for (const struct by_code *row = rows; failure->status.name && row < rows + count; row++)
        if (code >= row->first && code <= row->last)
            reading_lead(reading, row->cause, row->confidence, "%s %s", failure->status.name, row->meaning);
}

static void lead_by_type(struct reading *reading, const struct failure *failure, int64_t type)
{
    int needed = type_is_fp8(type)   ? 89
                 : type == TYPE_BF16 ? 80
                 : type == TYPE_I8   ? 61
                 : type == TYPE_F16  ? 53
                                     : 0;
    if (symptom_of(failure) == REFUSED && reading->capability && reading->capability < needed)
        reading_lead(reading, CAUSE_TYPE_UNSUPPORTED, type == TYPE_F16 ? POSSIBLE : LIKELY,
                     "%s arithmetic needs a GPU of sm_%d or later, and this one is sm_%" PRId64,
                     type_name(type), needed, reading->capability);
}

static void lead_by_rules(struct reading *reading, const struct failure *failure, const struct call *call)
{
    static const enum cause causes[] = {[VIOLATION_ARGUMENT] = CAUSE_BAD_ARGUMENT,
                                        [VIOLATION_CONV_SHAPE] = CAUSE_CONV_SHAPE_MISMATCH,
                                        [VIOLATION_TYPES] = CAUSE_TYPE_UNSUPPORTED,
                                        [VIOLATION_ALIGNMENT] = CAUSE_MISALIGNED};
    struct violation violation;
    if (call_validate(call, &violation))
        return;
    /* What we assumed proves nothing. */
    bool is_about_channels = strcmp(violation.rule, "input-channels") == 0;
    if (!(failure->assumed & ASSUMED_GEOMETRY) || is_about_channels)
        reading_lead(reading, causes[violation.kind], failure->assumed & ASSUMED_LAYOUT ? POSSIBLE : LIKELY,
                     "%s", violation.text);
}

static void lead_by_sizes(struct reading *reading, const struct failure *failure, const struct call *call)
{
    bool is_refused = symptom_of(failure) == REFUSED;
    if (call->kind == CALL_GEMM && call->gemm.batch > GRID_LIMIT && (is_refused || !failure->status.name))
        reading_lead(reading, CAUSE_BATCH_LIMIT, is_refused ? LIKELY : POSSIBLE,
                     "some cuBLAS releases are reported to refuse batches as large as %" PRId64,
                     call->gemm.batch);
    for (enum operand operand = OPERAND_A; operand <= OPERAND_C; operand++) {
        int64_t elements = call->kind == CALL_CONV ? tensor_elements(conv_tensor(&call->conv, operand))
                                                   : gemm_span(&call->gemm, operand);
        if (elements > INT32_MAX)
            reading_lead(reading, CAUSE_SIZE_LIMIT, is_refused && call->kind == CALL_CONV ? LIKELY : POSSIBLE,
                         "%s has %" PRId64 " elements, more than a 32-bit index can count",
                         call_operand_name(call, operand), elements);
    }
}

/* A trigger that the plainest call sets off too says nothing about this call. */
static bool is_specific(const struct defect *defect, enum call_kind kind)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct call plain;
    return spec_parse(kind == CALL_CONV ? "conv x=8x8x8x8 w=8x8x3x3" : "gemm m=8 n=8 k=8", &plain, &error) &&
           !defect->is_triggered_by(&plain);
}

/* A toolkit's number is never above that of its cuBLAS, and cuDNN 7 was never built for CUDA 11. */
static bool toolkit_rules_out(const struct reading *reading, const struct defect *defect)
{
    struct version toolkit = {reading->versions[PART_TOOLKIT].major, reading->versions[PART_TOOLKIT].minor,
                              -1};
    if (reading->bases[PART_TOOLKIT] <= BASIS_SYSTEM)
        return false;
    if (defect->library == LIBRARY_CUDNN)
        return defect->before.major < 8 && toolkit.major >= 11;
    return version_compare(toolkit, toolkit_of_cublas(defect->from)) < 0 ||
           version_compare(toolkit, defect->before) > 0;
}

/* A defect needs a version that fits, or else a specific trigger and nothing against it. Likely needs both.
 */
static void lead_by_defects(struct reading *reading, const struct failure *failure, const struct call *call)
{
    enum library_kind library = strstr(failure->api.text, "cublasLt") ? LIBRARY_CUBLASLT : failure->library;
    struct version version = reading->versions[library == LIBRARY_CUDNN ? PART_CUDNN : PART_CUBLAS];
    unsigned symptom = symptom_of(failure) & (BAD_VALUE | REFUSED) ? SYMPTOM_REFUSAL : SYMPTOM_FAILURE;
    /* A library that did not start never looked at the sizes. */
    bool was_run = call && symptom_of(failure) != AT_START;
    for (const struct defect *defect = defects; defect < defects + defect_count; defect++) {
        if (!(defect->symptoms & symptom) ||
            (defect->is_triggered_by && !(was_run && defect->is_triggered_by(call))))
            continue;
        bool is_telling = defect->is_triggered_by && is_specific(defect, call->kind);
        bool is_in = version.major > 0 ? defect_is_in(defect, library, version, reading->capability)
                                       : is_telling && !toolkit_rules_out(reading, defect) &&
                                             defect_is_in(defect, library, defect->from, reading->capability);
        if (is_in)
            reading_lead(reading, CAUSE_KNOWN_LIBRARY_DEFECT,
                         is_telling && version.major > 0 && defect->provenance.verified ? LIKELY : POSSIBLE,
                         "in %s from %s to before %s, %s (%s)", library_title(defect->library),
                         version_text(defect->from).text, version_text(defect->before).text, defect->text,
                         defect->provenance.source);
    }
}

static void lead_by_failure(struct reading *reading, const struct failure *failure)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct call call;
    bool has_sizes = failure->spec[0] && spec_parse(failure->spec, &call, &error);
    lead_by_code(reading, failure, cuda_codes, COUNT_OF(cuda_codes), failure->status.cuda_code);
    lead_by_code(reading, failure, cudnn_codes, COUNT_OF(cudnn_codes), failure->status.cudnn_code);
    if (has_sizes) {
        lead_by_rules(reading, failure, &call);
        lead_by_sizes(reading, failure, &call);
    }
    lead_by_type(reading, failure,
                 !has_sizes               ? failure->type
                 : call.kind == CALL_GEMM ? call.gemm.a.type
                                          : call.conv.x.type);
    if (symptom_of(failure))
        lead_by_defects(reading, failure, has_sizes ? &call : NULL);
    if (strcmp(failure->api.text, "cuInit") == 0 &&
        (!failure->status.name || failure->status.cuda_code == CODE_UNKNOWN))
        reading_lead(reading, CAUSE_STUB_DRIVER, POSSIBLE,
                     "cuInit fails with no clear status when an old toolkit's dummy driver is loaded");
}

/* The compiler's version may not be the one that the framework uses. */
static enum confidence confidence_in(const struct reading *reading, enum part part,
                                     struct provenance provenance)
{
    return provenance.verified && reading->bases[part] > BASIS_SYSTEM ? LIKELY : POSSIBLE;
}

static void lead_by_gpu(struct reading *reading, const struct generation *generation)
{
    struct version toolkit = reading->versions[PART_TOOLKIT], cudnn = reading->versions[PART_CUDNN];
    int newest = toolkit.major * 10 + (toolkit.minor >= 0 && toolkit.minor < 9 ? toolkit.minor : 9);
    int first = generation->first_toolkit.value, last = generation->last_toolkit.value;
    const char *const says = "the GPU is sm_%" PRId64 " (%s), which needs %s %d.%d or %s, and this is %s %s";
    /* Code for a GPU runs on the later ones of its family, so the family's first release decides. */
    const struct generation *family = generation_find(reading->capability / 10 * 10) ?: generation;
    struct provenance provenance = {.verified = family->first_toolkit.provenance.verified};
    if (toolkit.major > 0 && newest < generation->first_compatible_toolkit)
        reading_lead(reading, CAUSE_TOOLKIT_TOO_OLD_FOR_GPU, confidence_in(reading, PART_TOOLKIT, provenance),
                     says, reading->capability, generation->name, "CUDA", first / 10, first % 10, "later",
                     "CUDA", version_text(toolkit).text);
    if (last && toolkit.major > last / 10)
        reading_lead(reading, CAUSE_GPU_TOO_OLD_FOR_TOOLKIT,
                     confidence_in(reading, PART_TOOLKIT, generation->last_toolkit.provenance), says,
                     reading->capability, generation->name, "CUDA", last / 10, last % 10, "earlier", "CUDA",
                     version_text(toolkit).text);
    first = generation->first_cudnn.value, last = generation->last_cudnn.value;
    int release = cudnn.major * 100 + cudnn.minor;
    if (cudnn.major > 0 && cudnn.minor >= 0 && (release < first || (last && release > last))) {
        const struct bound *bound = release < first ? &generation->first_cudnn : &generation->last_cudnn;
        reading_lead(reading, release < first ? CAUSE_TOOLKIT_TOO_OLD_FOR_GPU : CAUSE_GPU_TOO_OLD_FOR_TOOLKIT,
                     confidence_in(reading, PART_CUDNN, bound->provenance), says, reading->capability,
                     generation->name, "cuDNN", bound->value / 100, bound->value % 100,
                     release < first ? "later" : "earlier", "cuDNN", version_text(cudnn).text);
    }
}

/* From CUDA 11 a runtime may be newer than the driver within one major. */
static void lead_by_driver(struct reading *reading)
{
    struct version toolkit = reading->versions[PART_TOOLKIT], most = reading->versions[PART_DRIVER_CUDA],
                   driver = reading->versions[PART_DRIVER];
    const struct release *release = release_find(toolkit);
    if (!release)
        return;
    enum confidence confidence = confidence_in(reading, PART_TOOLKIT, release->provenance);
    if (most.major > 0 &&
        (toolkit.major < 11 ? version_compare(most, toolkit) < 0 : most.major < toolkit.major))
        reading_lead(reading, CAUSE_DRIVER_TOO_OLD, confidence,
                     "the driver supports CUDA up to %s, and this is CUDA %s", version_text(most).text,
                     version_text(toolkit).text);
    else if (most.major <= 0 && driver.major > 0 && driver.major < version_parse(release->least_driver).major)
        reading_lead(reading, CAUSE_DRIVER_TOO_OLD, confidence,
                     "CUDA %s needs driver %s or later, and this is a %d", version_text(toolkit).text,
                     release->least_driver, driver.major);
}

static bool versions_rule_out(const struct reading *reading, enum cause cause)
{
    bool has_toolkit =
        reading->bases[PART_TOOLKIT] > BASIS_SYSTEM && reading->versions[PART_TOOLKIT].minor >= 0;
    return has_toolkit && ((cause == CAUSE_TOOLKIT_TOO_OLD_FOR_GPU && reading->capability) ||
                           (cause == CAUSE_DRIVER_TOO_OLD &&
                            (reading->bases[PART_DRIVER] || reading->bases[PART_DRIVER_CUDA])));
}

static void offer_usual_causes(struct reading *reading, const struct failure *failure)
{
    unsigned excluded = failure->library == LIBRARY_CUBLAS ? ONLY_CUDNN : ONLY_CUBLAS;
    for (size_t i = 0; i < COUNT_OF(usual_causes); i++)
        if (usual_causes[i].symptoms & symptom_of(failure) && !(usual_causes[i].symptoms & excluded) &&
            !versions_rule_out(reading, usual_causes[i].cause))
            reading_lead(reading, usual_causes[i].cause, POSSIBLE, "%s", usual_causes[i].why);
}

/* Returns how many are likely. */
static size_t put_likely_first(struct reading *reading)
{
    size_t likely = 0;
    for (size_t i = 0; i < reading->lead_count; i++) {
        struct lead lead = reading->leads[i];
        if (lead.confidence != LIKELY)
            continue;
        memmove(reading->leads + likely + 1, reading->leads + likely, (i - likely) * sizeof lead);
        reading->leads[likely++] = lead;
    }
    return likely;
}

/* An allocation that was refused and tried again is routine, until a library then finds no room to start. */
static bool lead_by_shortage(struct reading *reading, const struct failure *failure)
{
    const struct failure *earlier = reading->failures;
    while (earlier < failure &&
           !(earlier->standing == STANDING_RETRIED && earlier->status.cuda_code == CODE_OUT_OF_MEMORY))
        earlier++;
    if (earlier == failure || symptom_of(failure) != AT_START)
        return false;
    const char *const says = "memory was refused before the library failed to start, and %s";
    reading_lead(reading, CAUSE_HELD_BY_OTHER_PROCESS, POSSIBLE, says,
                 "another program, such as an old notebook, may hold it");
    reading_lead(reading, CAUSE_HELD_BY_THIS_PROCESS, POSSIBLE, says,
                 "the framework's pool may have taken all that was left");
    return true;
}

/* What the framework got past is never likely. Beside a real failure, only its sizes can add anything. */
static void lead_by_warnings(struct reading *reading, const struct failure *end)
{
    for (const struct failure *failure = reading->failures; failure < end; failure++) {
        if (failure->standing == STANDING_RETRIED && (reading->has_only_warnings || failure->spec[0]))
            lead_by_failure(reading, failure);
        if (reading->has_only_warnings)
            offer_usual_causes(reading, failure);
    }
    for (size_t i = 0; i < reading->lead_count; i++)
        reading->leads[i].confidence = POSSIBLE;
}

static void lead_by_message(struct reading *reading, const struct message *message)
{
    char buffer[NOTE_SIZE];
    struct text why = TEXT_OVER(buffer);
    message_explain(message, &why);
    reading_lead(reading, message_cause(message->kind), message_confidence(message->kind), "%s", buffer);
}

void leads_find(struct reading *reading)
{
    for (size_t i = 0; i < reading->message_count; i++)
        lead_by_message(reading, &reading->messages[i]);
    const struct failure *end = reading->failures + reading->failure_count - reading->layer_count;
    reading->has_only_warnings = end > reading->failures && !reading->lead_count;
    const struct generation *generation = generation_find(reading->capability);
    if (generation)
        lead_by_gpu(reading, generation);
    lead_by_driver(reading);
    const struct failure *first = NULL; /* later failures of a library tend to follow from this one */
    for (const struct failure *failure = reading->failures; failure < end; failure++) {
        if (failure->standing == STANDING_RETRIED)
            continue;
        reading->has_only_warnings = false;
        first = !first && symptom_of(failure) ? failure : first;
        lead_by_failure(reading, failure);
    }
    if (put_likely_first(reading))
        return;
    if (first && !lead_by_shortage(reading, first))
        offer_usual_causes(reading, first);
    lead_by_warnings(reading, end);
}
