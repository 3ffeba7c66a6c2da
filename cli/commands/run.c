#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/replay/replay.h"
#include "cli/report/sources.h"
#include "cli/run/launch.h"
#include "cli/run/next_step.h"
#include "cli/run/own_logs.h"
#include "cli/run/preload.h"
#include "cli/run/stderr_timeout.h"
#include "cli/run/summary.h"
#include "cli/run/watcher.h"
#include "record/clock.h"
#include "record/quantity.h"
#include "record/variables.h"

/* An option sets the variable of the same name. Its place here is its value in getopt, less FIRST_SETTING. */
static const struct {
    const char *option, *variable;
    bool takes_value;
} settings[] = {
    {"dir", "CUTRIAGE_DIR", true},
    {"job", "CUTRIAGE_JOB", true},
    {"timeout", "CUTRIAGE_TIMEOUT", true},
    {"keep", "CUTRIAGE_KEEP", true},
    {"trace", "CUTRIAGE_TRACE", false},
    {"marks", "CUTRIAGE_MARKS", false},
    {"sync", "CUTRIAGE_SYNC", false},
    {"verify", "CUTRIAGE_VERIFY", true},
    {"quiet", "CUTRIAGE_QUIET", false},
    {"record-only", "CUTRIAGE_RECORD_ONLY", false},
    {"save-data", "CUTRIAGE_SAVE_DATA", false},
};

enum { FIRST_SETTING = 256 };

static const struct option own_options[] = {
    {"json", no_argument, NULL, 'j'},
    {"coredump", no_argument, NULL, 'c'},
    {"no-python", no_argument, NULL, 'p'},
    {"replay", no_argument, NULL, 'r'},
    {"hang-after", required_argument, NULL, 'H'},
    {"on-incident", required_argument, NULL, 'I'},
    {"help", no_argument, NULL, 'h'},
};

static bool apply_setting(size_t index)
{
    if (settings[index].takes_value && !*optarg)
        return !complain("--%s needs a value", settings[index].option);
    setenv(settings[index].variable, settings[index].takes_value ? optarg : "1", 1);
    return true;
}

/* The library cannot refuse a bad value without harming the job, so it is refused here. */
static bool check_settings(void)
{
    char buffer[ERROR_SIZE];
    struct text complaint = TEXT_OVER(buffer);
    return variables_check(&complaint) || !complain("%s", buffer);
}

/* What `run` does itself, as against the settings, which are for the library. */
struct choices {
    bool replays, dumps;
    struct watch_options watch;
};

static bool take_hang_after(struct watch_options *watch)
{
    if (seconds_parse(optarg, &watch->hang_after) && watch->hang_after > 0)
        return true;
    return !complain("--hang-after takes a time above 0, such as 300 or 5m, not \"%s\"", optarg);
}

static bool take_option(int option, struct ended_job *job, struct choices *choices)
{
    switch (option) {
    case 'r':
        choices->replays = true;
        return true;
    case 'c':
        choices->dumps = true;
        return true;
    case 'p':
        setenv("CUTRIAGE_PYTHON", "0", 1);
        return true;
    case 'j':
        job->as_json = true;
        setenv("CUTRIAGE_QUIET", "1", 1);
        return true;
    case 'H':
        return take_hang_after(&choices->watch);
    case 'I':
        choices->watch.on_incident = optarg;
        return (*optarg && *optarg != '-') ||
               !complain("--on-incident needs a command, such as './notify.sh'");
    default:
        return apply_setting((size_t)(option - FIRST_SETTING));
    }
}

static bool read_options(int count, char **arguments, struct ended_job *job, struct choices *choices)
{
    struct option options[COUNT_OF(own_options) + COUNT_OF(settings) + 1] = {0};
    memcpy(options, own_options, sizeof own_options);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        options[COUNT_OF(own_options) + i] =
            (struct option){settings[i].option, settings[i].takes_value, NULL, FIRST_SETTING + (int)i};
    for (int option; (option = next_option(&run_command, count, arguments, options, true)) != -1;)
        if (!take_option(option, job, choices))
            return false;
    if (!check_settings())
        return false;
    job->quiet = variable_is_on("CUTRIAGE_QUIET", false);
    return optind < count || !complain("no job was given; try `cutriage run -- python train.py`");
}

/* The job's processes may change directory before they start each other. */
static void make_log_folder_absolute(void)
{
    char *folder = log_folder_chosen(), *here = getcwd(NULL, 0);
    if (folder[0] != '/' && here) {
        char *absolute = path_join(strcmp(here, "/") == 0 ? "" : here, folder);
        setenv("CUTRIAGE_DIR", absolute, 1);
        free(absolute);
    }
    free(here);
    free(folder);
}

