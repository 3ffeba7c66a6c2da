#include "shim/recorder/graphs.h"

#include <stdlib.h>

#include "record/log/captured.h"
#include "shim/host/io.h"

#define KEPT_LIMIT (2 * (size_t)RING_CAPACITY)
#define SAVED_LIMIT RING_CAPACITY
#define LINE_SIZE 200

/* In a list, newest first. */
struct kept_graph {
    struct kept_graph *older;
    uint64_t graph, executable;
    size_t count;
    struct captured_call calls[];
};

static void drop_oldest(struct kept_graph *graph)
{
    size_t total = graph->count + 1;
    while (graph->older && (total += graph->older->count + 1) <= KEPT_LIMIT)
        graph = graph->older;
    for (struct kept_graph *dropped; (dropped = graph->older);) {
        graph->older = dropped->older;
        free(dropped);
    }
}

void graphs_keep(uint64_t graph, uint64_t stream, uint64_t first)
{
    struct process *process = this_thread.process;
    const struct thread_file *file = (const struct thread_file *)this_thread.file;
    uint64_t end = file->header.ring.used, latest = process_calls(process);
    bool is_whole = end - first < RING_CAPACITY;
    struct kept_graph *kept = malloc(sizeof *kept + (is_whole ? end - first : 0) * sizeof *kept->calls);
    if (!kept)
        return;
    *kept = (struct kept_graph){.graph = graph};
    for (uint64_t i = first; is_whole && i + 1 < end; i++) {
        const struct record *record = &file->ring[i % RING_CAPACITY];
        if (record->stream == stream && !record->status)
            kept->calls[kept->count++] =
                (struct captured_call){.seq = latest - (end - 1 - i), .record = *record};
    }
    lock_take(&process->lock);
    kept->older = process->graphs;
    process->graphs = kept;
    drop_oldest(kept);
    lock_release(&process->lock);
}

/* Either handle may have had an earlier life. */
void graphs_note_executable(uint64_t graph, uint64_t executable)
{
    struct process *process = this_thread.process;
    bool found = false;
    lock_take(&process->lock);
    for (struct kept_graph *kept = process->graphs; kept; kept = kept->older) {
        bool is_it = !found && kept->graph == graph;
        if (is_it || kept->executable == executable)
            kept->executable = is_it ? executable : 0;
        found |= is_it;
    }
    lock_release(&process->lock);
}

static bool was_launched(const struct process *process, uint64_t executable)
{
    return executable && __atomic_load_n(&process->launched_graphs[hash_mix(0, executable) % LAUNCHED_GRAPHS],
                                         __ATOMIC_RELAXED) == executable;
}

void graphs_save(struct process *process, const char *folder)
{
    const size_t size = SAVED_LIMIT * (size_t)LINE_SIZE;
    lock_take(&process->lock);
    char *buffer = process->graphs ? malloc(size) : NULL;
    struct text facts = buffer ? text_over(buffer, size) : (struct text){0};
    int count = 0;
    for (struct kept_graph *kept = process->graphs; buffer && kept; kept = kept->older) {
        if (!was_launched(process, kept->executable) || count + kept->count > SAVED_LIMIT)
            continue;
        for (struct captured_call *call = kept->calls; call < kept->calls + kept->count; call++) {
            call->executable = kept->executable;
            call->graph_size = kept->count;
            captured_add(&facts, count++, call);
        }
    }
    lock_release(&process->lock);
    if (count)
        file_append(folder, FACTS_FILE, facts.data, facts.length);
    free(buffer);
}
