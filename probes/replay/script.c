#include "probes/replay/script.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define VARIABLE_SIZE 64
#define LINE_WIDTH 100

struct argument spelled(uint64_t value, const char *format, ...)
{
    struct argument argument = {.value = value};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(argument.text, sizeof argument.text, format, arguments);
    va_end(arguments);
    return argument;
}

struct argument number(int64_t value)
{
    return value == INT64_MIN ? spelled((uint64_t)value, "INT64_MIN") : spelled(value, "%" PRId64, value);
}

struct argument translated(const struct argument *table, size_t count, int64_t value, const char *type)
{
    if ((uint64_t)value < count && table[value].text[0])
        return table[value];
    /* -1 is no library's name for anything, so a value that this one lacks is refused as it should be. */
    int32_t vendor = IS_FOREIGN(value) ? FOREIGN_VALUE(value) : -1;
    return spelled((uint64_t)vendor, "(%s)%d", type, vendor);
}

void script_line(struct script *script, const char *format, ...)
{
    if (!script->source)
        return;
    va_list arguments;
    va_start(arguments, format);
    fputs(format[0] == '#' ? "" : "    ", script->source);
    vfprintf(script->source, format, arguments);
    fputc('\n', script->source);
    va_end(arguments);
}

void script_list_item(FILE *out, int *column, const char *separator, const char *item, int indent)
{
    *column += fprintf(out, "%s", separator);
    if (*column + 3 + (int)strlen(item) > LINE_WIDTH)
        *column = fprintf(out, "\n%*s%s", indent, "", item) - 1;
    else
        *column += fprintf(out, "%s%s", *separator ? " " : "", item);
}

void *script_store(struct script *script, size_t size)
{
    uint64_t *place = script->storage + script->stored;
    script->stored += (size + sizeof *place - 1) / sizeof *place;
    if (script->stored > COUNT_OF(script->storage))
        abort();
    return place;
}

struct argument script_variable(struct script *script, const char *type, const char *name)
{
    struct argument variable = spelled(0, "%s", name);
    variable.variable = script_store(script, VARIABLE_SIZE);
    script_line(script, "%s %s;", type, name);
    return variable;
}

uint64_t value_of(struct argument argument)
{
    return argument.variable ? *argument.variable : argument.value;
}

struct argument script_array(struct script *script, const char *type, size_t size,
                             const struct argument *values, int count)
{
    char buffer[512];
    struct text list = TEXT_OVER(buffer);
    char *stored = script_store(script, size * (size_t)count);
    for (int i = 0; i < count; i++) {
        uint64_t value = value_of(values[i]);
        /* CUDA runs only on little-endian processors, where the low bytes come first. */
        memcpy(stored + size * (size_t)i, &value, size);
        text_printf(&list, "%s%s", i ? ", " : "", values[i].text);
    }
    struct argument array = spelled((uintptr_t)stored, "values%d", ++script->array_count);
    script_line(script, "%s %s[] = {%s};", type, array.text, count ? buffer : "0");
    return array;
}

struct argument address_of(struct argument variable)
{
    return spelled((uintptr_t)variable.variable, "&%s", variable.text);
}

struct argument script_workspace(struct script *script, struct argument bytes)
{
    if (!bytes.variable && !bytes.value)
        return NO_POINTER;
    return script->allocate(script, "workspace", bytes, script->plan->misalignment[OPERAND_WORKSPACE]);
}

void script_call_entry(struct script *script, const struct role *roles, size_t count)
{
    struct argument arguments[ARGUMENTS_MAX];
    size_t used = 0;
    for (const char *word = script->plan->entry->signature; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " "), i = 0;
        while (i < count && (strlen(roles[i].name) != length || strncmp(roles[i].name, word, length) != 0))
            i++;
        if (i == count || used == ARGUMENTS_MAX)
            abort();
        arguments[used++] = roles[i].argument;
        word += length;
    }
    script->call(script, script->plan->entry->name, arguments, used);
}

void script_perform(struct script *script)
{
    enum library_kind library = script->plan->entry->library;
    if (library == LIBRARY_CUBLAS)
        script_gemm(script);
    else if (library == LIBRARY_CUBLASLT)
        script_lt(script);
    else if (script->plan->entry->action == ACTION_BACKEND)
        script_backend(script);
    else if (library == LIBRARY_CUDNN)
        script_conv(script);
    else
        script_copy(script);
}
