/* The libraries do not fit each other, or one has a known defect. */
#include <string.h>

#include "verdict/analysis/memory.h"
#include "verdict/analysis/versions.h"
#include "verdict/tables/tables.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is a name that is declared */
#define FOR_EACH_LIBRARY(entry, log)                           \
    for (const struct library_entry *entry = (log)->libraries; \
         entry < (log)->libraries + (log)->library_count; entry++)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool versions_differ(const struct library_entry *a, const struct library_entry *b)
{
    return version_compare(version_parse(a->version), version_parse(b->version)) != 0;
}

static bool folders_differ(const struct library_entry *a, const struct library_entry *b)
{
    const char *end_a = strrchr(a->path, '/'), *end_b = strrchr(b->path, '/');
    return end_a && end_b &&
           (end_a - a->path != end_b - b->path || strncmp(a->path, b->path, (size_t)(end_a - a->path)) != 0);
}

static bool blame_pair(const struct triage *triage, const struct library_entry *a,
                       const struct library_entry *b, const char *why, enum confidence confidence)
{
    BECAUSE(triage, "libraries-differ", "%s", why);
    BECAUSE(triage, "library-path", "%s %s is %s", library_title(library_identify(a->soname).kind),
            a->version, a->path);
    BECAUSE(triage, "library-path", "%s %s is %s", library_title(library_identify(b->soname).kind),
            b->version, b->path);
    return conclude(triage, CAUSE_MIXED_LIBRARIES, BLAME_CULPRIT, confidence);
}

static const struct library_entry *library_in_use(const struct triage *triage, enum library_kind kind)
{
    return versions_find(triage->log, kind, triage->library == kind ? triage->call->shape->soname : NULL);
}

/* Two majors can live side by side, each with its own cuBLASLt. */
static const struct library_entry *lt_behind(const struct log *log, const struct library_entry *cublas)
{
    const struct library_entry *best = NULL;
    int best_score = -1;
    FOR_EACH_LIBRARY(entry, log)
    {
        struct library_id id = library_identify(entry->soname);
        int score = 2 * (id.version.major == library_identify(cublas->soname).version.major) +
                    !!(entry->flags & LIBRARY_INDIRECT);
        if (id.kind == LIBRARY_CUBLASLT && score > best_score) {
            best = entry;
            best_score = score;
        }
    }
    return best;
}

static const struct library_entry *
odd_cudnn_part(const struct log *log, const struct library_entry *dispatcher,
               bool (*differ)(const struct library_entry *, const struct library_entry *))
{
    FOR_EACH_LIBRARY(entry, log)
    {
        struct library_id id = library_identify(entry->soname);
        if (id.sublibrary && id.version.major == library_identify(dispatcher->soname).version.major &&
            differ(entry, dispatcher))
            return entry;
    }
    return NULL;
}

static bool blame_parts(const struct triage *triage,
                        bool (*differ)(const struct library_entry *, const struct library_entry *),
                        enum confidence confidence)
{
    const struct library_entry *whole = library_in_use(triage, triage->library), *part = NULL;
    if (whole && triage->library == LIBRARY_CUDNN)
        part = odd_cudnn_part(triage->log, whole, differ);
    else if (whole && triage->library == LIBRARY_CUBLAS &&
             version_compare(version_parse(whole->version), (struct version){10, 1, 0}) >= 0)
        part = lt_behind(triage->log, whole);
    return part && differ(whole, part) &&
           blame_pair(triage, whole, part,
                      "these two are parts of one library, and must come from the same release", confidence);
}

bool rule_parts_disagree(const struct triage *triage)
{
    return triage->class != CLASS_DESCRIBE && blame_parts(triage, versions_differ, LIKELY);
}

/* From 11 on, the minors of one major may be mixed. 10.1 and 10.2 share a cuBLAS soname. */
static bool are_of_one_family(struct version runtime, struct version cublas)
{
    if (runtime.major != cublas.major || runtime.major > 10 || runtime.minor < 0 || cublas.minor < 0)
        return runtime.major == cublas.major;
    return runtime.major == 10 ? (runtime.minor > 0) == (cublas.minor > 0) : runtime.minor == cublas.minor;
}

static bool blame_runtime(const struct triage *triage)
{
    const struct library_entry *cublas =
        library_in_use(triage, is_lt_call(triage) ? LIBRARY_CUBLASLT : LIBRARY_CUBLAS);
    const struct library_entry *runtime = library_in_use(triage, LIBRARY_CUDART);
    if (!cublas || !runtime || !cublas->version[0] || !runtime->version[0])
        return false;
    FOR_EACH_LIBRARY(entry, triage->log)
    {
        if (library_identify(entry->soname).kind == LIBRARY_CUDART &&
            are_of_one_family(version_parse(entry->version), version_parse(cublas->version)))
            return false;
    }
    return blame_pair(triage, runtime, cublas, "these two come from different CUDA toolkits", POSSIBLE);
}

