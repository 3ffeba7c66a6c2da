/* The layout of all that is printed for a person: a headline, then rows with a label each.
 *
 * Lines are made safe for a terminal and wrapped at SCREEN_WIDTH. What is to be pasted stays in one piece,
 * however long: a path, a command in backquotes, and a command that ends a row, alone or after a colon. */
#ifndef CLI_RENDER_ROWS_H
#define CLI_RENDER_ROWS_H

#include <stdio.h>

#include "verdict/caveats.h"

#define SCREEN_WIDTH 100
#define LABEL_COLUMN 2
#define TEXT_COLUMN 14
#define ROW_WIDTH (SCREEN_WIDTH - TEXT_COLUMN)
#define HEADLINE_START "cutriage: "

/* It begins with HEADLINE_START. A verdict in square brackets at its end stays in one piece. */
void screen_headline(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* One of several rows under a label of at most 11 characters. The label is printed once, and then cleared. */
void screen_row(FILE *out, const char **label, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* The only row under its label. */
void screen_line(FILE *out, const char *label, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* As screen_row, but never wrapped: for a SPEC, or a path that may hold spaces. */
void screen_verbatim(FILE *out, const char **label, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void screen_notes(FILE *out, const char *label, const struct notes *notes);
void screen_caveats(FILE *out, const struct caveats *caveats);
/* Without those that nearly every job has. */
void screen_pressing_caveats(FILE *out, const struct caveats *caveats);

#endif
