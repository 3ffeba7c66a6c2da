#include "verdict/caveats.h"

#include <inttypes.h>
#include <string.h>

#include "verdict/analysis/python_notes.h"
#include "verdict/analysis/versions.h"

/* Texts that name paths may differ on every host. Past this many of one sort, processes are only counted. */
#define TEXTS_FOR_EACH_ID 4

/* Finds the caveat that a text is counted in, and makes it if need be. */
static struct caveat *find_or_add(struct caveats *caveats, const char *id, const char *text)
{
    size_t texts = 0;
    for (struct caveat *caveat = caveats->items; caveat < caveats->items + caveats->count; caveat++) {
        if (strcmp(caveat->note.id, id) != 0)
            continue;
        if (caveat->is_of_others || strcmp(caveat->note.text, text) == 0)
            return caveat;
        texts++;
    }
    if (caveats->count == CAVEATS_MAX)
        return NULL;
    struct caveat *added = &caveats->items[caveats->count++];
    added->note.id = id;
    added->is_of_others = texts == TEXTS_FOR_EACH_ID;
    text_copy(added->note.text, sizeof added->note.text, text);
    return added;
}

static void count_caveat(struct caveats *caveats, const char *id, const char *text, uint64_t losses)
{
    struct caveat *caveat = find_or_add(caveats, id, text);
    if (!caveat)
        return;
    if (__builtin_add_overflow(caveat->losses, losses, &caveat->losses))
        caveat->losses = UINT64_MAX;
    if (caveat->last_process != caveats->processes)
        caveat->processes++;
    caveat->last_process = caveats->processes;
}

void caveats_add_process(struct caveats *caveats, const struct log *log, size_t unsaved)
{
    const struct process_header *header = &log->header;
    const struct {
        uint64_t count;
        const char *id, *text;
    } losses[] = {
        {header->dropped_incidents, "incidents-dropped", "failures have no saved incident, for lack of room"},
        {header->dropped_allocations, "allocations-dropped", "allocations did not fit the ledger"},
        {header->unsaved_threads, "threads-unsaved", "threads could not be given a log file"},
        {header->unwrapped_functions, "functions-unwrapped",
         "look-ups of CUDA functions could not be intercepted"},
        {unsaved, "incidents-unsaved",
         "of the incidents could not be saved; `cutriage log --failed` lists the calls"},
    };
    caveats->processes++;
    struct notes libraries = {0};
    versions_caveats(&libraries, log);
    python_caveats(&libraries, log);
    for (size_t i = 0; i < libraries.count; i++)
        count_caveat(caveats, libraries.items[i].id, libraries.items[i].text, 0);
    for (size_t i = 0; i < COUNT_OF(losses); i++)
        if (losses[i].count)
            count_caveat(caveats, losses[i].id, losses[i].text, losses[i].count);
}

bool caveat_is_commonplace(const struct caveat *caveat)
{
    return strcmp(caveat->note.id, "library-unseen") == 0 || strcmp(caveat->note.id, "library-unhooked") == 0;
}

struct note caveat_note(const struct caveats *caveats, size_t index)
{
    const struct caveat *caveat = &caveats->items[index];
    struct note note = {.id = caveat->note.id};
    struct text text = TEXT_OVER(note.text);
    if (caveat->is_of_others)
        text_add(&text, "and more of this sort, such as: ");
    if (caveat->losses)
        text_printf(&text, "%" PRIu64 " ", caveat->losses);
    text_add(&text, caveat->note.text);
    bool goes_without_saying = caveat->processes == caveats->processes && !caveat->losses;
    if (caveats->processes > 1 && !goes_without_saying)
        text_printf(&text, " (in %zu of %zu processes)", caveat->processes, caveats->processes);
    return note;
}