static bool blame_duplicate(const struct triage *triage)
{
    const struct library_entry *used = library_in_use(triage, triage->library);
    FOR_EACH_LIBRARY(entry, triage->log)
    {
        if (used && strcmp(entry->soname, used->soname) == 0 && folders_differ(entry, used))
            return blame_pair(
                triage, used, entry,
                "one library is loaded twice, and a handle of one copy means nothing to the other", POSSIBLE);
    }
    return false;
}

/* Such mixtures often work, so they count only where nothing is wrong with the call itself. */
bool rule_installations_mixed(const struct triage *triage)
{
    bool is_launch = triage->model->kind == CALL_LAUNCH && triage->status.cuda_code == CODE_INVALID_VALUE;
    bool is_library = is_math_library(triage->library) && triage->class != CLASS_DESCRIBE &&
                      triage->status.meaning != MEANING_NOT_SUPPORTED;
    return (is_launch || is_library) && (blame_parts(triage, folders_differ, POSSIBLE) ||
                                         blame_duplicate(triage) || blame_runtime(triage));
}

bool rule_cudnn_says_why(const struct triage *triage)
{
    static const struct {
        int code;
        enum cause cause;
        const char *meaning;
    } codes[] = {
        {1002, CAUSE_MIXED_LIBRARIES, "its parts are from different releases"},
        {1008, CAUSE_MISSING_SUBLIBRARY, "it could not load one of its parts"},
        {2002, CAUSE_NULL_POINTER, "an argument is a null pointer"},
        {2003, CAUSE_MISALIGNED, "a pointer is misaligned"},
        {2004, CAUSE_BAD_ARGUMENT, "a descriptor was not finalised"},
        {2005, CAUSE_BAD_ARGUMENT, "an argument is out of bounds"},
        {2008, CAUSE_CONV_SHAPE_MISMATCH, "the shapes do not fit together"},
        {3003, CAUSE_TYPE_UNSUPPORTED, "it does not support these number types"},
        {3004, CAUSE_LAYOUT_UNSUPPORTED, "it does not support this layout"},
        {3005, CAUSE_DRIVER_TOO_OLD, "the driver is too old for this call"},
        {3006, CAUSE_MIXED_LIBRARIES, "it cannot work with this CUDA runtime"},
        {3008, CAUSE_MISSING_SUBLIBRARY, "a library that it needs, such as NVRTC, is missing"},
        {3009, CAUSE_MISSING_SUBLIBRARY, "the part that this call needs is not installed"},
    };
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (triage->status.cudnn_code != codes[i].code)
            continue;
        BECAUSE(triage, "cudnn-status", "cuDNN says that %s", codes[i].meaning);
        if (codes[i].cause == CAUSE_MISALIGNED && blame_unaligned_operand(triage))
            return true;
        if (codes[i].cause == CAUSE_MIXED_LIBRARIES &&
            (blame_parts(triage, versions_differ, CONFIRMED) || blame_parts(triage, folders_differ, LIKELY)))
            return true;
        return conclude(triage, codes[i].cause, BLAME_CULPRIT, LIKELY);
    }
    return false;
}

unsigned symptom_of(const struct triage *triage)
{
    return is_refusal(triage) ? SYMPTOM_REFUSAL : SYMPTOM_FAILURE;
}

static bool may_show(const struct triage *triage, const struct shape *shape, const struct defect *defect,
                     unsigned symptoms)
{
    return defect->symptoms & symptoms &&
           defect_is_in(defect, shape->library.kind, library_version(triage, shape), gpu_capability(triage));
}

const struct defect *find_defect(const struct triage *triage, const struct shape *shape, unsigned symptoms)
{
    struct call model;
    shape_model(shape, &model);
    for (const struct defect *defect = defects; defect < defects + defect_count; defect++)
        if (defect->is_triggered_by && may_show(triage, shape, defect, symptoms) &&
            defect->is_triggered_by(&model))
            return defect;
    return NULL;
}

static void cite_defect(const struct triage *triage, const char *id, const struct shape *shape,
                        const struct defect *defect)
{
    struct version version = library_version(triage, shape);
    BECAUSE(triage, id, "in this release of %s (%d.%d), %s (source: %s)", library_title(shape->library.kind),
            version.major, version.minor, defect->text, defect->provenance.source);
}

bool blame_defect(const struct triage *triage, const struct shape *shape, const struct defect *defect,
                  enum blame role, enum confidence confidence)
{
    cite_defect(triage, "known-defect", shape, defect);
    return conclude(triage, CAUSE_KNOWN_LIBRARY_DEFECT, role, confidence);
}

/* One that is not verified waits until every other cause is ruled out. */
bool rule_known_defect(const struct triage *triage)
{
    const struct defect *defect = find_defect(triage, triage->call->shape, symptom_of(triage));
    return defect && defect->provenance.verified &&
           blame_defect(triage, triage->call->shape, defect, BLAME_CULPRIT,
                        context_is_healthy(triage) && memory_is_ample(triage) ? LIKELY : POSSIBLE);
}

void add_defect_leads(const struct triage *triage, unsigned symptoms)
{
    for (const struct defect *defect = defects; defect < defects + defect_count; defect++)
        if (!defect->is_triggered_by && may_show(triage, triage->call->shape, defect, symptoms))
            cite_defect(triage, "defect-lead", triage->call->shape, defect);
}
