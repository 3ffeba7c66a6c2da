#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/import/formats.h"
#include "cli/import/output.h"
#include "verdict/tables/statuses.h"
#include "verdict/tables/tables.h"
#include "verdict/text/causes.h"

#define WIDTH 96
#define MOST_STATUSES_OF_A_TEXT 3
#define LAST_STATUS 5999
#define FIRST_OF_CUDNN_9 1000

static const struct family {
    struct library_id id;
    const char *title, *prefix;
} families[] = {
    {{.kind = LIBRARY_CUDART, .version.major = 13}, "the CUDA runtime", "cudaError"},
    {{.kind = LIBRARY_DRIVER}, "the CUDA driver", "CUDA_ERROR_"},
    {{.kind = LIBRARY_CUDART, .version.major = 9}, "the CUDA runtime up to 10.0", "cudaError"},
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
    const struct cause_text *text = cause_text(cause);
    printf("%s (%s): %s\n\n", cause_name(cause), cause_class(cause), text->headline);
    print_wrapped("", text->meaning);
    puts("\nHow cutriage knows:");
    print_wrapped("  ", text->evidence);
    puts("\nWhat to try:");
    for (const struct advice *advice = text->advice; advice->id; advice++) {
        char buffer[NOTE_SIZE];
        struct text line = TEXT_OVER(buffer);
        if (advice->framework)
            text_printf(&line, "%s: ", advice->framework);
        text_add(&line, advice->text);
        print_wrapped("  - ", buffer);
    }
}

static void list_causes(void)
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        printf("%-19s %-24s %s\n", cause_class(cause), cause_name(cause), cause_text(cause)->headline);
}

/* cuDNN 9 renumbered its statuses. */
static const char *releases_with(const struct family *family, int value)
{
    if (family->id.kind != LIBRARY_CUDNN || !value)
        return "";
    return value < FIRST_OF_CUDNN_9 ? " 7 and 8" : " 9";
}

static void print_meaning(struct status status)
{
    const struct status_sense *sense = status_sense(status);
    char buffer[NOTE_SIZE];
    struct text text = TEXT_OVER(buffer);
    text_printf(&text, "%s. %s", sense->meaning, sense->remark ? sense->remark : "");
    if (!text_starts_with(buffer, "cu"))
        buffer[0] = (char)toupper((unsigned char)buffer[0]);
    print_wrapped("  ", buffer);
    if (status.meaning == MEANING_STICKY)
        print_wrapped(
            "  ",
            "The call that reports it is seldom the one at fault, and every later call fails too, until the process is restarted.");
}

static void print_causes(const struct family *family, struct status status)
{
    struct candidates candidates = status_candidates(status, family->id.kind);
    char buffer[NOTE_SIZE];
    struct text names = TEXT_OVER(buffer);
    for (size_t i = 0; i < candidates.count; i++)
        text_printf(&names, "%s ", cause_name(candidates.items[i].cause));
    if (candidates.count)
        print_wrapped("  causes: ", buffer);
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
    if (family->id.kind == LIBRARY_CUDNN && value >= FIRST_OF_CUDNN_9)
        return status.cudnn_code == value;
    bool is_renumbered = status.cuda_code != value;
    return (text_starts_with(status.name, family->prefix) || !value) &&
           (family->id.version.major != 9 || is_renumbered);
}

static bool is_wanted(const struct family *family, int value, struct status status, const char *wanted)
{
    bool is_number = *wanted && !wanted[strspn(wanted, "0123456789")];
    if (!is_own(family, value, status))
        return false;
    return is_number ? strtol(wanted, NULL, 10) == value : is_named(family, status, wanted);
}

/* The runtime's and the driver's names for one code, or the numbers of two cuDNN releases for one name. */
static bool is_synonym(struct status status, struct status previous)
{
    bool has_code = status.cuda_code != CODE_NONE || status.cudnn_code != CODE_NONE;
    return previous.name && has_code && status.cuda_code == previous.cuda_code &&
           status.cudnn_code == previous.cudnn_code;
}

