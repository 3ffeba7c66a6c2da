/* A function that an object needs, and that only the shim defines. Without us the loader would have refused
 * it. */
#ifndef SHIM_BIND_MISSING_H
#define SHIM_BIND_MISSING_H

#include <stdint.h>

enum missing_moment {
    MISSING_AT_START, /* the program would not have started */
    MISSING_AT_LOAD,  /* a dlopen would have failed, and we cannot make it */
    MISSING_AT_CALL,
};

/* Opens an incident. `caller` is an address in the object that refers to the export, or that calls it. */
void missing_report(uint32_t gate, uintptr_t caller, enum missing_moment moment);

/* The same, and then the loader's message and exit status. */
_Noreturn void missing_end_process(uint32_t gate, uintptr_t caller, enum missing_moment moment);

#endif
