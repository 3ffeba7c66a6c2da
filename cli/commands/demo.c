#include <errno.h>
#include <stdlib.h>

#include "cli/bundle/scratch.h"
#include "cli/cli.h"
#include "cli/render/colour.h"
#include "cli/render/report.h"
#include "cli/render/rows.h"

#define DEMO_LOG(name, story) extern const char demo_##name##_start[], demo_##name##_end[];
#include "cli/demo/logs.def"
#undef DEMO_LOG

static const struct stored_log {
    const char *name, *story;
    const char *start, *end;
} stored_logs[] = {
#define DEMO_LOG(name, story) {#name, story, demo_##name##_start, demo_##name##_end},
#include "cli/demo/logs.def"
#undef DEMO_LOG
};

/* These rows name the log's folder, which is gone when the demo ends. */
static bool names_folder(const char *row)
{
    return text_starts_with(row, "  saved in ") || text_starts_with(row, "  replay ");
}

static bool continues_row(const char *line)
{
    return strspn(line, " ") >= TEXT_COLUMN;
}

static void print_verdict(const struct passage *passage)
{
    if (passage->kind != PASSAGE_INCIDENT && passage->kind != PASSAGE_RANKS)
        return;
    char *lines = must(strdup(passage->lines)), *rest = lines;
    bool is_shown = true;
    for (const char *line; (line = strsep(&rest, "\n")) && *line;) {
        if (!continues_row(line))
            is_shown = !names_folder(line);
        char *whole = format_text("%s\n", line);
        if (is_shown)
            colour_print(stdout, whole, COLOUR_FAILURE);
        free(whole);
    }
    free(lines);
    putchar('\n');
}

static bool write_bundle(const struct stored_log *log, const char *file)
{
    FILE *out = fopen(file, "we");
    bool is_written = out && fwrite(log->start, (size_t)(log->end - log->start), 1, out) == 1;
    if (out && fclose(out) == 0 && is_written)
        return true;
    return !complain("cannot write %s: %s", file, strerror(errno));
}

static bool judge_bundle(char *file)
{
    struct findings findings = {.is_among_output = true};
    struct sources sources = sources_find(1, &file);
    findings_collect(&findings, &sources);
    bool is_whole = !sources.incomplete;
    if (is_whole)
        report_passages(&findings, print_verdict);
    findings_free(&findings);
    sources_free(&sources);
    return is_whole;
}

static bool show(const struct stored_log *log, const char *folder)
{
    printf("== %zu of %zu. %s\n\n", (size_t)(log - stored_logs) + 1, COUNT_OF(stored_logs), log->story);
    char *file = format_text("%s/%s.tar.gz", folder, log->name);
    bool is_shown = write_bundle(log, file) && judge_bundle(file);
    free(file);
    return is_shown;
}

static int demo(int count, char **arguments)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    while (next_option(&demo_command, count, arguments, options, false) != -1)
        continue;
    if (optind < count)
        return complain("demo takes no arguments; to read your own logs, use `cutriage report`");
    char *folder = scratch_folder();
    if (!folder)
        return EXIT_BAD_INPUT;
    puts("These logs come from jobs on a simulated device, not from a real GPU. They are stored in this\n"
         "command, and are judged now, as your own logs would be.\n");
    bool is_shown = true;
    for (size_t i = 0; is_shown && i < COUNT_OF(stored_logs); i++)
        is_shown = show(&stored_logs[i], folder);
    free(folder);
    if (!is_shown)
        return EXIT_BAD_INPUT;
    puts("Those jobs ran on the simulated device. To watch your own: cutriage run -- python train.py");
    return EXIT_DONE;
}

const struct command demo_command = {
    .name = "demo",
    .summary = "show what it says of a few stored failures; needs no GPU",
    .help = "Usage: cutriage demo\n\n"
            "Judges a few stored logs, and prints their verdicts. The logs come from jobs on a simulated\n"
            "device. It needs no GPU, no CUDA and no Python, and leaves no files behind.\n",
    .run = demo,
};
