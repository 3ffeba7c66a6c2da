/* Tells whose code a Python file holds, by its path alone. */
#ifndef VERDICT_ANALYSIS_PYTHON_FILES_H
#define VERDICT_ANALYSIS_PYTHON_FILES_H

#include <stddef.h>

enum file_owner {
    OWNER_USER,
    OWNER_PACKAGE,   /* installed, and not known to us: a library, or the user's own */
    OWNER_LAUNCHER,  /* a script that an installer wrote */
    OWNER_FRAMEWORK, /* or the standard library, or code that either has generated */
};

struct python_file {
    enum file_owner owner;
    /* The folders that tell the owner, and say nothing of the user. Any other folder may be replaced. They
     * begin with a slash, and lie in the path or are a constant. */
    const char *public_folders;
    size_t public_length;
};

struct python_file python_file_of(const char *path);

#endif
