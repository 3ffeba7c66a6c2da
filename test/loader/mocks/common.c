/* Part of every mock, plug-in and client. FILE_NAME is the file being built. */
#include "test/loader/mocks/mock.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void say(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    printf("%s: %s\n", FILE_NAME, line);
    fflush(stdout);
}

void *load_function(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    void *function = handle ? dlsym(handle, name) : NULL;
    if (!function) {
        say("%s", dlerror());
        exit(EXIT_FAILURE);
    }
    return function;
}

const char *which_library(void)
{
    return FILE_NAME;
}

/* These show a shim that loads a library of its own accord, or keeps one from being unloaded. */
__attribute__((constructor)) static void announce_load(void)
{
    say("loaded");
}

__attribute__((destructor)) static void announce_unload(void)
{
    say("unloaded");
}

int planned_status(void)
{
    const char *status = getenv("MOCK_STATUS");
    return status ? (int)strtol(status, NULL, 10) : 0;
}
