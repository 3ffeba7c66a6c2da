/* Every step also takes errors=ignore, and when=later, which only prepares it for the step `go`.
 * repeat=N runs it N times, wait=yes waits for the stream after each, and thread=own gives it a thread. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "test/accuracy/job/job.h"

cudaStream_t stream;

void check(const char *what, int status)
{
    if (!succeeded(what, status) && !option_is("errors", "ignore"))
        exit(EXIT_FAILURE);
}

static const struct step *find_step(const char *name)
{
    const struct step *const lists[] = {runtime_steps, blas_steps, dnn_steps, lifetime_steps};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++)
        for (const struct step *step = lists[i]; step->name; step++)
            if (strcmp(step->name, name) == 0)
                return step;
    fprintf(stderr, "there is no step '%s'\n", name);
    exit(EX_USAGE);
}

static void *run_step(void *step)
{
    for (int i = option("repeat", 1); i > 0; i--) {
        ((const struct step *)step)->run();
        if (option_is("wait", "yes"))
            CHECK(cudaStreamSynchronize, stream);
    }
    return NULL;
}

static void run_in_own_thread(const struct step *step)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_step, (void *)step) != 0)
        abort();
    pthread_join(thread, NULL);
}

static void take_step(char **words)
{
    static char **prepared;
    bool resumes = prepared && strcmp(words[0], "go") == 0;
    words = resumes ? prepared : words;
    const struct step *step = find_step(words[0]);
    char known[512];
    snprintf(known, sizeof known, "errors when repeat wait thread %s", step->options);
    options_parse(words, known);
    if (!resumes && step->prepare)
        step->prepare();
    if (!resumes && option_is("when", "later"))
        prepared = words;
    else if (option_is("thread", "own"))
        run_in_own_thread(step);
    else
        run_step((void *)step);
}

int main(int count, char **words)
{
    for (int first = 1, i = 1; i <= count; i++) {
        if (i < count && strcmp(words[i], "+") != 0)
            continue;
        words[i] = NULL;
        if (i > first)
            take_step(words + first);
        first = i + 1;
    }
    return 0;
}
