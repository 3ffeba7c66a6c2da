#include "cli/import/shapes.h"

#include <string.h>

#include "record/text.h"

struct numbers_text numbers_text(const struct numbers *numbers)
{
    struct numbers_text result;
    struct text text = TEXT_OVER(result.text);
    for (int i = 0; i < numbers->count; i++) {
        if (i)
            text_add_char(&text, 'x');
        text_add_int(&text, numbers->items[i]);
    }
    return result;
}

void numbers_channels_first(struct numbers *dims)
{
    if (dims->count < 3)
        return;
    int64_t channels = dims->items[dims->count - 1];
    memmove(dims->items + 2, dims->items + 1, (size_t)(dims->count - 2) * sizeof *dims->items);
    dims->items[1] = channels;
}

int64_t groups_that_fit(const struct numbers *x, const struct numbers *w)
{
    int64_t channels = x->items[1], in_group = w->items[1];
    if (in_group <= 0 || channels < in_group || channels % in_group != 0)
        return 1;
    return channels / in_group;
}

const char *layout_name(bool channels_last)
{
    return channels_last ? "nhwc" : "nchw";
}
