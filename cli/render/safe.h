/* Kernel names, paths and host names come from jobs. They must stay text wherever they are shown. */
#ifndef CLI_RENDER_SAFE_H
#define CLI_RENDER_SAFE_H

#include <stdbool.h>
#include <stdio.h>

/* Writes bytes that are not UTF-8 as \xNN. Unless `keep_controls`, so too anything that a terminal would
 * act on, or that would reorder the line. */
void put_safely(FILE *out, const char *text, bool keep_controls);

/* The same without controls, as a string to be freed. */
char *safe_text(const char *text);

/* How many columns the first `length` bytes of a safe text take on a terminal. */
size_t display_width(const char *text, size_t length);
/* How many of those bytes fit into `columns`, in whole characters. At least one character does. */
size_t display_fit(const char *text, size_t length, size_t columns);

/* Formats, makes the result safe, and ends the line. */
void print_line(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* As one word of a shell command, to be freed. */
char *shell_word(const char *text);
/* The same for a list that ends with null. */
char *shell_words(char *const *words);

#endif
