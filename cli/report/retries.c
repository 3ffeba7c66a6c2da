#include "cli/report/retries.h"

#include <stdlib.h>
#include <uthash.h>

#include "cli/cli.h"
#include "probes/reference/retry.h"

/* For each SPEC: a few milliseconds. A limit on the sum would let one rank's verdict depend on the others. */
#define RETRY_OPERATIONS 20000000

struct retry {
    char *spec;
    char *facts;
    UT_hash_handle hh;
};

static struct retry *run_retry(const struct incident *incident)
{
    char buffer[1024];
    struct text facts = TEXT_OVER(buffer);
    retry_generated(&facts, &incident->model, RETRY_OPERATIONS);
    struct retry *retry = must(calloc(1, sizeof *retry));
    retry->spec = must(strdup(incident->call.shape->spec));
    retry->facts = must(strdup(buffer));
    return retry;
}

void retry_if_never_retried(struct retry **known, struct incident *incident)
{
    if (!(incident->state.flags & INCIDENT_QUIET) || fact_text(&incident->facts, FACT_REFERENCE_OUTCOME))
        return;
    struct retry *retry;
    HASH_FIND_STR(*known, incident->call.shape->spec, retry);
    if (!retry) {
        retry = run_retry(incident);
        HASH_ADD_KEYPTR(hh, *known, retry->spec, strlen(retry->spec), retry);
    }
    facts_parse(&incident->facts, retry->facts);
}

void retries_free(struct retry *known)
{
    struct retry *retry = known;
    HASH_CLEAR(hh, known);
    for (struct retry *next; retry; retry = next) {
        next = retry->hh.next;
        free(retry->spec);
        free(retry->facts);
        free(retry);
    }
}