static void replay_first_incident(const struct ended_job *job)
{
    char buffer[ERROR_SIZE];
    struct text error = TEXT_OVER(buffer);
    struct sources own = own_logs_find(job, NULL);
    struct replay *replay = replay_new(replay_time_limit(NULL));
    bool is_due = replay_choose_incident(replay, &own) && !replay_is_of_routine_failure(replay);
    fflush(stderr);
    if (is_due && replay_investigate(replay, &error) && !job->quiet)
        replay_print(stderr, replay);
    /* A quiet failure to start is how every run without a GPU begins. */
    else if (error.length && !job->quiet && job->wait_status)
        complain("cannot replay %s: %s", replay->incident->call.shape->api, buffer);
    replay_free(replay);
    sources_free(&own);
}

static void tell_of_end(const struct ended_job *job, bool replays)
{
    /* The JSON report is the last line, and has the verdict as the replay left it. */
    if (replays && job->as_json)
        replay_first_incident(job);
    summary_print(job);
    if (replays && !job->as_json)
        replay_first_incident(job);
}

static int run(int count, char **arguments)
{
    struct ended_job job = {.started = clock_read(CLOCK_REALTIME)};
    struct choices choices = {0};
    if (!read_options(count, arguments, &job, &choices))
        return EXIT_BAD_INPUT;
    /* Two hosts may share a time and a pid, but hardly a stack address too. 0 would mean no run. */
    uint64_t id = hash_mix(hash_mix((uint64_t)job.started, (uint64_t)getpid()), (uintptr_t)&job) | 1;
    make_log_folder_absolute();
    if (choices.dumps && !(job.core_dumps = coredump_enable(id)))
        return EXIT_BAD_INPUT;
    job.runs = runs_begin(id);
    job.command = arguments + optind;
    struct watcher watcher = watcher_start(&choices.watch, &job);
    preload_set();
    if (launch_and_wait(job.command, &job.wait_status, &job.stop)) {
        runs_refresh(&job.runs);
        own_logs_note_ending(&job);
        watcher_finish(watcher, job.wait_status);
        runs_collect(&job.runs);
        stderr_timeout_begin(replay_time_limit(NULL));
        tell_of_end(&job, choices.replays && !job_was_told_to_stop(&job));
    }
    launch_exit_alike(job.wait_status);
}

const struct command run_command = {
    .name = "run",
    .summary = "run a job, and say why when one of its GPU calls fails",
    .help = "Usage: cutriage run [options] [--] JOB [ARGUMENT...]\n\n"
            "Runs the job unchanged, with cutriage preloaded. When a GPU call fails, the cause is printed\n"
            "on stderr. Signals and the exit status are passed on.\n\n"
            "  --dir DIR          where logs go (default ./cutriage-logs)            CUTRIAGE_DIR\n"
            "  --job ID           groups processes (default the scheduler's job id)  CUTRIAGE_JOB\n"
            "  --timeout SECONDS  the most that one failure holds the job up (10)    CUTRIAGE_TIMEOUT\n"
            "  --keep SIZE        removes old logs without incidents past this (1G)  CUTRIAGE_KEEP\n"
            "  --trace            keep every call, not only the recent ones          CUTRIAGE_TRACE\n"
            "  --marks            note how far each stream gets, to name a kernel    CUTRIAGE_MARKS\n"
            "                     that faults or hangs; adds no synchronisation\n"
            "  --sync             wait for the GPU after each call; can hide a race  CUTRIAGE_SYNC\n"
            "  --coredump         have CUDA dump core in the log folder on a fault\n"
            "  --verify N         check each shape's first N results on the CPU      CUTRIAGE_VERIFY\n"
            "  --quiet            print nothing; the logs are still written          CUTRIAGE_QUIET\n"
            "  --record-only      no driver queries and no helper process            CUTRIAGE_RECORD_ONLY\n"
            "  --no-python        record no Python frames                            CUTRIAGE_PYTHON=0\n"
            "  --save-data        keep a failing call's operands, up to 256 MiB      CUTRIAGE_SAVE_DATA\n"
            "  --hang-after SECONDS\n"
            "                     say who holds the job up when a process has waited\n"
            "                     that long (300, 5m); the job is never stopped\n"
            "  --on-incident COMMAND\n"
            "                     run this shell command for each failure and each\n"
            "                     hang, with the report's JSON on its input\n"
            "  --replay           when the job has ended, replay its first incident\n"
            "  --json             print no text; when the job ends, print its report\n"
            "                     as one line of JSON, the last on stderr\n",
    .run = run,
};
