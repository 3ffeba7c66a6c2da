#include "cli/render/markdown.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "cli/render/report.h"
#include "cli/render/safe.h"

static void put_fence(size_t length, const char *ending)
{
    while (length--)
        putchar('`');
    fputs(ending, stdout);
}

/* Only a fence at least as long as the opening one could close it. */
static void put_block(const char *lines)
{
    size_t length = 3;
    for (const char *at = lines; (at = strchr(at, '`')); at += strspn(at, "`"))
        if (strspn(at, "`") >= length)
            length = strspn(at, "`") + 1;
    put_fence(length, "text\n");
    fputs(lines, stdout);
    put_fence(length, "\n\n");
}

static void put_passage(const struct passage *passage)
{
    static const char *const titles[] = {[PASSAGE_JOB] = "Job",
                                         [PASSAGE_INCIDENT] = "Incident",
                                         [PASSAGE_RANKS] = "Ranks",
                                         [PASSAGE_SUMMARY] = "Summary"};
    printf("### %s", titles[passage->kind]);
    if (passage->kind == PASSAGE_INCIDENT || passage->kind == PASSAGE_RANKS)
        printf(": `%s` (%s)", cause_name(passage->cause), cause_class(passage->cause));
    fputs("\n\n", stdout);
    put_block(passage->lines);
}

static void put_libraries(const struct findings *findings)
{
    char *lines;
    size_t size;
    FILE *out = must(open_memstream(&lines, &size));
    for (size_t i = 0; i < findings->library_count; i++)
        print_line(out, "%-12s %s", findings->libraries[i].version[0] ? findings->libraries[i].version : "?",
                   findings->libraries[i].path);
    fclose(out);
    fputs("### Libraries loaded\n\n", stdout);
    put_block(lines);
    free(lines);
}

void markdown_print(const struct findings *findings)
{
    fputs("## cutriage report\n\n", stdout);
    report_passages(findings, put_passage);
    if (findings->library_count)
        put_libraries(findings);
    printf("Made by cutriage " CUTRIAGE_VERSION ", with version %d of its rules.\n", RULES_VERSION);
}
