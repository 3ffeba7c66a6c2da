/* Turns pasted text, however it was encoded, coloured, quoted or labelled, into the text that is searched. */
#ifndef CLI_IMPORT_INPUT_H
#define CLI_IMPORT_INPUT_H

#include <stdbool.h>
#include <stdio.h>

#include "cli/import/window.h"

/* Reads to the end, in constant memory. Returns null, or what is wrong. */
const char *input_read(FILE *file, struct window *window);

/* What cleaning remembers from one line to the next. */
struct cleaner {
    struct window *window;
    bool is_mid_line; /* the last block ended inside an overlong line */
    size_t previous_width;
    bool was_cut;
    bool had_ambiguous_label;
};

/* Cleans a block of ASCII in place, and adds it to the window. */
void clean_block(struct cleaner *cleaner, char *block);

#endif
