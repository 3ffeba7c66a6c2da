/* The libraries do not fit each other, or one has a known defect. */
#include <string.h>

#include "verdict/analysis/memory.h"
#include "verdict/analysis/versions.h"
#include "verdict/tables/statuses.h"
#include "verdict/tables/tables.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is a name that is declared */
#define FOR_EACH_LIBRARY(entry, log)                           \
    for (const struct library_entry *entry = (log)->libraries; \
         entry < (log)->libraries + (log)->library_count; entry++)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef bool difference(const struct library_entry *a, const struct library_entry *b);

static bool versions_differ(const struct library_entry *a, const struct library_entry *b)
{
    return version_compare(version_parse(a->version), version_parse(b->version)) != 0;
}

static bool folders_differ(const struct library_entry *a, const struct library_entry *b)
{
    const char *end_a = strrchr(a->path, '/'), *end_b = strrchr(b->path, '/');
    if (!end_a || !end_b)
        return false;
    size_t length_a = (size_t)(end_a - a->path), length_b = (size_t)(end_b - b->path);
    return length_a != length_b || strncmp(a->path, b->path, length_a) != 0;
}

static const char *title_of(const struct library_entry *entry)
{
    return library_title(library_identify(entry->soname).kind);
}

/* An error text gives versions, but no paths. */
static void cite_path(const struct triage *triage, const struct library_entry *entry)
{
    if (entry->path[0])
        BECAUSE(triage, "library-path", "%s %s is %s", title_of(entry), entry->version, entry->path);
}

static bool blame_pair(const struct triage *triage, const struct library_entry *a,
                       const struct library_entry *b, const char *why, enum confidence confidence)
{
    BECAUSE(triage, "libraries-differ", "%s %s and %s %s %s", title_of(a), a->version, title_of(b),
            b->version, why);
    cite_path(triage, a);
    cite_path(triage, b);
    return conclude(triage, CAUSE_MIXED_LIBRARIES, BLAME_CULPRIT, confidence);
}

static const struct library_entry *library_in_use(const struct triage *triage, enum library_kind kind)
{
    return versions_find(triage->log, kind, triage->library == kind ? triage->call->shape->soname : NULL);
}

static int major_of(const struct library_entry *entry)
{
    return library_identify(entry->soname).version.major;
}

static bool is_likelier_behind(const struct library_entry *cublas, const struct library_entry *lt,
                               const struct library_entry *rival)
{
    bool has_its_major = major_of(lt) == major_of(cublas), rival_has = major_of(rival) == major_of(cublas);
    if (has_its_major != rival_has)
        return has_its_major;
    return (lt->flags & LIBRARY_INDIRECT) && !(rival->flags & LIBRARY_INDIRECT);
}

/* The cuBLASLt that a cuBLAS calls. Two majors can live side by side, each with its own. */
static const struct library_entry *lt_behind(const struct log *log, const struct library_entry *cublas)
{
    static const struct version first_with_lt = {10, 1, 0};
    if (version_compare(version_parse(cublas->version), first_with_lt) < 0)
        return NULL;
    const struct library_entry *best = NULL;
    FOR_EACH_LIBRARY(entry, log)
    {
        bool is_lt = library_identify(entry->soname).kind == LIBRARY_CUBLASLT;
        if (is_lt && (!best || is_likelier_behind(cublas, entry, best)))
            best = entry;
    }
    return best;
}

static const struct library_entry *odd_cudnn_part(const struct log *log,
                                                  const struct library_entry *dispatcher, difference *differ)
{
    FOR_EACH_LIBRARY(entry, log)
    {
        bool is_its_part =
            library_identify(entry->soname).sublibrary && major_of(entry) == major_of(dispatcher);
        if (is_its_part && differ(entry, dispatcher))
            return entry;
    }
    return NULL;
}

static bool blame_parts(const struct triage *triage, difference *differ, enum confidence confidence)
{
    const struct library_entry *whole = library_in_use(triage, triage->library), *part = NULL;
    if (whole && triage->library == LIBRARY_CUDNN)
        part = odd_cudnn_part(triage->log, whole, differ);
    else if (whole && triage->library == LIBRARY_CUBLAS)
        part = lt_behind(triage->log, whole);
    if (!part || !differ(whole, part))
        return false;
    return blame_pair(triage, whole, part, "are parts of one library, and must come from the same release",
                      confidence);
}

