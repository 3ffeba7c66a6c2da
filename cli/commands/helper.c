/* Started by the shim, inside a job's process tree, to judge an incident. record/log/protocol.h has the
 * terms. */
#include "cli/commands/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/render/screen.h"
#include "probes/machine/assertions.h"
#include "probes/machine/host_pointers.h"
#include "probes/machine/installation.h"
#include "probes/machine/kernel_driver.h"
#include "probes/machine/nvml.h"
#include "probes/machine/packages.h"
#include "probes/machine/symbols.h"
#include "probes/numbers/verify.h"
#include "probes/reference/retry.h"
#include "probes/replay/saved.h"
#include "record/clock.h"
#include "record/log/protocol.h"
#include "record/variables.h"
#include "verdict/order.h"

#define SHIM STDIN_FILENO
#define REFERENCE_TIME SECOND
#define NVML_TIME (3 * SECOND)
/* More would bury the job's own last words. `cutriage report` has the rest. */
#define PRINTED_AT_EXIT 4
/* After this long, an earlier report has scrolled away, and a brief one cannot refer to it. */
#define STILL_ON_SCREEN (60 * SECOND)

static bool send_all(const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(SHIM, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent <= 0)
            return false;
        done += (size_t)sent;
    }
    return true;
}

static bool ask(enum request_kind kind, uint64_t address, uint64_t size)
{
    return send_all(&(struct request){kind, address, size}, sizeof(struct request));
}

static bool receive_all(void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t received = recv(SHIM, (char *)bytes + done, size - done, MSG_WAITALL);
        if (received <= 0)
            return false;
        done += (size_t)received;
    }
    return true;
}

/* With a context, it reads what a verified call wrote, and not what that overwrote. */
static bool read_job_memory(void *context, enum memory_space space, uint64_t address, void *buffer,
                            size_t size)
{
    enum request_kind kind = context ? REQUEST_READ_RESULT : REQUEST_READ_DEVICE;
    if (space == SPACE_HOST)
        kind = REQUEST_READ_HOST;
    for (size_t done = 0; done < size;) {
        size_t part = size - done < REQUEST_MAX_SIZE ? size - done : REQUEST_MAX_SIZE;
        char found = 0;
        if (!ask(kind, address + done, part) || !receive_all(&found, 1) || !found ||
            !receive_all((char *)buffer + done, part))
            return false;
        done += part;
    }
    return true;
}

static void write_to(const char *folder, const char *name, int flags, const char *text)
{
    char *path = path_join(folder, name);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | flags, 0600);
    free(path);
    /* On a full disk the verdict is still printed. */
    if (descriptor >= 0) {
        dprintf(descriptor, "%s", text);
        close(descriptor);
    }
}

/* Each probe's facts are stored at once, in case the next one never ends. */
static void keep(struct incident *incident, struct text *facts)
{
    write_to(incident->path, FACTS_FILE, O_APPEND, facts->data);
    facts_parse(&incident->facts, facts->data);
    *facts = text_over(facts->data, facts->capacity);
}

static int64_t at_most(int64_t limit, int64_t share)
{
    return share < limit ? share : limit;
}

static void probe(struct incident *incident, bool job_is_waiting, int64_t deadline)
{
    static const struct memory_reader job_memory = {.read = read_job_memory};
    static char buffer[32768];
    struct text facts = TEXT_OVER(buffer);
    symbols_probe(&facts, &incident->facts);
    keep(incident, &facts);
    assertions_probe(&facts, incident);
    keep(incident, &facts);
    packages_probe(&facts, &incident->facts);
    kernel_driver_probe(&facts);
    if (fact_value(&incident->facts, FACT_DRIVER_LOADED) == 0)
        installation_probe_driver(&facts);
    if (fact_text(&incident->facts, FACT_SOUGHT))
        installation_probe_sought(&facts, fact_text(&incident->facts, FACT_SOUGHT));
    if (job_is_waiting)
        host_pointers_probe(&facts, incident, &job_memory);
    if (!job_is_waiting)
        fact_add(&facts, FACT_NVML_LATE, true);
    nvml_probe(&facts, fact_text(&incident->facts, FACT_GPU_UUID),
               clock_now() + at_most(NVML_TIME, time_left(deadline) / 3));
    keep(incident, &facts);

    bool has_operands = job_is_waiting && call_class(&incident->call) != CLASS_QUERY;
    retry_probe(&facts, incident, has_operands ? &job_memory : NULL,
                (double)at_most(REFERENCE_TIME, time_left(deadline) / 2) / SECOND);
    keep(incident, &facts);

    if (variable_is_on("CUTRIAGE_SAVE_DATA", false) && incident->model.kind != CALL_OTHER &&
        incident->model.kind != CALL_LAUNCH) {
        saved_write(&facts, incident, has_operands ? &job_memory : NULL,
                    clock_now() + time_left(deadline) / 4 * 3);
        keep(incident, &facts);
    }
}

void helper_probe_late(struct incident *incident, int64_t deadline)
{
    probe(incident, false, deadline);
}

/* The verdict that the job's user saw last. */
struct last_printed {
    bool exists;
    struct digest digest;
};

static struct incident *open_silently(const struct log *process, const struct incident_entry *entry)
{
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    return incident_open(process, entry, &error);
}

