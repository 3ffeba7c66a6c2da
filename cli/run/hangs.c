#include "cli/run/hangs.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "cli/render/jobs.h"
#include "cli/render/ranks.h"
#include "cli/render/rows.h"
#include "cli/report/groups.h"
#include "cli/report/rescue.h"
#include "cli/run/ending.h"
#include "cli/run/own_logs.h"
#include "record/log/extra_files.h"
#include "verdict/ranks/describe.h"

/* Ranks stall at about the same time, and their watchers look at different moments. */
#define PEERS_PATIENCE (3 * SECOND)
/* A wait also ends when a watchdog aborts it, and the process then lives a little longer. */
#define TIME_TO_TRUST (5 * SECOND)

void hangs_observe(struct hangs *hangs, struct watched *process, const struct log *log, int64_t elapsed)
{
    const struct process_header *header = &log->header;
    /* One thread may be stuck while others go on. */
    uint64_t position = log->has_unreturned_call ? log->unreturned_tick : log->total_calls;
    process->pid = header->identity.pid;
    struct process_state state = process_state_of(log);
    hangs->has_casualty |= log_shows_end(log) && process_ended_badly(&state);
    process->has_vanished = log_shows_end(log) && !header->exited;
    if (log_shows_end(log) || position != process->position) {
        process->is_stalled = process->is_in_hang = false;
        process->still_for = 0;
        process->position = position;
        return;
    }
    process->still_for += elapsed;
    process->may_be_waiting =
        log->has_unreturned_call || header->has_marks || has_extra_file(header, EXTRA_COLLECTIVES);
    /* A rank that is idle may be the one that other hosts wait for. */
    bool is_here = log->live && !(header->identity.flags & PROCESS_COPIED_LIVE);
    bool matters = is_here && (process->may_be_waiting || header->identity.rank >= 0);
    if (!hangs->threshold || !matters || process->is_stalled || process->still_for < hangs->threshold)
        return;
    process->is_stalled = hangs->has_new_stall = true;
    ending_note_stall(process->folder);
}

static void publish_logs(struct hangs *hangs)
{
    FOR_EACH_WATCHED(process, hangs->list)
    {
        if (process->is_own && !process->is_finished && rescue_publish(process->folder))
            process->is_published = true;
    }
}

/* Once the job has been stopped, nothing else could tell them from those that were killed with it. */
static void note_the_dead(const struct hangs *hangs)
{
    FOR_EACH_WATCHED(process, hangs->list)
    {
        if (process->has_vanished)
            ending_note_outlived(process->folder);
    }
}

/* Once nothing here stands still, the copies would show a hang that is over. */
static void withdraw_logs(struct hangs *hangs)
{
    FOR_EACH_WATCHED(process, hangs->list)
    {
        if (process->is_stalled)
            return;
    }
    FOR_EACH_WATCHED(process, hangs->list)
    {
        if (process->is_published)
            rescue_withdraw(process->folder);
        process->is_published = false;
    }
}

/* What the judge made of this job's processes. */
struct hang {
    struct findings findings;
    struct seen_process **waiting; /* those of our own that have waited for too long, by rank */
    size_t count;
};

static void find_waiting(struct hang *hang, const struct ended_job *job)
{
    for (size_t i = 0; i < hang->findings.process_count; i++) {
        struct seen_process *process = hang->findings.by_job[i];
        const struct rank *rank = process->facts;
        if (runs_include(&job->runs, rank->run) && rank->stalled > rank->last_work &&
            rank_state(rank) == RANK_WAITING)
            *(struct seen_process **)append(&hang->waiting, &hang->count, sizeof(void *)) = process;
    }
}

static void put_own_wait(FILE *out, const struct hang *hang)
{
    const struct findings *findings = &hang->findings;
    for (const struct finding_entry *entry = findings->entries; entry < findings->entries + findings->count;
         entry++) {
        if (&findings->processes[entry->digest.process] == hang->waiting[0] && entry->digest.is_unfinished) {
            findings_print(out, entry, NULL);
            return;
        }
    }
}

