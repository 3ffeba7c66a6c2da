/* What a text has told so far. Its size is fixed: repeats are merged, and what does not fit is dropped. */
#ifndef CLI_IMPORT_READING_H
#define CLI_IMPORT_READING_H

#include <string.h>

#include "verdict/tables/messages.h"
#include "verdict/verdict.h"

#define FAILURES_MAX 256
#define LAYERS_MAX 128
#define LOGGED_MAX 64
#define XIDS_MAX 16
#define IMPORTED_SPEC_SIZE 512

struct word {
    char text[64];
};

/* What a SPEC states though the text does not. */
enum assumption {
    ASSUMED_TYPE = 1,
    ASSUMED_TRANSPOSES = 2,
    ASSUMED_GEOMETRY = 4, /* padding, stride and dilation */
    ASSUMED_LAYOUT = 8,
    ASSUMED_BATCH = 16,
    ASSUMED_DIRECTION = 32,
};

enum standing {
    STANDING_FAILED,
    STANDING_RETRIED,    /* the framework went on in another way */
    STANDING_NOT_CALLED, /* the framework gave up before the library */
    STANDING_LAYER,      /* one of the model's, which may or may not be the one that failed */
    STANDING_LOGGED,     /* in a library's own log, which does not say whether it failed */
};

/* A failed call, as far as the text describes it. An empty string or a null is not told. */
struct failure {
    const char *framework;
    enum library_kind library;
    struct word api;
    struct word place; /* the framework's operator or function */
    struct status status;
    int64_t number;      /* the status as the text prints it; 0 if it does not */
    int signal;          /* that ended the process inside this call, which then has no status */
    enum call_kind kind; /* may be known without the sizes */
    int64_t type;
    char spec[IMPORTED_SPEC_SIZE];
    unsigned assumed;
    enum standing standing;
    uint64_t order;
};

enum part { PART_TOOLKIT, PART_CUBLAS, PART_CUDNN, PART_DRIVER, PART_DRIVER_CUDA, PART_COUNT };

/* A more direct word on a version replaces a less direct one. */
enum basis { BASIS_NONE, BASIS_SYSTEM, BASIS_PACKAGE, BASIS_LOADED, BASIS_OPTION };

struct logbook {
    struct failure calls[LOGGED_MAX]; /* distinct, and each with a SPEC */
    size_t count;
    struct failure latest[LIBRARY_KIND_COUNT]; /* by the library that wrote it; may have no SPEC */
};

/* A version as people write it between the messages. */
struct hearsay {
    struct version version;
    bool is_contradicted;
};

struct reading {
    struct failure failures[FAILURES_MAX];
    size_t failure_count, layer_count, failures_of_earlier_files;
    bool dropped_some;
    /* An error is spread over lines, so each library's latest one stays open. */
    struct failure open[LIBRARY_KIND_COUNT], *latest;
    uint64_t told;
    struct logbook logbook;

    struct message messages[MESSAGE_KIND_COUNT]; /* the first of each kind, in the text's order */
    size_t message_count;
    int64_t xids[XIDS_MAX]; /* the same for the errors in the kernel's log */
    size_t xid_count;
    bool uses_memory_pools; /* the text names cudaMallocAsync or a relative */

    char gpu[64];
    int64_t capability;
    enum basis capability_basis;
    struct version versions[PART_COUNT];
    enum basis bases[PART_COUNT];

    struct hearsay hearsay[PART_COUNT];
    struct word heard_gpu;
    bool heard_of_several_gpus;

    bool uses_fp8; /* a traceback passes through PyTorch's FP8 product */
    int64_t darknet_batch;
    struct word node; /* ONNX Runtime names it before the status */
};

/* Adds to the open failure where the two agree, and else begins another. */
void reading_tell(struct reading *reading, const struct failure *told);
/* Sets the failure's SPEC, if that parses. */
bool failure_set_spec(struct failure *failure, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Also sets the library and the kind, as far as the name tells them. */
void failure_set_api(struct failure *failure, const char *api);
enum library_kind library_of_function(const char *api);
/* Whether they may be one function: cublasSgemm is cublasSgemm_v2, and an empty name is any. */
bool apis_agree(const struct word *a, const struct word *b);
/* The number that the library returned, or 0 where that depends on a version that is not known. */
int64_t failure_status_number(const struct reading *reading, const struct failure *failure);
void reading_message(struct reading *reading, enum message_kind kind, const char *first, const char *second);
/* Closes the open failures, as at the end of a file. */
void reading_close(struct reading *reading);

void reading_version(struct reading *reading, enum part part, struct version version, enum basis basis);

#endif