static struct last_printed find_last_printed(const struct log *process)
{
    struct incident *incident = NULL;
    for (size_t i = process->incident_count; i-- > 0 && !incident;)
        if (process->incidents[i].flags & INCIDENT_PRINTED)
            incident = open_silently(process, &process->incidents[i]);
    struct last_printed last = {0};
    if (incident && clock_read(CLOCK_REALTIME) - incident->call.time < STILL_ON_SCREEN) {
        struct verdict verdict;
        judge(incident, &verdict);
        last = (struct last_printed){true, digest_of(incident, &verdict)};
    }
    incident_free(incident);
    return last;
}

static bool print_for_job(const char *text, uint32_t number)
{
    return ask(REQUEST_PRINT, number, strlen(text)) && send_all(text, strlen(text));
}

static bool judge_one(const struct log *process, const struct incident_entry *entry, bool job_is_waiting,
                      int64_t deadline, struct last_printed *last)
{
    struct incident *incident = open_silently(process, entry);
    if (!incident)
        return false;
    /* With no folder to keep them in, new facts would give another verdict than `report` does. */
    bool has_folder = !(entry->flags & INCIDENT_IN_LOG_ONLY);
    if (has_folder)
        probe(incident, job_is_waiting, deadline);
    struct verdict verdict;
    judge(incident, &verdict);
    char *whole = screen_text(SCREEN_SHORT, incident, &verdict);
    char *brief = screen_text(SCREEN_REPEAT, incident, &verdict);
    if (has_folder)
        write_to(incident->path, REPORT_FILE, O_TRUNC, whole);

    struct digest digest = digest_of(incident, &verdict);
    bool repeats = last->exists && digest_repeats_cause(&last->digest, &digest);
    bool printed = print_for_job(repeats ? brief : whole, entry->number);
    *last = (struct last_printed){true, digest};
    free(whole);
    free(brief);
    incident_free(incident);
    return printed;
}

static bool judge_new(const struct log *process, uint32_t number, int64_t deadline)
{
    struct last_printed last = find_last_printed(process);
    for (size_t i = 0; i < process->incident_count; i++)
        if (process->incidents[i].number == number)
            return judge_one(process, &process->incidents[i], true, deadline, &last);
    return false;
}

static bool is_due_at_exit(const struct log *log, const struct incident_entry *entry)
{
    struct process_state process = process_state_of(log);
    /* Any other has had its turn, and has at least been given a line. */
    bool was_put_off = entry->flags & (INCIDENT_QUIET | INCIDENT_IN_LOG_ONLY);
    return was_put_off &&
           fate_is_due_at_end(fate_of(entry, &process), entry->flags, process.exit_status != 0);
}

/* The latest are the likeliest to be why the job is ending. */
static bool judge_at_exit(const struct log *process, int64_t deadline)
{
    size_t left = 0, skipped = 0;
    for (size_t i = 0; i < process->incident_count; i++)
        left += is_due_at_exit(process, &process->incidents[i]);
    if (!left)
        return true;
    struct last_printed last = find_last_printed(process);
    bool good = true;
    for (size_t i = 0; i < process->incident_count && left; i++) {
        if (!is_due_at_exit(process, &process->incidents[i]))
            continue;
        int64_t share = time_left(deadline) / (int64_t)left;
        if (left-- > PRINTED_AT_EXIT)
            skipped++;
        else
            good &= judge_one(process, &process->incidents[i], false, clock_now() + share, &last);
    }
    if (!good || !skipped)
        return good;
    char line[128];
    snprintf(line, sizeof line,
             "cutriage: `cutriage report` shows %zu earlier failures that the job did not recover from\n",
             skipped);
    return print_for_job(line, 0);
}

static int verify_for_job(uint64_t address, int64_t deadline)
{
    static struct check_order order;
    char buffer[CHECK_FACTS_SIZE];
    struct text facts = TEXT_OVER(buffer);
    const struct memory_reader before = {read_job_memory, NULL}, after = {read_job_memory, &order};
    if (!read_job_memory(NULL, SPACE_HOST, address, &order, sizeof order))
        return EXIT_BAD_INPUT;
    enum check outcome = verify_probe(
        &facts, &(struct verify_request){&order, &before, &after, (double)time_left(deadline) / SECOND});
    bool sent = ask(REQUEST_CHECKED, outcome, facts.length) && send_all(buffer, facts.length);
    return sent && ask(REQUEST_DONE, 0, 0) ? EXIT_DONE : EXIT_BAD_INPUT;
}

static int help_the_shim(int count, char **arguments)
{
    if (count != 4)
        return complain("this command is for the library's own use");
    write_to("/proc/self", "oom_score_adj", 0, "1000");
    int64_t deadline = clock_now() + strtoll(arguments[3], NULL, 10) * MILLISECOND;
    if (strcmp(arguments[1], "verify") == 0)
        return verify_for_job(strtoull(arguments[2], NULL, 10), deadline);
    bool at_exit = strcmp(arguments[1], "exit") == 0;
    char *folder = arguments[2], *slash = strrchr(folder, '/'), buffer[ERROR_SIZE];
    if (!at_exit && slash)
        *slash = '\0';
    struct text error = TEXT_OVER(buffer);
    struct log process;
    if (!slash || !log_open(&process, folder, LOG_SUMMARY, &error))
        return complain("%s", buffer);
    bool done = at_exit ? judge_at_exit(&process, deadline)
                        : judge_new(&process, (uint32_t)strtoul(slash + 1, NULL, 10), deadline);
    log_close(&process);
    /* A thread may be stuck in NVML, and its exit handlers with it. */
    _exit(done && ask(REQUEST_DONE, 0, 0) ? EXIT_DONE : EXIT_BAD_INPUT);
}

const struct command helper_command = {
    .name = HELPER_COMMAND,
    .help = "For the library's own use.\n",
    .run = help_the_shim,
};
