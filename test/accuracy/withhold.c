/* withhold SEED PROCESS-FOLDER...: judges each incident again without each one of its facts, and without
 * random sets of them. Less evidence may give less confidence, `unknown`, or another cause held less firmly.
 * Anything else is printed. The last line is the number of trials. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "verdict/verdict.h"

#define RANDOM_SETS 40

static const char *const fact_names[FACT_COUNT] = {
#define FACT(name, stored_name) stored_name,
#include "record/log/facts.def"
#undef FACT
};

static struct verdict whole, partial;
static unsigned trials, faults;

static void try(const struct incident *incident, const char *withheld)
{
    judge(incident, &partial);
    trials++;
    bool is_modest = partial.cause == whole.cause
                         ? partial.confidence <= whole.confidence
                         : partial.confidence < whole.confidence || partial.confidence == POSSIBLE;
    if (is_modest)
        return;
    faults++;
    printf("without %s, %s (%s) becomes %s (%s)\n", withheld, cause_name(whole.cause),
           confidence_name(whole.confidence), cause_name(partial.cause), confidence_name(partial.confidence));
}

/* An index of -1 stands for every index. */
static void remove_fact(struct facts *facts, enum fact fact, int index)
{
    size_t kept = 0;
    for (size_t i = 0; i < facts->count; i++)
        if (facts->lines[i].fact != fact || (index >= 0 && facts->lines[i].index != index))
            facts->lines[kept++] = facts->lines[i];
    facts->count = kept;
}

static void withhold_facts(const struct incident *incident, unsigned *seed)
{
    const struct facts *all = &incident->facts;
    struct incident less = *incident;
    less.facts.lines = calloc(all->count + 1, sizeof *all->lines);
    for (size_t trial = 0; less.facts.lines && all->count && trial < all->count + RANDOM_SETS; trial++) {
        char buffer[256];
        struct text names = TEXT_OVER(buffer);
        memcpy(less.facts.lines, all->lines, all->count * sizeof *all->lines);
        less.facts.count = all->count;
        bool is_single = trial < all->count;
        for (int i = is_single ? 1 : 2 + rand_r(seed) % 5; i > 0; i--) {
            const struct fact_line *line = &all->lines[is_single ? trial : rand_r(seed) % all->count];
            remove_fact(&less.facts, line->fact, is_single ? line->index : -1);
            text_printf(&names, "%s%s", names.length ? " and " : "", fact_names[line->fact]);
        }
        try(&less, buffer);
    }
    free(less.facts.lines);
}

/* As when a table of the log was full or lost. */
static void withhold_tables(const struct incident *incident)
{
    struct incident less = *incident;
    less.log.ledger_count = 0;
    less.log.header.dropped_allocations = 1;
    try(&less, "the ledger");
    less = *incident;
    less.creation = NULL;
    try(&less, "the handle's creation");
}

int main(int count, char **arguments)
{
    char buffer[4096];
    struct text error = TEXT_OVER(buffer);
    unsigned seed = count > 1 ? (unsigned)strtoul(arguments[1], NULL, 10) : 0;
    for (int i = 2; i < count; i++) {
        struct log process;
        if (!log_open(&process, arguments[i], LOG_SUMMARY, &error))
            break;
        for (size_t j = 0; j < process.incident_count; j++) {
            struct incident *incident = incident_open(&process, &process.incidents[j], &error);
            if (!incident)
                break;
            judge(incident, &whole);
            withhold_facts(incident, &seed);
            withhold_tables(incident);
            incident_free(incident);
        }
        log_close(&process);
    }
    printf("%s%s%u\n", buffer, error.length ? "\n" : "", trials);
    return faults || error.length;
}
