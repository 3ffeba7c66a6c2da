#include "shim/host/environment.h"

#include <string.h>
#include <unistd.h>

#include "shim/host/io.h"

#define NAME_SIZE 64

static bool is_named(const struct memory_reader *memory, uintptr_t variable, const char *name)
{
    char start[NAME_SIZE];
    size_t length = strlen(name);
    return length < sizeof start && memory_reader_copy(memory, start, variable, length + 1) &&
           memcmp(start, name, length) == 0 && start[length] == '=';
}

/* 0 if there is none. */
static uintptr_t find_value(const struct memory_reader *memory, const char *name)
{
    uintptr_t variable;
    for (uintptr_t at = (uintptr_t)environ;; at += sizeof variable) {
        if (!memory_reader_copy(memory, &variable, at, sizeof variable) || !variable)
            return 0;
        if (is_named(memory, variable, name))
            return variable + strlen(name) + 1;
    }
}

/* Byte by byte, since the text may end where its mapping does. */
static bool copy_text(const struct memory_reader *memory, uintptr_t text, char *copy, size_t size)
{
    for (size_t i = 0; i < size && memory_reader_copy(memory, &copy[i], text + i, 1); i++)
        if (!copy[i])
            return true;
    return false;
}

bool environment_read(const char *name, char *value, size_t size)
{
    struct memory_reader memory;
    if (!memory_reader_open(&memory))
        return false;
    uintptr_t text = find_value(&memory, name);
    bool is_read = text && copy_text(&memory, text, value, size);
    memory_reader_close(&memory);
    return is_read;
}
