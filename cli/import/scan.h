/* Matches cleaned text. Letter case, spaces and line breaks never matter, so a wrapped line reads whole. */
#ifndef CLI_IMPORT_SCAN_H
#define CLI_IMPORT_SCAN_H

#include <stddef.h>
#include <string.h>

#include "record/call/call.h"
#include "record/vendor/library.h"

/* How far past its trigger a format may read. */
#define SCAN_REACH 16384

struct numbers {
    int count;
    int64_t items[TENSOR_MAX_RANK];
};

struct word {
    char text[64];
};

/* Moves `*at` past the pattern, or else leaves it. In a pattern:
 *   %d  int64_t *          a number
 *   %l  struct numbers *   numbers joined by commas or x, in brackets or not
 *   %v  struct version *   up to three numbers joined by dots
 *   %w  struct word *      letters, digits and underscores
 *   #   any one digit */
bool scan(const char **at, const char *pattern, ...);

/* The same, at the first place where it matches that is at most `reach` characters on. */
bool seek(const char **at, size_t reach, const char *pattern, ...);

/* The same again, without moving. */
bool ahead(const char *at, size_t reach, const char *pattern, ...);

static inline bool scan_is_blank(char character)
{
    return character == ' ' || character == '\n' || character == '\r';
}

#endif
