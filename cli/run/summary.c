#include "cli/run/summary.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "cli/cli.h"
#include "cli/render/last_calls.h"
#include "cli/render/safe.h"
#include "cli/render/screen.h"
#include "cli/report/findings.h"
#include "cli/run/ending.h"
#include "cli/run/first_rank.h"
#include "cli/run/next_step.h"
#include "cli/run/own_logs.h"
#include "verdict/text/phrases.h"

#define INCIDENTS_SHOWN 4

/* 0 if the job exited by itself. A shell in between passes a signal on as 128 more. */
static int ending_signal(const struct ended_job *job)
{
    if (WIFSIGNALED(job->wait_status))
        return WTERMSIG(job->wait_status);
    int passed_on = WEXITSTATUS(job->wait_status) - 128;
    return passed_on > 0 && passed_on < NSIG ? passed_on : 0;
}

bool job_was_told_to_stop(const struct ended_job *job)
{
    int signal = ending_signal(job);
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
}

static void print_last_calls(const char *folder)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct log log;
    if (!log_open(&log, folder, LOG_WHOLE, &error))
        return;
    char *names = last_calls_text(&log);
    if (*names)
        screen_line(stderr, "last calls", "%s", names);
    free(names);
    log_close(&log);
}

/* Some errors are too routine to be incidents, and are only in the journal. */
static bool any_call_failed(const struct sources *own)
{
    bool failed = false;
    for (size_t i = 0; i < own->count && !failed; i++) {
        char ignored[8];
        struct text error = TEXT_OVER(ignored);
        struct log log;
        if (!log_open(&log, own->items[i].folder, LOG_SUMMARY, &error))
            continue;
        failed = log.header.journal.used != 0;
        log_close(&log);
    }
    return failed;
}

static void describe_calls(struct text *text, const struct findings *findings, const struct sources *own)
{
    if (!findings->process_count)
        text_add(text, "; no CUDA call was seen: it made none, or could not be watched");
    else if (findings->count || findings->unsaved_count)
        return;
    else if (findings->recovered_count)
        text_add(text, "; it got past each GPU call that failed");
    else if (any_call_failed(own))
        text_add(text, "; some GPU calls gave errors that are usually harmless");
    else
        text_printf(text, "; no failure was seen in its %" PRIu64 " GPU call%s", findings->calls,
                    plural(findings->calls, "s"));
}

static void print_ending(const struct ended_job *job, const struct findings *findings,
                         const struct sources *own)
{
    char buffer[320];
    struct text text = TEXT_OVER(buffer);
    if (WIFSIGNALED(job->wait_status))
        text_printf(&text, "the job was killed by %s (%d)", signal_name(WTERMSIG(job->wait_status)),
                    WTERMSIG(job->wait_status));
    else
        text_printf(&text, "the job exited with status %d", WEXITSTATUS(job->wait_status));
    describe_calls(&text, findings, own);
    screen_headline(stderr, "%s", buffer);
}

/* What the job's own processes had no chance to print: they were killed, or left by _exit. */
static void print_unprinted(struct findings *findings, const struct first_rank *first, bool failed)
{
    const struct finding_entry *previous = NULL;
    size_t shown = 0;
    for (struct finding_entry *entry = findings->entries; entry < findings->entries + findings->count;
         entry++) {
        /* The last lines tell of a probe, if nothing else failed. */
        bool is_due = fate_is_due_at_end(entry->digest.fate, entry->digest.flags, failed);
        bool is_another_wait = entry->digest.is_unfinished && entry->digest.is_repeat;
        if (!is_due || is_another_wait || entry->digest.is_probe || first_rank_explains(first, entry))
            continue;
        if (shown++ >= INCIDENTS_SHOWN)
            continue;
        findings_print(stderr, entry, previous);
        previous = entry;
    }
}

/* A verdict is printed at once, before anyone knows whether the job will cope. */
static void print_recoveries(const struct findings *findings)
{
    size_t printed = 0, recovered = 0;
    for (size_t i = 0; i < findings->count; i++) {
        const struct digest *digest = &findings->entries[i].digest;
        bool was_printed = digest->flags & INCIDENT_PRINTED;
        printed += was_printed || fate_is_due_at_end(digest->fate, digest->flags, false);
        recovered += was_printed && digest->fate == FATE_RECOVERED;
    }
    if (recovered && recovered == printed)
        screen_headline(
            stderr, "the job exited with status 0; each failure above was followed by a success of its kind");
}

static void print_first(const struct finding_entry *first)
{
    bool is_last_probe = first->digest.is_probe && first->digest.fate == FATE_UNRESOLVED;
    if (digest_is_in_last_chain(&first->digest) || is_last_probe)
        fputs(first->recap, stderr);
    else if (!(first->digest.flags & INCIDENT_QUIET))
        screen_line(stderr, "earlier", "a call to %s failed, but the job went on after it", first->function);
}

/* The last calls and the unwatched libraries are then the only clues. */
static bool has_crashed_unexplained(const struct ended_job *job, const struct findings *findings)
{
    bool has_cause = findings->count && digest_is_in_last_chain(&findings->entries[0].digest);
    return ending_signal(job) && !has_cause;
}

static void print_clues(const struct ended_job *job, const struct findings *findings, const char *folder)
{
    if (has_crashed_unexplained(job, findings)) {
        print_last_calls(folder);
        screen_caveats(stderr, &findings->caveats);
    } else {
        screen_pressing_caveats(stderr, &findings->caveats);
    }
    if (findings->count)
        print_first(&findings->entries[0]);
    ending_print_lead(stderr, folder);
    if (!findings->count)
        ending_print_versions(stderr, folder, !job_was_told_to_stop(job));
}

/* `tail` may show nothing else, so the cause and what to do about it come last. */
static void print_failure(const struct ended_job *job, const struct findings *findings,
                          const struct first_rank *first, const struct source *last)
{
    if (first->group) {
        screen_pressing_caveats(stderr, &findings->caveats);
        first_rank_print(stderr, first);
    } else {
        print_clues(job, findings, last->folder);
    }
    char *root = must(strdup(last->folder));
    *strrchr(root, '/') = '\0';
    char *path = shell_word(first->findings->process_count == 1 ? last->folder : root);
    screen_line(stderr, "more", "cutriage report %s", path);
    free(path);
    free(root);
}

static void print_text(const struct ended_job *job, struct findings *findings, const struct sources *own,
                       size_t last)
{
    bool failed = job->wait_status != 0;
    struct first_rank first;
    first_rank_find(&first, job, findings);
    print_unprinted(findings, &first, failed);
    if (failed)
        print_ending(job, findings, own);
    else
        print_recoveries(findings);
    if (own->count && (failed || first.group))
        print_failure(job, findings, &first, &own->items[last]);
    bool has_dump = job->core_dumps && coredump_tell(stderr, job->core_dumps);
    const struct finding_entry *entry = findings->entries;
    bool has_cause =
        findings->count && digest_is_in_last_chain(&entry->digest) && !first_rank_explains(&first, entry);
    if (failed && !has_dump && has_cause && *entry->next_command)
        next_step_tell(stderr, entry->next_command, job->command);
    first_rank_free(&first);
}

void summary_print(const struct ended_job *job)
{
    if (job->quiet && !job->as_json)
        return;
    size_t last = 0;
    struct sources own = own_logs_find(job, &last);
    struct findings findings = {.as_json = job->as_json, .is_among_output = true};
    findings_collect(&findings, &own);
    if (job->as_json)
        findings_print_json(stderr, &findings, true);
    else
        print_text(job, &findings, &own, last);
    findings_free(&findings);
    sources_free(&own);
}
