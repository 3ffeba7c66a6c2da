#include "cli/bundle/parameters.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "verdict/analysis/kernel_pointers.h"

void parameters_summarise(const struct copying *copying, const char *name, const struct incident *original)
{
    if (!original)
        return;
    struct verdict verdict;
    char buffer[KERNEL_POINTERS_MAX * 128];
    struct text facts = TEXT_OVER(buffer);
    judge(original, &verdict);
    if (verdict.suspect_count)
        kernel_pointers_summarise(&facts, original, verdict.suspects[0]);
    char *path = path_join(copying->to, name);
    FILE *out = facts.length ? fopen(path, "ae") : NULL;
    if (out) {
        fputs(buffer, out);
        fclose(out);
    }
    free(path);
}
