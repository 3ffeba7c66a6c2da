#include "cli/import/input.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "record/text.h"

#define BLOCK_SIZE (WINDOW_MOST_ADDED / 2)

static const char *other_kind_of_file(const char *bytes, size_t size)
{
    static const char picture[] = "it is a picture; copy the error as text",
                      packed[] = "it is compressed; unpack it first, or give a bundle to `cutriage report`";
    static const struct {
        const char *magic, *problem;
    } kinds[] = {
        {"\x89PNG", picture},
        {"\xff\xd8\xff", picture},
        {"GIF8", picture},
        {"\x1f\x8b", packed},
        {"PK\x03\x04", packed},
        {"%PDF-", "it is a PDF file; copy the error as text"},
        {"\177ELF", "it is a program, not text"},
        {"cutriage\x01", "it is one of cutriage's own logs; use `cutriage report`"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (size >= strlen(kinds[i].magic) && memcmp(bytes, kinds[i].magic, strlen(kinds[i].magic)) == 0)
            return kinds[i].problem;
    return NULL;
}

/* Every message is ASCII, so zeros are dropped and bytes above ASCII become spaces. That reads UTF-8, UTF-16
 * and code pages alike. Returns the new size. */
static size_t keep_ascii(char *bytes, size_t size)
{
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        if (byte > SCHAR_MAX)
            byte = ' ';
        if (byte == '\r')
            byte = '\n';
        bytes[kept] = (char)byte;
        kept += byte != 0;
    }
    return kept;
}

/* A block ends with a line. An overlong line is split at a space, which is never inside an escape. */
static size_t block_length(const char *text, size_t length)
{
    const char *last = memrchr(text, '\n', length);
    if (last)
        return (size_t)(last + 1 - text);
    if (length < BLOCK_SIZE)
        return 0;
    last = memrchr(text + length / 2, ' ', length / 2);
    return last ? (size_t)(last + 1 - text) : length;
}

const char *input_read(FILE *file, struct window *window)
{
    static char text[BLOCK_SIZE + sizeof "\n"];
    struct cleaner cleaner = {.window = window};
    size_t length = 0;
    for (bool is_first = true; !feof(file); is_first = false) {
        size_t count = fread(text + length, 1, BLOCK_SIZE - length, file);
        if (ferror(file))
            return strerror(errno);
        if (is_first && other_kind_of_file(text, count))
            return other_kind_of_file(text, count);
        length += keep_ascii(text + length, count);
        if (feof(file))
            text[length++] = '\n';

        size_t taken = block_length(text, length);
        char first_of_rest = text[taken];
        text[taken] = '\0';
        clean_block(&cleaner, text);
        text[taken] = first_of_rest;
        length -= taken;
        memmove(text, text + taken, length);
    }
    return NULL;
}
