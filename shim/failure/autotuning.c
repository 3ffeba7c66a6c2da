#include "shim/failure/autotuning.h"

#include <string.h>

#include "shim/recorder/ring.h"

/* A job that goes on asking is not choosing: it ignores the answer. */
#define REFUSALS_LIMIT 3

static const char *skip_choices(const char *line)
{
    while (text_starts_with(line, " algo=") || text_starts_with(line, " workspace="))
        line = strchrnul(line + 1, ' ');
    return line;
}

static bool differ_only_in_choices(const char *one, const char *other)
{
    for (;; one++, other++) {
        one = skip_choices(one);
        other = skip_choices(other);
        if (*one != *other)
            return false;
        if (!*one)
            return true;
    }
}

static bool have_one_algorithm(const char *one, const char *other)
{
    const char *first = strstr(one, " algo="), *second = strstr(other, " algo=");
    /* Where the algorithm is not known, another workspace is the only sign of another. */
    if (!first && !second)
        return strcmp(one, other) == 0;
    if (!first || !second)
        return false;
    size_t length = strcspn(first + 1, " ");
    return length == strcspn(second + 1, " ") && strncmp(first + 1, second + 1, length) == 0;
}

bool autotuning_found_another_way(uint32_t shape, const char *line, uint64_t problem)
{
    const struct process *process = this_thread.process;
    const uint64_t *successes = ((const struct thread_file *)this_thread.file)->counts;
    const struct shape_entry *shapes = section_items(process->file, &process->file->shapes);
    const char *lines = section_items(process->file, &process->file->lines);
    if (shape & SHAPE_SPILLED || __atomic_load_n(&shapes[shape].failures, __ATOMIC_RELAXED) > REFUSALS_LIMIT)
        return false;
    bool found = false;
    for (uint64_t i = 0; i < section_count(&process->file->shapes); i++) {
        if (!successes[i] || process->shape_solves[i] != problem ||
            !differ_only_in_choices(lines + shapes[i].offset, line))
            continue;
        if (have_one_algorithm(lines + shapes[i].offset, line))
            return false;
        found = true;
    }
    return found;
}