/* The library path gave cuBLAS another release's cuBLASLt, or cuDNN another release's part. */
bool rule_parts_disagree(const struct triage *triage)
{
    return triage->class != CLASS_DESCRIBE && blame_parts(triage, versions_differ, LIKELY);
}

static bool are_of_one_family(struct version runtime, struct version cublas)
{
    if (runtime.major != cublas.major)
        return false;
    /* From 11 on, the minors of one major may be mixed. */
    if (runtime.major > 10 || runtime.minor < 0 || cublas.minor < 0)
        return true;
    /* 10.1 and 10.2 share a cuBLAS soname. */
    if (runtime.major == 10)
        return (runtime.minor > 0) == (cublas.minor > 0);
    return runtime.minor == cublas.minor;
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
    return blame_pair(triage, runtime, cublas, "come from different CUDA toolkits", POSSIBLE);
}

static bool blame_duplicate(const struct triage *triage)
{
    const struct library_entry *used = library_in_use(triage, triage->library);
    FOR_EACH_LIBRARY(entry, triage->log)
    {
        if (used && strcmp(entry->soname, used->soname) == 0 && folders_differ(entry, used))
            return blame_pair(
                triage, used, entry,
                "are one library loaded twice, and a handle of one copy means nothing to the other",
                POSSIBLE);
    }
    return false;
}

/* The process has libraries from two folders or two toolkits. Such mixtures often work, so they count only
 * where nothing is wrong with the call itself. */
bool rule_installations_mixed(const struct triage *triage)
{
    bool is_launch = triage->model->kind == CALL_LAUNCH && triage->status.cuda_code == CODE_INVALID_VALUE;
    bool is_library = is_math_library(triage->library) && triage->class != CLASS_DESCRIBE &&
                      triage->status.meaning != MEANING_NOT_SUPPORTED;
    if (!is_launch && !is_library)
        return false;
    return blame_parts(triage, folders_differ, POSSIBLE) || blame_duplicate(triage) || blame_runtime(triage);
}

/* cuDNN 9 has a status for each of many reasons. Where the facts show the same, they give the details. */
bool rule_cudnn_says_why(const struct triage *triage)
{
    const struct status_sense *sense = status_sense(triage->status);
    if (triage->library != LIBRARY_CUDNN || sense->cause == CAUSE_UNKNOWN || sense->confidence == POSSIBLE)
        return false;
    BECAUSE(triage, "cudnn-status", "the status says that %s", sense->meaning);
    if (sense->cause == CAUSE_MISALIGNED && blame_unaligned_operand(triage))
        return true;
    if (sense->cause == CAUSE_MIXED_LIBRARIES &&
        (blame_parts(triage, versions_differ, CONFIRMED) || blame_parts(triage, folders_differ, LIKELY)))
        return true;
    return conclude(triage, sense->cause, BLAME_CULPRIT, sense->confidence);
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

/* This release of the library is documented to fail on calls like this one. A defect that is not verified
 * waits until every other cause is ruled out. */
bool rule_known_defect(const struct triage *triage)
{
    const struct defect *defect = find_defect(triage, triage->call->shape, symptom_of(triage));
    if (!defect || !defect->provenance.verified)
        return false;
    bool nothing_else_is_wrong = context_is_healthy(triage) && memory_is_ample(triage);
    return blame_defect(triage, triage->call->shape, defect, BLAME_CULPRIT,
                        nothing_else_is_wrong ? LIKELY : POSSIBLE);
}

const struct defect *find_defect_by_symptom(const struct triage *triage, unsigned symptoms)
{
    for (const struct defect *defect = defects; defect < defects + defect_count; defect++)
        if (!defect->is_triggered_by && may_show(triage, triage->call->shape, defect, symptoms))
            return defect;
    return NULL;
}

void add_defect_leads(const struct triage *triage, unsigned symptoms)
{
    for (const struct defect *defect = defects; defect < defects + defect_count; defect++)
        if (!defect->is_triggered_by && may_show(triage, triage->call->shape, defect, symptoms))
            cite_defect(triage, "defect-lead", triage->call->shape, defect);
}
