/* Places an address in the GPU code of one module, as a core dump holds it: with the addresses at which it
 * was loaded. */
#ifndef PROBES_MACHINE_CUBIN_H
#define PROBES_MACHINE_CUBIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The strings are to be freed, and each may be null. */
struct code_place {
    char *function;
    uint64_t offset; /* in that function */
    char *kernel;    /* known only if the function is one, or was compiled into one's section */
    uint64_t kernel_entry;
    char *file; /* known only if the code was compiled with a line table */
    int line;
};

/* False if no function of the image covers the address. The image may be damaged, and may be changed. */
bool cubin_place(char *image, size_t size, uint64_t address, struct code_place *place);
void code_place_free(struct code_place *place);

#endif
