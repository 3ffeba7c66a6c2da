/* Regular expressions, by PCRE2. Letter case does not matter, nor do spaces in a pattern, and a dot is any
 * character. A pattern is a string literal: it is compiled once, and found again by its address. */
#ifndef CLI_IMPORT_PATTERN_H
#define CLI_IMPORT_PATTERN_H

#include <stdbool.h>
#include <stddef.h>

#define PATTERN_GROUPS_MAX 16

struct span {
    const char *start, *end; /* null for a group that took no part */
};

struct pattern;

enum anchoring { ANCHORED, UNANCHORED };

const struct pattern *pattern_get(const char *source, enum anchoring anchoring);

/* Looks for a match that begins from `from` to `last`, and that may look back to the subject's start. Fills
 * in PATTERN_GROUPS_MAX groups, of which the first is the whole match, or leaves them if there is none. */
bool pattern_match(const struct pattern *pattern, struct span subject, const char *from, const char *last,
                   struct span *groups);

#endif
