/* Serves the Python package, which decides nothing itself. The two are released together.
 *
 *   front-end-1 preload OTHERS
 *     prints the variables that add the library to the preloads OTHERS, each as NAME=VALUE and a null byte.
 *   front-end-1 cell|test passed|failed RERUN FOLDER NUMBER...
 *     is given the incidents that were opened or repeated in a step. It prints a line with the numbers of
 *     those that are now dealt with, and then the text to show, if any. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/commands/helper.h"
#include "cli/render/screen.h"
#include "cli/run/preload.h"
#include "record/clock.h"
#include "verdict/interactive.h"
#include "verdict/order.h"

/* More would bury the traceback. */
#define SHOWN_MAX 3
#define PROBE_TIME (5 * SECOND)

enum { KIND = 1, OUTCOME, RERUN, FOLDER, FIRST_NUMBER };

static int print_preload(const char *others)
{
    static const char *const variables[] = {"LD_PRELOAD", "ASAN_OPTIONS"};
    setenv("LD_PRELOAD", others, 1);
    if (!preload_set())
        return EXIT_BAD_INPUT;
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        printf("%s=%s%c", variables[i], getenv(variables[i]), '\0');
    return EXIT_DONE;
}

static bool is_among(uint32_t number, char **words)
{
    for (; *words; words++)
        if (strtoul(*words, NULL, 10) == number)
            return true;
    return false;
}

static void print_form(enum screen_form form, const struct incident *incident, const struct verdict *verdict)
{
    char *text = screen_text(form, incident, verdict);
    fputs(text, stdout);
    free(text);
}

static void print_reminder(const struct step *step, const struct incident *incident, struct verdict *verdict)
{
    screen_headline(stdout, "%s [%s: %s, %s]", step_earlier_fault_headline(step), cause_class(verdict->cause),
                    cause_name(verdict->cause), confidence_name(verdict->confidence));
    verdict->advice.count = 0;
    print_form(SCREEN_RECAP, incident, verdict);
    screen_line(stdout, "try", "%s", step_restart_advice(step));
}

struct shown {
    size_t count;
    struct digest last;
};

static void show(const struct step *step, const struct log *log, const struct incident_entry *entry,
                 struct shown *shown)
{
    char buffer[ERROR_SIZE];
    struct text error = TEXT_OVER(buffer);
    struct incident *incident = incident_open(log, entry, &error);
    if (!incident) {
        screen_headline(stdout, "a CUDA call failed, and its record cannot be read. %s", buffer);
        return;
    }
    if (entry->flags & INCIDENT_QUIET && !(entry->flags & (INCIDENT_IN_LOG_ONLY | INCIDENT_PRINTED)))
        helper_probe_late(incident, clock_now() + PROBE_TIME);
    struct verdict verdict;
    judge(incident, &verdict);
    step_fit_advice(step, &verdict, entry->flags);
    struct digest digest = digest_of(incident, &verdict);
    if (step_met_earlier_fault(entry->flags))
        print_reminder(step, incident, &verdict);
    else if (shown->count && digest_repeats_cause(&shown->last, &digest))
        print_form(SCREEN_REPEAT, incident, &verdict);
    else
        print_form(SCREEN_SHORT, incident, &verdict);
    *shown = (struct shown){shown->count + 1, digest};
    incident_free(incident);
}

static void print_verdicts(const struct step *step, const struct log *log, char **numbers)
{
    struct process_state process = process_state_of(log);
    struct incident_entry *due = NULL;
    size_t due_count = 0;
    for (size_t i = 0; i < log->incident_count; i++) {
        const struct incident_entry *entry = &log->incidents[i];
        if (!is_among(entry->number, numbers))
            continue;
        enum fate fate = fate_of(entry, &process);
        bool shows = step_shows(step, fate, entry->flags);
        if (shows)
            *APPEND(due, due_count) = *entry;
        /* What a step has handled must not be blamed when the process later exits with a failure. */
        if (shows || fate_is_due_at_end(fate, entry->flags, true))
            printf("%u ", entry->number);
    }
    putchar('\n');

    /* The latest are the likeliest to be why the step failed. */
    size_t skipped = due_count > SHOWN_MAX ? due_count - SHOWN_MAX : 0;
    if (skipped)
        screen_headline(stdout, "`cutriage report` shows %zu earlier failure%s", skipped,
                        plural(skipped, "s"));
    struct shown shown = {0};
    for (size_t i = skipped; i < due_count; i++)
        show(step, log, &due[i], &shown);
    free(due);
}

static int serve(int count, char **arguments)
{
    if (count == 3 && strcmp(arguments[KIND], "preload") == 0)
        return print_preload(arguments[2]);
    if (count <= FIRST_NUMBER)
        return complain("this command is for the Python package's own use");
    struct step step = {
        .kind = strcmp(arguments[KIND], "cell") == 0 ? STEP_CELL : STEP_TEST,
        .failed = strcmp(arguments[OUTCOME], "failed") == 0,
        .rerun = arguments[RERUN],
    };
    char buffer[ERROR_SIZE];
    struct text error = TEXT_OVER(buffer);
    struct log log;
    if (!log_open(&log, arguments[FOLDER], LOG_SUMMARY, &error))
        return complain("%s", buffer);
    print_verdicts(&step, &log, arguments + FIRST_NUMBER);
    log_close(&log);
    /* A thread may be stuck in NVML, and its exit handlers with it. */
    _exit(fflush(stdout) == 0 ? EXIT_DONE : EXIT_BAD_INPUT);
}

const struct command front_end_command = {
    .name = "front-end-1",
    .help = "For the Python package's own use.\n",
    .run = serve,
};
