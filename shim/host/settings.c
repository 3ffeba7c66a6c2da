#include "shim/host/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/hash.h"
#include "record/log/folders.h"
#include "record/log/protocol.h"
#include "record/quantity.h"
#include "record/text.h"
#include "record/variables.h"
#include "shim/host/glibc.h"
#include "shim/host/guard.h"
#include "shim/host/io.h"

#define DEFAULT_TIMEOUT (10 * SECOND)
#define DEFAULT_KEEP (INT64_C(1) << 30)

struct settings settings;

static const char *const job_variables[] = {
    "CUTRIAGE_JOB",
    "SLURM_JOB_ID",
    "PBS_JOBID",
    "LSB_JOBID",
    "TORCHELASTIC_RUN_ID",
    "PMIX_NAMESPACE",
    "OMPI_MCA_ess_base_jobid",
};
static const struct {
    const char *rank, *count;
} rank_variables[] = {
    {"RANK", "WORLD_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
};
/* Ranks that were started together have these in common, and a later start under the same job id has not. */
static const char *const launch_variables[] = {
    "TORCHELASTIC_RESTART_COUNT", "TORCHELASTIC_RUN_ID", "MASTER_PORT",
    "SLURM_RESTART_COUNT",        "SLURM_STEP_ID",       "PMIX_NAMESPACE",
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static void read_flag(const char *name, bool *flag)
{
    *flag = variable_is_on(name, *flag);
}

static void read_text(const char *name, char *buffer, size_t size)
{
    const char *value = variable(name);
    if (value)
        text_copy(buffer, size, value);
}

/* Leaves `number` alone unless the variable holds one. */
static bool read_number(const char *name, int32_t *number)
{
    const char *value = variable(name);
    if (!value)
        return false;
    char *end;
    long parsed = strtol(value, &end, 10);
    if (parsed < 0 || parsed > INT32_MAX || *end)
        return false;
    *number = (int32_t)parsed;
    return true;
}

static void read_launch(void)
{
    uint64_t launch = 0;
    for (size_t i = 0; i < COUNT_OF(launch_variables); i++) {
        const char *value = variable(launch_variables[i]);
        if (value)
            launch = hash_string(launch + i, value);
    }
    if (launch)
        settings.launch = launch;
}

/* Each list is read backwards, so that its first variable has the last word. */
static void read_job(void)
{
    for (size_t i = COUNT_OF(job_variables); i-- > 0;) {
        const char *value = variable(job_variables[i]);
        /* torchrun's id is "none" unless one was given. */
        if (value && strcmp(value, "none") != 0)
            text_copy(settings.job, sizeof settings.job, value);
    }
    for (size_t i = COUNT_OF(rank_variables); i-- > 0;) {
        if (read_number(rank_variables[i].rank, &settings.rank) &&
            !read_number(rank_variables[i].count, &settings.rank_count))
            settings.rank_count = 0;
    }
    read_launch();
    const char *run = variable(RUN_VARIABLE);
    if (run)
        settings.run = strtoull(run, NULL, 16);
}

static void read_log_folder(void)
{
    struct text path = TEXT_OVER(settings.log_folder);
    if (!variable_add_log_folder(&path))
        text_add(&path, DEFAULT_LOG_FOLDER);
}

void settings_tell_unreadable(void)
{
    char buffer[256];
    struct text line = TEXT_OVER(buffer);
    text_add(&line, "cutriage: ");
    if (variables_check_all(&line))
        return;
    text_add_char(&line, '\n');
    struct guard guard;
    guard_begin(&guard);
    print_even_if_quiet(line.data, line.length, clock_now() + SECOND);
    guard_end(&guard);
}

static void note_start(void)
{
    settings.timeout = DEFAULT_TIMEOUT;
    settings.keep = DEFAULT_KEEP;
    settings.rank = -1;
    settings.python = true;
    text_copy(settings.log_folder, sizeof settings.log_folder, DEFAULT_LOG_FOLDER);
    if (!getcwd(settings.first_directory, sizeof settings.first_directory))
        settings.first_directory[0] = '\0';
    struct stat status;
    settings.had_stderr = fstat(STDERR_FILENO, &status) == 0;
    if (settings.had_stderr) {
        settings.stderr_device = status.st_dev;
        settings.stderr_inode = status.st_ino;
    }
}

/* Another library's constructor may make a hooked call before ours has run. */
__attribute__((constructor)) void settings_read(void)
{
    if (!libc_is_glibc())
        return;
    int saved_errno = errno;
    if (!settings.log_folder[0])
        note_start();
    read_flag("CUTRIAGE_QUIET", &settings.quiet);
    read_flag("CUTRIAGE_RECORD_ONLY", &settings.record_only);
    read_flag("CUTRIAGE_TRACE", &settings.trace);
    read_flag("CUTRIAGE_PYTHON", &settings.python);
    if (variable("CUTRIAGE_DIR"))
        read_log_folder();
    read_text("TMPDIR", settings.tmpdir, sizeof settings.tmpdir);
    const char *timeout = variable("CUTRIAGE_TIMEOUT");
    if (timeout)
        seconds_parse(timeout, &settings.timeout);
    const char *keep = variable("CUTRIAGE_KEEP");
    /* Nothing is removed on the strength of a limit that we could not read. */
    if (keep && !size_parse(keep, &settings.keep))
        settings.keep = INT64_MAX;
    read_job();
    errno = saved_errno;
}
