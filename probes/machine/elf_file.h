/* Questions about a program or a library on disk, answered by elfutils' libelf. libdwfl is left out on
 * purpose: it may fetch debug information from the network. */
#ifndef PROBES_MACHINE_ELF_FILE_H
#define PROBES_MACHINE_ELF_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FUNCTION_NAME_SIZE 512

struct function_query {
    uint64_t address;              /* as the file counts, without the load address */
    char name[FUNCTION_NAME_SIZE]; /* mangled; empty if no function holds the address */
};

/* Fills in the names, from the full symbol table or, in a stripped file, from the exported names. */
void elf_file_name_functions(const char *path, struct function_query *queries, size_t count);

/* Empty if the file has none, or cannot be read. */
void elf_file_soname(const char *path, char *soname, size_t size);

#endif
