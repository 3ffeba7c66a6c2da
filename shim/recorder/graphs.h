/* Writes the ring of captured calls, which record/log/captured.h describes. */
#ifndef SHIM_RECORDER_GRAPHS_H
#define SHIM_RECORDER_GRAPHS_H

#include "shim/recorder/ring.h"

#define CAPTURED_CAPACITY 8192
#define CAPTURED_ENTRIES_CAPACITY (1 << 16)

/* It is made at the end of the first capture. */
struct graphs_file {
    struct thread_header header;
    struct record ring[CAPTURED_CAPACITY];
    uint64_t entries[CAPTURED_ENTRIES_CAPACITY];
};

#define CAPTURE_NOT_IN_RING UINT64_MAX

/* For the call that ends a capture. Keeps this thread's calls on `stream`, from its ring's index `first`. */
void graphs_keep(uint64_t graph, uint64_t stream, uint64_t first);
/* For the call that instantiates a graph. */
void graphs_note_executable(uint64_t graph, uint64_t executable);

#endif
