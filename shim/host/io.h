/* Input and output that cannot hang or harm the job. Call these under a guard. */
#ifndef SHIM_HOST_IO_H
#define SHIM_HOST_IO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Moves a new descriptor above 2, where the job's own prints cannot land in it. Passes -1 on. */
int descriptor_lift(int descriptor);

/* Opens FOLDER/NAME, not through a link, and closed on exec. */
int file_open(const char *folder, const char *name, int flags, mode_t mode);
bool file_write_at(int descriptor, const void *bytes, size_t size, off_t offset);
/* For memory that other threads write meanwhile, where the reader can tell what may be torn. Only the kernel
 * reads it: a preloaded wrapper of pwrite, such as a sanitizer's, would race with them. */
bool file_write_live_at(int descriptor, const void *bytes, size_t size, off_t offset);
bool file_append(const char *folder, const char *name, const void *bytes, size_t size);
/* Removes a folder that holds only files. */
void folder_remove(const char *folder);

bool descriptor_wait(int descriptor, short events, int64_t deadline);

/* Prints on the job's stderr, unless CUTRIAGE_QUIET is set or descriptor 2 has become something else.
 * False if not all of it went out. */
bool print_to_job(const char *bytes, size_t size, int64_t deadline);
/* For a warning that the variable which asks for quiet may itself be mistyped. */
bool print_even_if_quiet(const char *bytes, size_t size, int64_t deadline);
/* Whether a notebook or a test runner shows them, so that print_to_job must not. */
bool verdicts_are_held(void);

/* Copies from memory that may not be there. */
bool memory_read(void *buffer, uint64_t address, size_t size);

/* The same for many copies. It holds two descriptors. */
struct memory_reader {
    int inlet, outlet;
};

bool memory_reader_open(struct memory_reader *reader);
bool memory_reader_copy(const struct memory_reader *reader, void *buffer, uint64_t address, size_t size);
void memory_reader_close(const struct memory_reader *reader);

#endif
