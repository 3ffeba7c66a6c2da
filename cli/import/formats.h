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
    warning_formats[], loader_formats[], message_formats[], check_formats[], status_formats[], gpu_formats[],
    version_formats[];

/* Reads a file to its end. Returns null, or what is wrong with it. */
const char *formats_search(struct reading *reading, FILE *file);

/* A reader that tells the message whose kind is the row's detail, with the first two fields. */
format_reader read_message;

/* Moves past a status, by its name or in CUDA's or cuBLAS's words. Also sets the failure's library. */
bool status_follows(struct match *match, struct failure *failure);
/* Leaves the status without a name if the library has none of that value. */
void failure_set_status(struct failure *failure, enum library_kind library, int64_t value);
/* What a runtime up to 10.0 meant by a number. */
int code_in_old_runtime(int64_t number);
/* Tells a failure whose status has just been read, with the function that the text names around it. */
bool tell_status(struct reading *reading, struct match *match, struct failure *failure);

/* The type with which a field begins, as any framework or library spells it, or TYPE_NONE. */
int64_t field_type(const struct match *match, int field);

/* "RTX 3060", "Tesla V100", "sm_86" or "8.6". False if it is not known. */
bool reading_name_gpu(struct reading *reading, const char *name);

#endif
