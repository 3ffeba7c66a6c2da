/* The messages that are recognised. To add one, add a row to a table in formats/. */
#ifndef CLI_IMPORT_FORMATS_H
#define CLI_IMPORT_FORMATS_H

#include <inttypes.h>

#include "cli/import/reading.h"

struct format;

/* `*at` is just past the trigger. Where this returns true, the search goes on from wherever it left `*at`. */
typedef bool format_reader(struct reading *reading, const struct format *format, const char **at);

struct format {
    const char *trigger; /* a pattern with no fields that begins a word, with three plain characters first */
    format_reader *read;
    int detail;
    const char *text;
};

/* Each ends with an empty row. Where two triggers match, the earlier row is tried first. */
extern const struct format tensorflow_formats[], pytorch_formats[], convolution_formats[], darknet_formats[],
    warning_formats[], loader_formats[], message_formats[], status_formats[], version_formats[];

/* Where the trigger that ends at `at` began. */
const char *format_start(const struct format *format, const char *at);

/* Reads a file to its end. Returns null, or what is wrong with it. */
const char *formats_search(struct reading *reading, int descriptor);

/* A status by its name or in CUDA's or cuBLAS's words. Also sets the failure's library. */
bool scan_status(const char **at, struct failure *failure);

/* A type as any framework spells it. TYPE_NONE if there is none. */
int64_t scan_type(const char **at);

/* "RTX 3060", "Tesla V100", "sm_86" or "8.6". False if it is not known. */
bool reading_name_gpu(struct reading *reading, const char *name);

/* Moves the last axis to second place: NHWC to NCHW. */
void numbers_channels_first(struct numbers *dims);

#endif
