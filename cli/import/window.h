/* The part of the text that is being searched. A terminal or a mail program may wrap a line anywhere, so the
 * text is kept without blanks and quotation marks, and what stood before each character is kept beside it.
 * Only two numbers stay apart, by one space or one line feed. */
#ifndef CLI_IMPORT_WINDOW_H
#define CLI_IMPORT_WINDOW_H

#include <stdbool.h>
#include <stddef.h>

#define WINDOW_SIZE (1 << 18)
#define WINDOW_MOST_ADDED (1 << 16) /* in one call */
#define WINDOW_AHEAD 16384          /* how far past its start a message may be read */
#define WINDOW_BEHIND 256           /* and how far before it */

enum gap {
    GAP_NONE,
    GAP_CUT, /* a line's end that looks like a terminal's edge, so a word or a number may go on */
    GAP_SPACE,
    GAP_LINE,
};

struct window {
    /* Looks for messages that start from `from` to before `to`, and returns where to go on. */
    size_t (*search)(struct window *window, size_t from, size_t to);
    size_t searched, length;
    enum gap next_gap;
    char text[WINDOW_SIZE + 8]; /* terminated, and with room to load a whole word at the end */
    unsigned char gaps[WINDOW_SIZE + 8];
};

void window_add(struct window *window, const char *text, size_t length);
void window_add_gap(struct window *window, enum gap gap);
/* Searches what is left. */
void window_finish(struct window *window);

static inline enum gap window_gap_before(const struct window *window, const char *at)
{
    return window->gaps[at - window->text];
}

#endif
