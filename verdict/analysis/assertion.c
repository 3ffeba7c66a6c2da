#include "verdict/analysis/assertion.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define NAME_SIZE 256

bool assertion_at(const struct facts *facts, int index, struct assertion *assertion)
{
    const char *condition = fact_text_at(facts, FACT_ASSERTION_CONDITION, index);
    if (!condition)
        return false;
    int64_t line = fact_at(facts, FACT_ASSERTION_LINE, index);
    *assertion = (struct assertion){
        .file = fact_text_at(facts, FACT_ASSERTION_FILE, index) ?: "",
        .line = line > 0 ? line : 0,
        .function = fact_text_at(facts, FACT_ASSERTION_FUNCTION, index) ?: "",
        .condition = condition,
        .meaning = condition_find(condition),
    };
    return true;
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* The function's own name is the last word before its parameters, and outside any template's brackets. */
static void find_own_name(const char *signature, struct text *name)
{
    const char *word = signature;
    size_t length = 0;
    int depth = 0;
    for (const char *at = signature; *at; at++) {
        if (*at == '<')
            depth++;
        else if (*at == '>' && depth > 0)
            depth--;
        else if (*at == '(' && depth == 0 && !text_starts_with(at, "(anonymous"))
            break;
        if (depth > 0 || !is_name_character(*at))
            continue;
        if (at != word + length) {
            word = at;
            length = 0;
        }
        length++;
    }
    text_add_bytes(name, word, length);
}

static bool names_kernel(const struct assertion *assertion, const char *kernel)
{
    char buffer[NAME_SIZE], mangled[NAME_SIZE + 24];
    struct text name = TEXT_OVER(buffer);
    find_own_name(assertion->function, &name);
    if (!name.length)
        return false;
    if (!text_starts_with(kernel, "_Z"))
        return strcmp(kernel, buffer) == 0;
    snprintf(mangled, sizeof mangled, "%zu%s", name.length, buffer);
    return strstr(kernel, mangled) != NULL;
}

/* nvcc names an anonymous namespace after its file: Loss.cu gives "..._7_Loss_cu_...". */
static bool comes_from_file(const struct assertion *assertion, const char *kernel)
{
    char part[NAME_SIZE];
    snprintf(part, sizeof part, "_%zu_%s_", strlen(assertion->file), assertion->file);
    for (char *at = part; *at; at++)
        if (!is_name_character(*at))
            *at = '_';
    return assertion->file[0] && strstr(kernel, part);
}

static bool is_of_family(const struct assertion *assertion, const char *kernel)
{
    const struct condition *meaning = assertion->meaning;
    return meaning && meaning->kernels && strstr(kernel, meaning->kernels);
}

enum assertion_match assertion_match(const struct assertion *assertion, const struct logged_call *call)
{
    const char *kernel = call->shape->kernel;
    if (call->shape->kind != CALL_LAUNCH || !kernel)
        return ASSERTION_NO_MATCH;
    if (names_kernel(assertion, kernel))
        return ASSERTION_NAMES_KERNEL;
    /* One file has kernels of several families. */
    if (is_of_family(assertion, kernel))
        return ASSERTION_FITS_KERNEL;
    bool has_family = assertion->meaning && assertion->meaning->kernels;
    if (!has_family && comes_from_file(assertion, kernel))
        return ASSERTION_FITS_KERNEL;
    return ASSERTION_NO_MATCH;
}

static bool fits_any_launch(const struct incident *incident, const struct assertion *assertion)
{
    for (size_t i = 0; i < incident->log.call_count; i++)
        if (assertion_match(assertion, &incident->log.calls[i]))
            return true;
    for (size_t i = 0; i < incident->graph_call_count; i++)
        if (assertion_match(assertion, &incident->graph_calls[i].call))
            return true;
    return false;
}

bool assertion_of(const struct incident *incident, struct assertion *assertion)
{
    struct assertion each;
    if (!assertion_at(&incident->facts, 1, &each))
        return assertion_at(&incident->facts, 0, assertion);
    int fitting = 0;
    for (int i = 0; i < ASSERTIONS_MAX && assertion_at(&incident->facts, i, &each); i++) {
        if (fits_any_launch(incident, &each)) {
            *assertion = each;
            fitting++;
        }
    }
    return fitting == 1;
}
