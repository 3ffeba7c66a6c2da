#include <inttypes.h>
#include <stdlib.h>
#include <uthash.h>

#include "cli/cli.h"
#include "cli/render/json.h"
#include "cli/render/safe.h"
#include "cli/report/sources.h"

struct tally {
    uint64_t succeeded, failed;
    size_t processes, last_process;
    UT_hash_handle hh;
    char spec[];
};

static void add_shape(struct tally **tallies, const struct shape *shape, size_t process)
{
    struct tally *tally;
    HASH_FIND_STR(*tallies, shape->spec, tally);
    if (!tally) {
        size_t size = strlen(shape->spec) + 1;
        tally = must(calloc(1, sizeof *tally + size));
        memcpy(tally->spec, shape->spec, size);
        HASH_ADD_STR(*tallies, spec, tally);
    }
    tally->succeeded += shape->succeeded;
    tally->processes += tally->last_process != process;
    tally->last_process = process;
    tally->failed += shape->failed;
}

/* Returns how many calls had a shape that the dictionary had no room for. */
static uint64_t count_shapes(struct sources *sources, struct tally **tallies, struct selection *selection)
{
    uint64_t uncounted = 0;
    for (size_t i = 0; i < sources->count; i++) {
        struct log log;
        if (!sources_open_selected(sources, &sources->items[i], selection, &log))
            continue;
        for (const struct shape *shape = log.shapes; shape < log.shapes + log.shape_count; shape++)
            if (shape->api && shape->kind != CALL_OTHER && shape->kind != CALL_LAUNCH)
                add_shape(tallies, shape, selection->found);
        uncounted += log.uncounted_calls;
        log_close(&log);
    }
    return uncounted;
}

static int failures_then_commonest(const struct tally *a, const struct tally *b)
{
    if (a->failed != b->failed)
        return a->failed > b->failed ? -1 : 1;
    if (a->succeeded != b->succeeded)
        return a->succeeded > b->succeeded ? -1 : 1;
    return strcmp(a->spec, b->spec);
}

static void print_json(const struct tally *tallies, uint64_t uncounted)
{
    json_t *shapes = must(json_array());
    for (const struct tally *tally = tallies; tally; tally = tally->hh.next)
        json_array_append_new(shapes,
                              json_pack("{s:o, s:I, s:I, s:I}", "spec", json_text(tally->spec), "succeeded",
                                        (json_int_t)tally->succeeded, "failed", (json_int_t)tally->failed,
                                        "processes", (json_int_t)tally->processes));
    json_print(stdout,
               must(json_pack("{s:i, s:o, s:I}", "format", JSON_FORMAT, "shapes", shapes, "uncounted",
                              (json_int_t)uncounted)),
               false);
}

static void print_text(const struct tally *tallies, uint64_t uncounted)
{
    printf("%12s %8s %9s  %s\n", "succeeded", "failed", "processes", "shape");
    for (const struct tally *tally = tallies; tally; tally = tally->hh.next)
        print_line(stdout, "%12" PRIu64 " %8" PRIu64 " %9zu  %s", tally->succeeded, tally->failed,
                   tally->processes, tally->spec);
    if (uncounted)
        printf("(%" PRIu64 " more calls had shapes that there was no room to count)\n", uncounted);
}

static int list_shapes(int count, char **arguments)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"job", required_argument, NULL, OPTION_JOB},
        {"rank", required_argument, NULL, OPTION_RANK},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    bool as_json = false;
    struct selection selection = {0};
    for (int option; (option = next_option(&shapes_command, count, arguments, options, false)) != -1;) {
        as_json |= option == 'j';
        if (!selection_take(&selection, option, optarg))
            return EXIT_BAD_INPUT;
    }
    struct sources sources = sources_find(count - optind, arguments + optind);
    struct tally *tallies = NULL;
    uint64_t uncounted = count_shapes(&sources, &tallies, &selection);
    HASH_SORT(tallies, failures_then_commonest);
    if (selection.found && as_json)
        print_json(tallies, uncounted);
    else if (selection.found)
        print_text(tallies, uncounted);

    struct tally *tally = tallies;
    HASH_CLEAR(hh, tallies);
    for (struct tally *next; tally; tally = next) {
        next = tally->hh.next;
        free(tally);
    }
    sources_free(&sources);
    return selection_exit_status(&selection, &sources);
}

const struct command shapes_command = {
    .name = "shapes",
    .summary = "list the distinct GEMMs, convolutions and copies, with counts",
    .help = "Usage: cutriage shapes [PATH...] [--job ID] [--rank N] [--json]\n\n"
            "Lists each distinct GEMM, convolution and copy of the whole run, with how often it\n"
            "succeeded and failed. PATH is as for `cutriage report`.\n\n"
            "  --job ID   only the processes of this job\n"
            "  --rank N   only the processes of this rank\n"
            "  --json     one JSON document\n",
    .run = list_shapes,
};
