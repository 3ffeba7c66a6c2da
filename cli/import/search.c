/* Slides a window over the cleaned text, and tries the formats whose triggers could begin at each word. */
#include <ctype.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/import/formats.h"
#include "cli/import/input.h"

#define WINDOW_SIZE (1 << 18)
#define KEY_LENGTH 3
#define KEY_BITS 5

static const struct format *const tables[] = {tensorflow_formats, pytorch_formats, convolution_formats,
                                              darknet_formats,    warning_formats, loader_formats,
                                              message_formats,    status_formats,  version_formats};

struct search {
    struct reading *reading;
    struct link {
        const struct format *format;
        uint16_t next;
    } * links; /* counted from 1 */
    size_t link_count;
    uint16_t chains[1 << KEY_LENGTH * KEY_BITS];
    size_t position, length;
    char window[WINDOW_SIZE];
};

/* The low bits are the same in either letter case. */
static unsigned key_of(const char *at)
{
    unsigned key = 0;
    for (int taken = 0; *at && taken < KEY_LENGTH; at++)
        if (!scan_is_blank(*at))
            key |= (*at & ((1U << KEY_BITS) - 1)) << KEY_BITS * taken++;
    return key;
}

static void index_formats(struct search *search)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct format *format = tables[i]; format->trigger; format++) {
            APPEND(search->links, search->link_count)->format = format;
            uint16_t *end = &search->chains[key_of(format->trigger)];
            while (*end)
                end = &search->links[*end - 1].next;
            *end = (uint16_t)search->link_count;
        }
}

const char *format_start(const struct format *format, const char *at)
{
    for (const char *character = format->trigger; *character; character++)
        if (*character != ' ')
            while (scan_is_blank(*--at))
                continue;
    return at;
}

static const char *try_formats(const struct search *search, const char *word)
{
    for (unsigned link = search->chains[key_of(word)]; link; link = search->links[link - 1].next) {
        const struct format *format = search->links[link - 1].format;
        const char *at = word;
        if (scan(&at, format->trigger) && format->read(search->reading, format, &at) && at > word)
            return at;
    }
    return word + 1;
}

static void search_up_to(struct search *search, size_t end)
{
    const char *at = search->window + search->position;
    search->window[search->length] = '\0';
    while (at < search->window + end)
        at =
            isalpha((unsigned char)*at) && !isalnum((unsigned char)at[-1]) ? try_formats(search, at) : at + 1;
    /* The character before the position stays, to tell whether a word begins there. */
    search->length -= (size_t)(at - 1 - search->window);
    memmove(search->window, at - 1, search->length);
    search->position = 1;
}

static void take_text(void *context, const char *text, size_t length)
{
    struct search *search = context;
    if (search->length + length >= WINDOW_SIZE)
        search_up_to(search, search->length - SCAN_REACH);
    memcpy(search->window + search->length, text, length);
    search->length += length;
}

const char *formats_search(struct reading *reading, int descriptor)
{
    struct search *search = must(calloc(1, sizeof *search));
    search->reading = reading;
    search->position = search->length = 1;
    index_formats(search);
    const char *problem = input_read(descriptor, &(struct cleaner){.put = take_text, .context = search});
    search_up_to(search, search->length);
    reading_close(reading);
    free(search->links);
    free(search);
    return problem;
}
