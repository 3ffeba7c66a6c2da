/* An incident on one screen. */
#ifndef CLI_RENDER_SCREEN_H
#define CLI_RENDER_SCREEN_H

#include <stdio.h>

#include "verdict/caveats.h"

/* These return text to be freed. The brief form is for an incident that follows one with the same cause. */
char *screen_whole(const struct incident *incident, const struct verdict *verdict);
char *screen_brief(const struct incident *incident, const struct verdict *verdict);

/* A labelled line, in the screen's columns. The label is printed once, and then cleared. */
void screen_row(FILE *out, const char **label, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* A row of one line. */
void screen_line(FILE *out, const char *label, const char *format, ...) __attribute__((format(printf, 3, 4)));
void screen_caveats(FILE *out, const struct caveats *caveats);
void screen_notes(FILE *out, const char *label, const struct notes *notes);

#endif
