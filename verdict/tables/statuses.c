#include "verdict/tables/statuses.h"

#include <string.h>

/* Reasons that several rows give. */
#define NO_ROOM_BESIDE_OTHERS \
    "the library needs GPU memory of its own, and another program, such as an old notebook, may hold it"
#define NO_ROOM_BESIDE_POOL \
    "the library needs GPU memory of its own, and the framework's pool may have taken it all"
#define AFTER_ASSERT "after a kernel's check fails, as on a bad index, later library calls fail too"
#define AFTER_BAD_ADDRESS "after a kernel has used a bad address, later library calls fail too"
#define TWO_INSTALLATIONS \
    "libraries from two CUDA installations in one process fail in this way, on sound calls too"
#define BEFORE_THE_GPU "a CUDA or cuDNN from before the GPU's time fails in this way"
#define AFTER_THE_GPU "a CUDA or cuDNN that has dropped the GPU fails in this way"
#define AFTER_FORK "a process that was forked after CUDA had started cannot use it"
#define DEAD_OBJECT "a handle, a stream or a descriptor may never have been made, or may have been destroyed"
#define UNCHECKED_ALLOCATION "an earlier allocation may have failed, and not been checked"
#define SOUND_CALL "a library can fail on a sound call; only a replay could show that"
#define PEER_HAS_GONE "another rank may have ended first, and its own output then says why"
#define ODD_SIZES "8-bit and 16-bit kernels need sizes and addresses that are multiples of 4 to 16"

/* A row gives only the fields that it needs. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const struct row {
    enum key { BY_CUDA_CODE, BY_CUDNN_CODE, BY_NAME, BY_KIND } key;
    int first, last;
    const char *name;
    struct status_sense sense;
} rows[] = {
#define NAMES(named, most) .cause = CAUSE_##named, .confidence = (most)
#define MAY_BE(...) .candidates = {__VA_ARGS__}
#define CUDA(first, last, ...) {BY_CUDA_CODE, first, last, NULL, {__VA_ARGS__}},
#define CUDNN(first, last, ...) {BY_CUDNN_CODE, first, last, NULL, {__VA_ARGS__}},
#define NAMED(name, ...) {BY_NAME, 0, 0, name, {__VA_ARGS__}},
#define KIND(kind, ...) {BY_KIND, MEANING_##kind, MEANING_##kind, NULL, {__VA_ARGS__}},
#include "verdict/tables/statuses.def"
};

static const struct status_sense says_nothing = {
    .meaning = "the call failed",
    .remark = "cutriage has no more to say about this status by itself.",
};

static bool covers(const struct row *row, int value)
{
    return value >= row->first && value <= row->last;
}

static bool is_row_of(const struct row *row, struct status status)
{
    switch (row->key) {
    case BY_CUDA_CODE:
        return covers(row, status.cuda_code);
    case BY_CUDNN_CODE:
        return covers(row, status.cudnn_code);
    case BY_NAME:
        return strcmp(row->name, status.name) == 0;
    default:
        return false;
    }
}

static const struct status_sense *own_sense(struct status status)
{
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (is_row_of(row, status))
            return &row->sense;
    return NULL;
}

/* CUDA's own statuses say what they mean, so what is usual for the libraries does not hold for them. */
static const struct status_sense *sense_of_kind(struct status status)
{
    bool is_failure = status.meaning != MEANING_SUCCESS && status.meaning != MEANING_PENDING &&
                      status.meaning != MEANING_TEARDOWN;
    if (is_failure && status.cuda_code != CODE_NONE)
        return &says_nothing;
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->key == BY_KIND && covers(row, status.meaning))
            return &row->sense;
    return &says_nothing;
}

const struct status_sense *status_sense(struct status status)
{
    const struct status_sense *own = own_sense(status);
    return own ? own : sense_of_kind(status);
}

bool candidates_include(const struct candidates *list, enum cause cause)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].cause == cause)
            return true;
    return false;
}

static void add_candidates(struct candidates *list, const struct status_sense *sense,
                           enum library_kind library)
{
    if (library == LIBRARY_CUBLASLT)
        library = LIBRARY_CUBLAS;
    for (const struct candidate *candidate = sense->candidates; candidate->cause != CAUSE_UNKNOWN;
         candidate++) {
        bool is_for_library = candidate->only == LIBRARY_NONE || candidate->only == library;
        if (is_for_library && !candidates_include(list, candidate->cause))
            list->items[list->count++] = *candidate;
    }
}

struct candidates status_candidates(struct status status, enum library_kind library)
{
    struct candidates list = {0};
    const struct status_sense *own = own_sense(status);
    if (own && own->cause != CAUSE_UNKNOWN)
        list.items[list.count++] = (struct candidate){.cause = own->cause, .why = own->meaning};
    if (own)
        add_candidates(&list, own, library);
    list.own_count = list.count;
    add_candidates(&list, sense_of_kind(status), library);
    return list;
}
