/* A line of the job's Python source: where it is, and its text. */
#ifndef CLI_RENDER_SOURCE_ROW_H
#define CLI_RENDER_SOURCE_ROW_H

#include <stdio.h>

#include "record/log/python_stacks.h"

/* "train.py:33". The folder is left out, unless the file's name alone says little. */
void source_add_place(struct text *text, const struct python_frame *frame);

/* "train.py:33 in forward      x = self.tokens(ids)", cut to one line, and then the remark, if there is one.
 * Source text is never stored. It is read from the file, and only if that has not changed since the log
 * began. */
void screen_source(FILE *out, const char **label, const struct log *log, const struct python_frame *frame,
                   const char *remark);

#endif
