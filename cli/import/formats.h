/* The messages that are recognised. To add one, add a row to a table in formats/. */
#ifndef CLI_IMPORT_FORMATS_H
#define CLI_IMPORT_FORMATS_H

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/import/match.h"

struct format;

/* Called where the row's pattern matched. If it returns true, the search goes on from wherever it left the
 * match. If not, the next row is tried. */
typedef bool format_reader(struct reading *reading, const struct format *format, struct match *match);

struct format {
    /* It is tried where a word begins. The rows are indexed by its first characters, so at least two of them
     * must stand for themselves, and alternatives need brackets. */
    const char *pattern;
    format_reader *read;
    int detail;
    const char *text;
};

/* Each ends with an empty row. Where two patterns match, the earlier row is tried first. */
extern const struct format tensorflow_formats[], pytorch_formats[], convolution_formats[], darknet_formats[],
    log_formats[], warning_formats[], loader_formats[], machine_formats[], crash_formats[], message_formats[],
    check_formats[], status_formats[], gpu_formats[], version_formats[], prose_formats[];

/* Reads a file to its end. Returns null, or what is wrong with it. */
const char *formats_search(struct reading *reading, FILE *file);
/* After the last file. */
void formats_finish(struct reading *reading);

/* A reader that tells the message whose kind is the row's detail, with the first two fields. */
format_reader read_message;

/* Moves past a status, by its name or in CUDA's or cuBLAS's words. Also sets the failure's library. */
bool status_follows(struct match *match, struct failure *failure);
/* The same for the driver's name without its prefix, as wrappers in other languages spell it: "Illegal
 * address", IllegalAddress. Only for a text that is known to be CUDA's. */
bool short_name_follows(struct match *match, struct failure *failure);
/* Leaves the status without a name if the library has none of that value. */
void failure_set_status(struct failure *failure, enum library_kind library, int64_t value);
bool failure_set_named_status(struct failure *failure, const char *name);
/* For a few words of a status's text, such as "illegal memory access". Fills in the names of the statuses
 * whose text has them, and returns how many there are, which may be more than `room`. */
size_t statuses_with_words(const char *words, const char **found, size_t room);
/* What a runtime up to 10.0 meant by a number. */
int code_in_old_runtime(int64_t number);
/* Tells a failure whose status has just been read, with the function that the text names around it. */
bool tell_status(struct reading *reading, struct match *match, struct failure *failure);

/* The type with which a field begins, as any framework or library spells it, or TYPE_NONE. */
int64_t field_type(const struct match *match, int field);
/* The SPEC's words for a cudaDataType, as in " type=f16", and for a cublasComputeType_t. The latter adds
 * nothing and returns false for one that has none. */
void spec_add_data_type(struct text *spec, const char *key, int64_t data_type);
bool spec_add_compute_type(struct text *spec, int64_t compute_type);
/* By its name after COMPUTE_, or -1. */
int64_t compute_type_named(const char *name);

/* 8902 is 8.9.2, and 90100 is 9.1.0. The major is 0 for a number that is neither. */
struct version cudnn_version_of(int64_t number);
/* Takes the versions and the GPU that were only mentioned, where nothing better is known. */
void prose_settle(struct reading *reading);

/* By the name with which `text` begins. False if there is none. */
bool reading_set_gpu(struct reading *reading, const char *text, enum basis basis);
/* "RTX 3060", "Tesla V100", "sm_86" or "8.6". False if it is not known. */
bool reading_name_gpu(struct reading *reading, const char *name);

#endif
