#include "test/scenarios/steps/steps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

static char **remaining;

void skip_past(const char *name)
{
    while (*remaining && strncmp(*remaining++, name, strlen(name)) != 0)
        continue;
}

static const struct step *find_step(const struct step *steps, const char *name)
{
    for (; steps->name; steps++)
        if (strcmp(steps->name, name) == 0)
            return steps;
    return NULL;
}

int main(int argc, char **argv)
{
    /* So that a kill loses no output and a fork repeats none. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (remaining = argv + (argc > 0); *remaining;) {
        char *number = *remaining++;
        const char *name = strsep(&number, "=");
        const struct step *step = find_step(cuda_steps, name);
        if (!step)
            step = find_step(process_steps, name);
        if (!step)
            step = find_step(hazard_steps, name);
        if (!step)
            step = find_step(host_steps, name);
        if (!step)
            step = find_step(sequel_steps, name);
        if (!step) {
            fprintf(stderr, "steps: no step is called '%s'\n", name);
            return EX_USAGE;
        }
        step->run(number ? (int)strtol(number, NULL, 10) : 1);
    }
    return 0;
}
