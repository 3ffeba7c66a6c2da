#include "cli/import/window.h"

#include <limits.h>
#include <string.h>

/* In UTF-16, the frames that Rich draws around a traceback leave a per cent sign. */
static const bool is_blank[UCHAR_MAX + 1] = {
    [0 ... ' '] = true, ['"'] = true, ['\''] = true, ['`'] = true, ['%'] = true, [0x7f] = true};

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static void search_up_to(struct window *window, size_t end)
{
    window->text[window->length] = '\0';
    window->gaps[window->length] = GAP_LINE;
    window->searched = window->search(window, window->searched, end);
}

static void slide(struct window *window)
{
    search_up_to(window, window->length - WINDOW_AHEAD);
    size_t dropped = window->searched - WINDOW_BEHIND;
    window->searched -= dropped;
    window->length -= dropped;
    memmove(window->text, window->text + dropped, window->length);
    memmove(window->gaps, window->gaps + dropped, window->length);
}

void window_add(struct window *window, const char *text, size_t length)
{
    if (window->length + length + 1 >= WINDOW_SIZE)
        slide(window);
    size_t end = window->length;
    enum gap gap = window->next_gap;
    for (size_t i = 0; i < length; i++) {
        char character = text[i];
        if (is_blank[(unsigned char)character]) {
            if (gap < GAP_SPACE)
                gap = GAP_SPACE;
            continue;
        }
        if (gap >= GAP_SPACE && is_digit(character) && end && is_digit(window->text[end - 1])) {
            window->gaps[end] = GAP_NONE;
            window->text[end++] = gap == GAP_LINE ? '\n' : ' ';
        }
        window->gaps[end] = gap;
        window->text[end++] = character;
        gap = GAP_NONE;
    }
    window->length = end;
    window->next_gap = gap;
}

void window_add_gap(struct window *window, enum gap gap)
{
    if (gap > window->next_gap)
        window->next_gap = gap;
}

void window_finish(struct window *window)
{
    search_up_to(window, window->length);
}
