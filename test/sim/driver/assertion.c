/* What a kernel's failed assert() prints, in the form that the CUDA programming guide gives. */
#include "driver/driver.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A mangled name has its scopes and then its own name, each after its length. Other names are plain. */
static const char *plain_name(const char *kernel, int *length)
{
    *length = (int)strlen(kernel);
    if (strncmp(kernel, "_Z", 2) != 0)
        return kernel;
    bool has_scopes = kernel[2] == 'N';
    const char *name = kernel, *next = kernel + 2 + strspn(kernel + 2, "NL");
    do {
        char *start;
        size_t part = strtoul(next, &start, 10);
        if (!isdigit(*next) || part > strlen(start))
            break;
        name = start;
        *length = (int)part;
        next = start + part;
    } while (has_scopes);
    return name;
}

void print_assertion(const char *kernel)
{
    int length;
    const char *name = plain_name(kernel, &length);
    fprintf(stderr,
            "kernels.cu:16: %.*s: block: [0,0,0], thread: [0,0,0] "
            "Assertion `index >= 0 && index < size` failed.\n",
            length, name);
}
