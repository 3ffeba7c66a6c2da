#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "verdict/tables/tables.h"
#include "verdict/text/explain.h"

#define WIDTH 96
#define LAST_STATUS 5999

static const struct family {
    struct library_id id;
    const char *title, *prefix;
} families[] = {
    {{.kind = LIBRARY_CUDART, .version = {13}}, "the CUDA runtime", "cudaError"},
    {{.kind = LIBRARY_DRIVER}, "the CUDA driver", "CUDA_ERROR_"},
    {{.kind = LIBRARY_CUDART, .version = {9}}, "the CUDA runtime up to 10.0", "cudaError"},
    {{.kind = LIBRARY_CUBLAS}, "cuBLAS", "CUBLAS_STATUS_"},
    {{.kind = LIBRARY_CUDNN}, "cuDNN", "CUDNN_STATUS_"},
};

static void print_wrapped(const char *lead, const char *text)
{
    int indent = (int)strlen(lead), column = printf("%s", lead);
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void explain_cause(enum cause cause)
{
    struct explanation explanation = cause_explanation(cause);
    printf("%s (%s): %s\n\n", cause_name(cause), cause_class(cause),
           verdict_headline(&(struct verdict){.cause = cause}));
    print_wrapped("", explanation.meaning);
    puts("\nHow cutriage knows:");
    print_wrapped("  ", explanation.evidence);
    puts("\nWhat to try:");
    for (const struct advice *row = advice_table; row < advice_table + advice_count; row++) {
        char line[NOTE_SIZE];
        snprintf(line, sizeof line, "%s%s%s", row->framework ? row->framework : "",
                 row->framework ? ": " : "", row->text);
        if (row->cause == cause)
            print_wrapped("  - ", line);
    }
}

static void list_causes(void)
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        printf("%-19s %-24s %s\n", cause_class(cause), cause_name(cause),
               verdict_headline(&(struct verdict){.cause = cause}));
}

static void explain_status(const struct family *family, int value, struct status status)
{
    struct status_explanation explanation = status_explanation(status);
    const char *era = family->id.kind != LIBRARY_CUDNN || !value ? "" : value < 1000 ? " 7 and 8" : " 9";
    printf("%s (%d), from %s%s\n", status.name, value, family->title, era);
    print_wrapped("  ", explanation.meaning);
    if (status.meaning == MEANING_STICKY)
        print_wrapped(
            "  ",
            "The call that reports it is seldom the one at fault, and every later call fails too, until the process is restarted.");
    if (*explanation.causes)
        print_wrapped("  causes: ", explanation.causes);
}

static bool is_named(const struct family *family, struct status status, const char *wanted)
{
    return strcasecmp(status.name, wanted) == 0 ||
           (text_starts_with(status.name, family->prefix) &&
            strcasecmp(status.name + strlen(family->prefix), wanted) == 0);
}

/* A status that one family lacks is decoded under another's name, or as its thousand. */
static bool is_own(const struct family *family, int value, struct status status)
{
    if (family->id.kind == LIBRARY_CUDNN && value >= 1000)
        return status.cudnn_code == value;
    bool is_renumbered = status.cuda_code != value;
    return (text_starts_with(status.name, family->prefix) || !value) &&
           (family->id.version.major != 9 || is_renumbered);
}

/* The same number means different things in different libraries, so each is shown. */
static bool explain_statuses(const char *wanted)
{
    bool is_number = *wanted && !wanted[strspn(wanted, "0123456789")];
    struct status previous = {0};
    for (const struct family *family = families; family < families + COUNT_OF(families); family++)
        for (int value = 0; value <= LAST_STATUS; value++) {
            struct status status = status_decode(family->id, value);
            if (!is_own(family, value, status) ||
                !(is_number ? strtol(wanted, NULL, 10) == value : is_named(family, status, wanted)))
                continue;
            if (previous.name && status.cuda_code == previous.cuda_code &&
                status.cudnn_code == previous.cudnn_code) {
                printf("  also:   %s (%d), from %s%s\n", status.name, value, family->title,
                       value > 1000 ? " 9" : "");
                continue;
            }
            fputs(previous.name ? "\n" : "", stdout);
            explain_status(family, value, status);
            previous = status;
        }
    if (previous.name)
        puts("\nA status seldom settles the cause: `cutriage run -- JOB` gathers the evidence that does.");
    return previous.name != NULL;
}

static bool explain_xid(const char *wanted)
{
    static const char *const verdicts[] = {
        [XID_APPLICATION] = "It points to the program, and seldom to the driver or the hardware.",
        [XID_HARDWARE] = "It points to the hardware: see `cutriage explain hardware-fault`.",
        [XID_FIRMWARE] = "It points to the GPU's firmware or to the driver.",
        [XID_NOTHING] = "By itself it does not say what is at fault.",
    };
    char *end = NULL;
    const struct xid *xid =
        strncasecmp(wanted, "xid", 3) == 0 ? xid_find(strtol(wanted + 3, &end, 10)) : NULL;
    if (!xid || *end)
        return false;
    printf("Xid %d: %s. %s\n", xid->number, xid->meaning, verdicts[xid->blame]);
    return true;
}

static int explain(int count, char **arguments)
{
    static const struct option options[] = {
        {"list", no_argument, NULL, 'l'}, {"help", no_argument, NULL, 'h'}, {0}};
    if (next_option(&explain_command, count, arguments, options, false) == 'l') {
        list_causes();
        return EXIT_DONE;
    }
    if (optind != count - 1)
        return complain("explain takes one cause or status; `cutriage explain --list` shows the causes");
    const char *wanted = arguments[optind];
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (strcasecmp(cause_name(cause), wanted) == 0) {
            explain_cause(cause);
            return EXIT_DONE;
        }
    return explain_statuses(wanted) || explain_xid(wanted)
               ? EXIT_DONE
               : complain(
                     "%s is no cause or status that cutriage knows; `cutriage explain --list` shows the causes",
                     wanted);
}

const struct command explain_command = {
    .name = "explain",
    .summary = "say what a cause or a status means",
    .help =
        "Usage: cutriage explain CAUSE|STATUS\n\n"
        "Says what a report's cause means, how it is decided and what to try; or what can lie behind a status.\n\n"
        "    cutriage explain held-by-this-process\n"
        "    cutriage explain CUBLAS_STATUS_NOT_INITIALIZED\n"
        "    cutriage explain 700\n"
        "    cutriage explain xid79\n\n"
        "  --list   list the causes\n",
    .run = explain,
};
