/* A bounded string builder that neither allocates nor locks, so the shim can use it anywhere. */
#ifndef RECORD_TEXT_H
#define RECORD_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* `data` is always terminated. What does not fit is dropped and sets `truncated`. */
struct text {
    char *data;
    size_t capacity;
    size_t length;
    bool truncated;
};

struct text text_over(char *buffer, size_t capacity);
#define TEXT_OVER(array) text_over(array, sizeof(array))

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const char *bytes, size_t count);
void text_add_char(struct text *text, char character);
void text_add_int(struct text *text, int64_t value);
void text_add_hex(struct text *text, uint64_t value);
/* "21.3 GiB", "512 bytes". */
void text_add_size(struct text *text, int64_t bytes);
/* Goes through vsnprintf: not for the hot path. */
void text_printf(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Writes '%', controls and bytes above ASCII as %XX, and spaces too unless `keep_spaces`. */
void text_add_escaped(struct text *text, const char *string, bool keep_spaces);
size_t text_escaped_length(const char *string, bool keep_spaces);
/* As one word of a shell's command. Unless `is_printable` vouches for them, bytes outside printable ASCII
 * become escapes that the shell turns back. */
void text_add_shell_word(struct text *text, const char *word, bool is_printable);
/* Undoes text_add_escaped in place. */
void text_unescape(char *string);

/* Copies as much as fits, and terminates. */
void text_copy(char *buffer, size_t capacity, const char *string);
bool text_starts_with(const char *string, const char *prefix);

/* A size as a value, to pass straight to a printf: size_text(n).string */
struct size_text {
    char string[32];
};
struct size_text size_text(int64_t bytes);

#endif
