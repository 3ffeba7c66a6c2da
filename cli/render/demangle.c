#include "cli/render/demangle.h"

#include <demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "record/call/call.h"

/* The demangler refuses a name of over 1,024 bytes unless it is told not to, since it works on the stack. It
 * needs up to 200 bytes there for each of the name's. */
#define LONGEST_DEMANGLED 16384

struct output {
    struct text *text;
    size_t left;
    jmp_buf full;
};

/* A short name can stand for an enormous one. This form of the demangler allocates nothing, so it can be left
 * in the middle. */
static void add_piece(const char *piece, size_t size, void *context)
{
    struct output *output = context;
    text_add_bytes(output->text, piece, size < output->left ? size : output->left);
    if (size > output->left)
        longjmp(output->full, 1);
    output->left -= size;
}

/* For a name that is too long for the demangler, or that was cut: its namespaces and its own name, which come
 * before any template arguments. False if it does not begin with those. */
static bool add_leading_names(struct output *output, const char *name)
{
    if (!text_starts_with(name, "_Z"))
        return false;
    const char *at = name + strlen("_Z") + strspn(name + strlen("_Z"), "NL");
    size_t count = 0;
    for (; *at >= '1' && *at <= '9'; count++) {
        char *start;
        size_t length = strtoul(at, &start, 10);
        if (strnlen(start, length) < length)
            return false;
        if (count)
            add_piece("::", strlen("::"), output);
        add_piece(start, length, output);
        at = start + length;
    }
    if (!count || *at != 'I')
        return false;
    add_piece("<...>", strlen("<...>"), output);
    return true;
}

static int options_for(const char *name, enum name_form form)
{
    int options = form == NAME_SHORT ? DMGL_NO_OPTS : DMGL_PARAMS | DMGL_ANSI;
    return strlen(name) <= LONGEST_DEMANGLED ? options | DMGL_NO_RECURSE_LIMIT : options;
}

static void start_again(struct output *output, size_t start, size_t limit)
{
    output->text->length = start;
    output->text->data[start] = '\0';
    output->left = limit;
}

void demangle(struct text *text, const char *name, enum name_form form, size_t limit)
{
    struct output output = {.text = text, .left = limit};
    size_t start = text->length;
    if (setjmp(output.full)) {
        text_add(text, "...");
        return;
    }
    if (cplus_demangle_v3_callback(name, options_for(name, form), add_piece, &output))
        return;
    start_again(&output, start, limit);
    if (strlen(name) >= KERNEL_NAME_SIZE - 1 && add_leading_names(&output, name))
        return;
    start_again(&output, start, limit);
    add_piece(name, strlen(name), &output);
}