/* The same number means different things in different libraries, so each is shown. */
static bool explain_statuses(const char *wanted)
{
    struct status previous = {0};
    for (const struct family *family = families; family < families + COUNT_OF(families); family++)
        for (int value = 0; value <= LAST_STATUS; value++) {
            struct status status = status_decode(family->id, value);
            if (!is_wanted(family, value, status, wanted))
                continue;
            bool is_new = !is_synonym(status, previous);
            if (!is_new)
                fputs("  also:   ", stdout);
            else if (previous.name)
                putchar('\n');
            printf("%s (%d), from %s%s\n", status.name, value, family->title, releases_with(family, value));
            if (is_new) {
                print_meaning(status);
                print_causes(family, status);
            }
            previous = status;
        }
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
    if (strncasecmp(wanted, "xid", strlen("xid")) != 0)
        return false;
    char *end;
    const struct xid *xid = xid_find(strtol(wanted + strlen("xid"), &end, 10));
    if (!xid || *end)
        return false;
    printf("Xid %d: %s. %s\n", xid->number, xid->meaning, verdicts[xid->blame]);
    return true;
}

static bool explain_wording(const char *words)
{
    const char *names[MOST_STATUSES_OF_A_TEXT];
    size_t count = statuses_with_words(words, names, COUNT_OF(names));
    if (count > COUNT_OF(names))
        return false;
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "\n" : "", stdout);
        explain_statuses(names[i]);
    }
    return count > 0;
}

/* Any other message is read as `import` would. */
static bool explain_message(char *message)
{
    static struct reading reading;
    FILE *text = must(fmemopen(message, strlen(message) + !*message, "r"));
    const char *problem = formats_search(&reading, text);
    fclose(text);
    formats_finish(&reading);
    if (problem || !(reading.failure_count || reading.message_count || reading.xid_count))
        return false;
    import_print_text(&reading);
    return true;
}

static bool explain_any(char *wanted)
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (strcasecmp(cause_name(cause), wanted) == 0) {
            explain_cause(cause);
            return true;
        }
    if (explain_statuses(wanted) || explain_wording(wanted)) {
        puts("\nA status seldom settles the cause: `cutriage run -- JOB` gathers the evidence that does.");
        return true;
    }
    return explain_xid(wanted) || explain_message(wanted);
}

static int explain(int count, char **arguments)
{
    static const struct option options[] = {
        {"list", no_argument, NULL, 'l'}, {"help", no_argument, NULL, 'h'}, {0}};
    if (next_option(&explain_command, count, arguments, options, false) == 'l') {
        list_causes();
        return EXIT_DONE;
    }
    if (optind == count)
        return complain(
            "explain takes a cause, a status or a message; `cutriage explain --list` shows the causes");
    char wanted[ERROR_SIZE];
    struct text words = TEXT_OVER(wanted);
    for (int i = optind; i < count; i++)
        text_printf(&words, "%s%s", i > optind ? " " : "", arguments[i]);
    if (explain_any(wanted))
        return EXIT_DONE;
    return complain(
        "%s is no cause, status or message that cutriage knows; `cutriage explain --list` shows the causes",
        wanted);
}

const struct command explain_command = {
    .name = "explain",
    .summary = "say what a cause or a status means",
    .help =
        "Usage: cutriage explain CAUSE|STATUS|MESSAGE\n\n"
        "Says what a report's cause means, how it is decided and what to try; or what can lie behind a status.\n\n"
        "    cutriage explain held-by-this-process\n"
        "    cutriage explain CUBLAS_STATUS_NOT_INITIALIZED\n"
        "    cutriage explain 700\n"
        "    cutriage explain \"illegal memory access\"\n"
        "    cutriage explain xid79\n\n"
        "  --list   list the causes\n",
    .run = explain,
};
