/* The calls that graphs captured. A graph is launched for days after its capture has left its thread's ring,
 * so they are copied to a ring of their own, in an extra file. That holds, in order:
 *   each call of a graph, with its own entries and an ENTRY_CAPTURED
 *   the call that ended the capture, with an ENTRY_GRAPH
 *   at any later time, a call that instantiated the graph, with an ENTRY_EXECUTABLE
 * Handles are used again, so one means the latest graph or executable that had it. */
#ifndef RECORD_LOG_CAPTURED_H
#define RECORD_LOG_CAPTURED_H

#include "record/log/log.h"

struct graph_entry {
    uint64_t graph;
    uint64_t call_count; /* that come just before this one; 0 if they could not be kept */
};

struct executable_entry {
    uint64_t executable, graph;
};

struct graph_call {
    uint64_t executable; /* the handle that launches it */
    uint64_t graph_size; /* how many calls that graph has, of which some may be missing */
    struct logged_call call;
};

/* The calls of the graphs that the log's calls launched, each graph's in the order of their capture. The
 * array is to be freed, and points into the log. What cannot be read is left out. */
struct graph_call *captured_read(struct log *log, size_t *count);

#endif
