/* A place in the window, and the fields of the pattern that last matched there. */
#ifndef CLI_IMPORT_MATCH_H
#define CLI_IMPORT_MATCH_H

#include "cli/import/pattern.h"
#include "cli/import/reading.h"
#include "cli/import/shapes.h"
#include "cli/import/window.h"

/* Parts of patterns. Each is one field. A line may end between two digits: INNER goes on there, and so is
 * only for a number that something other than a number must follow. */
#define NUMBER "\\s?+ ( -? \\d{1,18}+ ) (?!\\d)"
#define INNER_DIGITS "-? \\d [\\d\\n]{0,17}+ (?!\\d)"
#define INNER "\\s?+ ( " INNER_DIGITS " )"
#define LIST "( " INNER_DIGITS " (?: [,x] " INNER_DIGITS " ){0,7}+ ) ,?+"
#define SHAPE "[[({] " LIST " [\\])}]"
#define VERSION "\\s?+ ( \\d{1,6}+ (?: \\. \\d{1,6}+ ){0,2}+ ) (?!\\d)"
#define DOTTED_VERSION "\\s?+ ( \\d{1,6}+ (?: \\. \\d{1,6}+ ){1,2}+ ) (?!\\d)"
#define NAME "( [\\w\\n]{1,63}? )" /* up to whatever must follow it */
#define WORD "( \\w{1,63}+ )"      /* with any words after it: see field_word */

struct match {
    const struct window *window;
    const char *start; /* of the message */
    const char *at;    /* the end of what has been read of it */
    struct span fields[PATTERN_GROUPS_MAX];
};

/* These move past the pattern and replace the fields, or else change nothing. */
bool follows(struct match *match, const char *pattern);
/* The pattern may begin up to `reach` characters on. */
bool seek(struct match *match, size_t reach, const char *pattern);

/* These replace the fields too, but do not move. */
bool ahead(struct match *match, size_t reach, const char *pattern);
/* In the message's line, before its start. There `$` is that start. */
bool behind(struct match *match, const char *pattern);

/* How many characters are left in the line, up to `most`. */
size_t rest_of_line(const struct match *match, size_t most);
/* Whether a word or a number of the original text begins at `at`. */
bool is_word_edge(const struct match *match, const char *at);

bool has_field(const struct match *match, int field);
/* 0 for a field that took no part. Commas between thousands are passed over. */
int64_t field_number(const struct match *match, int field);
struct numbers field_list(const struct match *match, int field);
/* A list as a SPEC has it: "4x3x32x32". */
struct numbers_text field_dims(const struct match *match, int field);
struct version field_version(const struct match *match, int field);
/* The whole field, with no blanks. */
struct word field_name(const struct match *match, int field);
/* The field up to where its first word ended. */
struct word field_word(const struct match *match, int field);
/* The field with its spaces put back, to be shown. */
struct quotation {
    char text[MESSAGE_DETAIL_SIZE];
};
struct quotation field_quotation(const struct match *match, int field);

#endif