static void put_hang(FILE *out, const struct hang *hang)
{
    char buffer[1024];
    struct text who = TEXT_OVER(buffer);
    jobs_add_who(&who, hang->waiting, hang->count);
    const struct rank *first = hang->waiting[0]->facts;
    screen_headline(out, "the job may have hung, and is left running: %s waited %s", buffer,
                    name_duration(rank_idle_time(first)).string);
    const struct group *group = first->group;
    if (group && group_has_headline(group))
        ranks_put_verdict(out, group);
    if (!group || !verdict_has_cause(group->verdict))
        put_own_wait(out, hang);
}

static void begin_hang(struct hangs *hangs, const struct hang *hang)
{
    FOR_EACH_WATCHED(process, hangs->list)
    {
        for (size_t i = 0; process->is_stalled && i < hang->count; i++)
            process->is_in_hang |= process->pid == hang->waiting[i]->pid;
    }
    hangs->began = clock_now() - rank_idle_time(hang->waiting[0]->facts);
    hangs->ended = 0;
    hangs->has_casualty = false;
    if (!hangs->job->quiet)
        put_hang(stderr, hang);
}

static void tell_recovery(struct hangs *hangs)
{
    if (!hangs->job->quiet && !hangs->has_casualty)
        screen_headline(stderr, "the job went on after all; it had waited about %s",
                        name_duration(hangs->ended - hangs->began).string);
    hangs->began = hangs->ended = 0;
}

static bool judge_stalls(struct hangs *hangs)
{
    struct sources sources = own_logs_list(hangs->job, true);
    struct hang hang = {.findings = {.is_among_output = true}};
    findings_collect(&hang.findings, &sources);
    find_waiting(&hang, hangs->job);

    const struct group *group = hang.count ? hang.waiting[0]->facts->group : NULL;
    bool is_early = group && group_has_unseen(group) && time_left(hangs->peers_due);
    if (is_early) {
        hangs->next_verdict = clock_now() + PEERS_PATIENCE / 3;
    } else if (hang.count) {
        if (hangs->began)
            tell_recovery(hangs);
        begin_hang(hangs, &hang);
    } else {
        /* All may be writing a checkpoint. Reading every rank's log is dear, so that is done ever less often.
         */
        hangs->next_verdict = clock_now() + hangs->verdict_interval;
        hangs->verdict_interval *= 2;
    }
    free(hang.waiting);
    findings_free(&hang.findings);
    sources_free(&sources);
    return hang.count && !is_early;
}

/* Returns whether the hang that was reported last still holds a process. */
static bool follow_up(struct hangs *hangs)
{
    bool goes_on = false;
    FOR_EACH_WATCHED(process, hangs->list)
    {
        goes_on |= process->is_in_hang;
    }
    if (hangs->began && !goes_on && !hangs->ended)
        hangs->ended = clock_now();
    if (hangs->ended && clock_now() - hangs->ended > TIME_TO_TRUST)
        tell_recovery(hangs);
    return goes_on;
}

static bool may_any_be_waiting(const struct hangs *hangs)
{
    FOR_EACH_WATCHED(process, hangs->list)
    {
        if (process->is_stalled && process->may_be_waiting)
            return true;
    }
    return false;
}

bool hangs_review(struct hangs *hangs)
{
    withdraw_logs(hangs);
    bool is_known = follow_up(hangs);
    if (hangs->has_new_stall) {
        note_the_dead(hangs);
        publish_logs(hangs);
        hangs->has_new_stall = false;
        hangs->next_verdict = clock_now();
        hangs->verdict_interval = hangs->threshold;
        hangs->peers_due = clock_now() + PEERS_PATIENCE;
        /* Those that stopped a moment later are found at the next look, and belong in the same report. */
        return false;
    }
    if (is_known || !may_any_be_waiting(hangs) || time_left(hangs->next_verdict))
        return false;
    return judge_stalls(hangs);
}

void hangs_finish(struct hangs *hangs)
{
    follow_up(hangs);
    if (hangs->ended && hangs->job->wait_status == 0)
        tell_recovery(hangs);
}
