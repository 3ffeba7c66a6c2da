/* Each check is a small replay in a process of its own, and a failed one is judged as a job's would be. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/render/json.h"
#include "cli/render/rows.h"
#include "cli/replay/replay.h"
#include "verdict/analysis/versions.h"
#include "verdict/machine.h"
#include "verdict/tables/tables.h"

#define COMPARE_SECONDS 1
#define GPUS_MAX 64

struct check {
    const char *id;
    char text[NOTE_SIZE * 2];
    enum { PASSED, SKIPPED, FAILED } result;
    enum cause cause;
    int device; /* -1 if it is not about one GPU */
};

struct examination {
    struct rig rig;
    struct check *checks;
    size_t count;
    struct library_entry libraries[LIBRARY_KIND_COUNT];
    struct facts gpu; /* what the copy to the current GPU found */
    bool has_failed;
    struct verdict verdict; /* of the first check that failed */
};

static struct check *add_check(struct examination *exam, const char *id, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static struct check *add_check(struct examination *exam, const char *id, const char *format, ...)
{
    struct check *check = APPEND(exam->checks, exam->count);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(check->text, sizeof check->text, format, arguments);
    va_end(arguments);
    check->id = id;
    check->device = exam->rig.device;
    return check;
}

static void fail(struct examination *exam, struct check *check, const struct verdict *verdict)
{
    check->result = FAILED;
    check->cause = verdict->cause;
    if (!exam->has_failed)
        exam->verdict = *verdict;
    exam->has_failed = true;
}

/* A job loads these beside the library that it calls, and they tell its toolkit. cuDNN alone does not. */
static void add_toolkit_libraries(const struct examination *exam, struct log *log)
{
    static const enum library_kind kinds[] = {LIBRARY_CUDART, LIBRARY_CUBLAS};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!exam->libraries[kinds[i]].path[0] || versions_find(log, kinds[i], NULL))
            continue;
        log->libraries = must(realloc(log->libraries, (log->library_count + 1) * sizeof *log->libraries));
        log->libraries[log->library_count++] = exam->libraries[kinds[i]];
    }
}

static void add_facts(const struct examination *exam, const struct plan *plan, const struct attempt *attempt,
                      struct facts *facts)
{
    static const enum fact of_the_gpu[] = {FACT_FREE_MEMORY, FACT_TOTAL_MEMORY};
    char buffer[4 * sizeof attempt->detail];
    struct text lines = TEXT_OVER(buffer);
    fact_add_text(&lines, FACT_REPLAY_OUTCOME, outcome_name(attempt->outcome));
    fact_add_text(&lines, FACT_REPLAY_LIBRARY, attempt_soname(attempt));
    fact_add(&lines, FACT_REPLAY_STATUS, attempt->status);
    for (size_t i = 0; i < COUNT_OF(of_the_gpu); i++)
        if (!fact_text(facts, of_the_gpu[i]) && fact_text(&exam->gpu, of_the_gpu[i]))
            fact_add(&lines, of_the_gpu[i], fact_value(&exam->gpu, of_the_gpu[i]));
    bool lacks_its_library = plan->entry->library != LIBRARY_DRIVER && !attempt->library.path[0];
    if (attempt->outcome == OUTCOME_NOT_RUN && lacks_its_library)
        fact_add_text(&lines, FACT_LOAD_ERROR, attempt->detail);
    facts_parse(facts, buffer);
}

static void fail_by_attempt(struct examination *exam, struct check *check, const struct plan *plan,
                            const struct attempt *attempt)
{
    struct verdict verdict;
    struct incident *incident = must(attempt_as_incident(plan, attempt, true));
    add_toolkit_libraries(exam, &incident->log);
    add_facts(exam, plan, attempt, &incident->facts);
    judge_control_call(incident, &verdict);
    fail(exam, check, &verdict);
    incident_free(incident);
}

static void check_driver(struct examination *exam, const struct plan *plan, const struct attempt *attempt)
{
    char buffer[NOTE_SIZE];
    struct text text = TEXT_OVER(buffer);
    const struct library_entry *driver = &attempt->driver;
    int64_t cuda = fact_value(&exam->gpu, FACT_DRIVER_CUDA),
            count = fact_value(&exam->gpu, FACT_DEVICE_COUNT);
    if (driver->path[0]) {
        text_add(&text, "driver");
        if (driver->version[0])
            text_printf(&text, " %s", driver->version);
        if (cuda > 0)
            text_printf(&text, ", for CUDA up to %" PRId64 ".%" PRId64, cuda / 1000, cuda % 1000 / 10);
        text_printf(&text, " (%s): ", driver->path);
    }
    if (count > 0)
        text_printf(&text, "%" PRId64 " GPU%s", count, plural(count, "s"));
    else
        text_add(&text, attempt->detail);
    struct check *check = add_check(exam, "driver", "%s", buffer);
    check->device = -1;
    if (count <= 0)
        fail_by_attempt(exam, check, plan, attempt);
}

static void check_gpu(struct examination *exam, const struct plan *plan, const struct attempt *attempt)
{
    char buffer[NOTE_SIZE];
    struct text text = TEXT_OVER(buffer);
    const char *name = fact_text(&exam->gpu, FACT_GPU_NAME);
    bool works = attempt->outcome == OUTCOME_WORKED;
    text_printf(&text, "GPU %d", exam->rig.device);
    if (name)
        text_printf(&text, ", %s (sm_%" PRId64 ")", name, fact_value(&exam->gpu, FACT_GPU_CAPABILITY));
    text_add(&text, works ? ": a copy to it " : ": a copy to it fails: ");
    attempt_describe(&text, plan, attempt);
    struct check *check = add_check(exam, "gpu", "%s", buffer);
    if (!works)
        fail_by_attempt(exam, check, plan, attempt);
}

static void check_memory(struct examination *exam)
{
    int64_t total = fact_value(&exam->gpu, FACT_TOTAL_MEMORY);
    if (total <= 0)
        return;
    struct verdict verdict;
    bool is_full = judge_free_memory(&exam->gpu, &verdict);
    struct check *check = add_check(
        exam, "memory", "%s of %s is free%s", size_text(fact_value(&exam->gpu, FACT_FREE_MEMORY)).string,
        size_text(total).string, is_full ? ": other processes hold the rest" : "");
    if (is_full)
        fail(exam, check, &verdict);
}

static void describe_library(struct text *text, enum library_kind kind, const char *work,
                             const struct plan *plan, const struct attempt *attempt)
{
    const struct library_entry *library = &attempt->library;
    if (!library->path[0] && attempt->outcome != OUTCOME_NO_GPU) {
        if (attempt->detail[0])
            text_add(text, attempt->detail);
        else
            attempt_describe(text, plan, attempt);
        return;
    }
    text_printf(text, "%s %s (%s): ", library_title(kind), library->version,
                library->path[0] ? library->path : "it does not load");
    if (attempt->outcome == OUTCOME_NO_GPU) {
        text_add(text, "no GPU to try it on");
    } else if (attempt->outcome == OUTCOME_WORKED) {
        text_printf(text, "%s gives the right result", work);
    } else {
        text_printf(text, "%s fails: ", work);
        attempt_describe(text, plan, attempt);
    }
}

static void check_library(struct examination *exam, enum library_kind kind, const char *id, const char *work)
{
    static struct attempt attempt;
    struct plan plan = plan_control(kind);
    attempt_run(&exam->rig, &plan, COMPARE_SECONDS, &attempt);
    exam->libraries[kind] = attempt.library;

    char buffer[NOTE_SIZE * 2];
    struct text text = TEXT_OVER(buffer);
    if (attempt.lacks_library)
        text_printf(&text, "%s is not on the loader's path; a framework may bring its own",
                    library_title(kind));
    else
        describe_library(&text, kind, work, &plan, &attempt);
    struct check *check = add_check(exam, id, "%s", buffer);
    if (attempt.lacks_library || attempt.outcome == OUTCOME_NO_GPU)
        check->result = SKIPPED;
    else if (attempt.outcome != OUTCOME_WORKED)
        fail_by_attempt(exam, check, &plan, &attempt);
}

static struct version version_found(const struct examination *exam, enum library_kind kind)
{
    return version_parse(exam->libraries[kind].version);
}

static void check_support(struct examination *exam, int64_t capability, enum pairing pairing, const char *id)
{
    struct installation installation = {
        .capability = capability,
        .toolkit =
            versions_toolkit_of(version_found(exam, LIBRARY_CUBLAS), version_found(exam, LIBRARY_CUDART)),
        .cudnn = version_found(exam, LIBRARY_CUDNN),
    };
    struct support support = support_of(&installation, pairing);
    if (support.fit == FIT_UNKNOWN)
        return;
    struct verdict verdict;
    struct check *check = add_check(exam, id, "%s", support.text);
    if (judge_support(&support, &verdict))
        fail(exam, check, &verdict);
    else if (support.fit != FIT_GOOD)
        check->result = SKIPPED;
}

/* These concern particular calls, so they are told and fail nothing. */
static void list_defects(struct examination *exam, int64_t capability)
{
    for (const struct defect *defect = defects; defect < defects + defect_count; defect++) {
        struct version version = version_found(exam, defect->library);
        if (!defect->provenance.verified || !defect_is_in(defect, defect->library, version, capability))
            continue;
        struct check *check =
            add_check(exam, "known-defect", "this %s has a known defect, which is not tested: %s",
                      library_title(defect->library), defect->text);
        check->result = SKIPPED;
    }
}

static void check_libraries(struct examination *exam)
{
    check_library(exam, LIBRARY_CUDART, "runtime", "a copy");
    check_library(exam, LIBRARY_CUBLAS, "cublas", "a small GEMM");
    check_library(exam, LIBRARY_CUBLASLT, "cublaslt", "a small GEMM");
    check_library(exam, LIBRARY_CUDNN, "cudnn", "a small convolution");
    int64_t capability = fact_value(&exam->gpu, FACT_GPU_CAPABILITY);
    if (capability <= 0)
        return;
    check_support(exam, capability, TOOLKIT_WITH_GPU, "toolkit-fits-gpu");
    check_support(exam, capability, CUDNN_WITH_GPU, "cudnn-fits-gpu");
    list_defects(exam, capability);
}

/* Each library would only fail, or wait, in the same place. */
static bool stops_every_library(const struct attempt *attempt)
{
    if (attempt->reached)
        return attempt->outcome == OUTCOME_HUNG;
    return outcome_is_failure(attempt->outcome);
}

/* Returns how many GPUs there are. */
static int64_t examine_gpu(struct examination *exam)
{
    static struct attempt attempt;
    struct plan plan = plan_control(LIBRARY_DRIVER);
    attempt_run(&exam->rig, &plan, COMPARE_SECONDS, &attempt);
    facts_parse(&exam->gpu, attempt.facts);
    int64_t count = fact_value(&exam->gpu, FACT_DEVICE_COUNT);
    if (exam->rig.device == 0)
        check_driver(exam, &plan, &attempt);
    if (count > 0 || exam->rig.device > 0) {
        check_gpu(exam, &plan, &attempt);
        check_memory(exam);
    }
    if (!stops_every_library(&attempt))
        check_libraries(exam);
    facts_free(&exam->gpu);
    return count;
}

static void print_text(const struct examination *exam)
{
    static const char *const labels[] = {[PASSED] = "ok", [SKIPPED] = "skipped"};
    const struct verdict *verdict = &exam->verdict;
    if (exam->has_failed)
        screen_headline(stdout, "%s [%s: %s]", verdict_headline(verdict), cause_class(verdict->cause),
                        cause_name(verdict->cause));
    else
        puts("cutriage: no check failed, for the libraries on the loader's path");
    for (const struct check *check = exam->checks; check < exam->checks + exam->count; check++) {
        if (check->result == FAILED)
            screen_line(stdout, "FAILED", "%s [%s]", check->text, cause_name(check->cause));
        else
            screen_line(stdout, labels[check->result], "%s", check->text);
    }
    screen_notes(stdout, "try", &verdict->advice);
}

static json_t *json_check(const struct check *check)
{
    const char *cause = check->result == FAILED ? cause_name(check->cause) : NULL;
    json_t *device = check->device < 0 ? json_null() : json_integer(check->device);
    return must(json_pack("{s:s, s:o, s:b, s:o, s:b, s:o}", "id", check->id, "text", json_text(check->text),
                          "passed", check->result != FAILED, "cause", json_text(cause), "skipped",
                          check->result == SKIPPED, "device", device));
}

static void print_json(const struct examination *exam)
{
    json_t *checks = must(json_array());
    for (const struct check *check = exam->checks; check < exam->checks + exam->count; check++)
        json_array_append_new(checks, json_check(check));
    json_print(stdout, must(json_pack("{s:i, s:o}", "format", JSON_FORMAT, "checks", checks)), false);
}

static int doctor(int count, char **arguments)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"timeout", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    bool as_json = false;
    const char *timeout = NULL;
    for (int option; (option = next_option(&doctor_command, count, arguments, options, false)) != -1;) {
        if (option == 'j')
            as_json = true;
        else if (option == 't')
            timeout = optarg;
    }
    if (optind < count)
        return complain("doctor takes no argument; see `cutriage doctor --help`");
    struct examination exam = {.rig.time_limit = replay_time_limit(timeout)};
    if (!exam.rig.time_limit)
        return EXIT_BAD_INPUT;
    int64_t gpus = examine_gpu(&exam);
    while (++exam.rig.device < gpus && exam.rig.device < GPUS_MAX)
        examine_gpu(&exam);
    if (as_json)
        print_json(&exam);
    else
        print_text(&exam);
    free(exam.checks);
    return exam.has_failed ? EXIT_FOUND_FAILURE : EXIT_DONE;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "check this machine's driver, GPUs and CUDA libraries",
    .help = "Usage: cutriage doctor [--timeout SECONDS] [--json]\n\n"
            "Starts the driver, and on each GPU makes a copy, a GEMM and a convolution, each in a fresh\n"
            "process, and checks their numbers. It uses the libraries on the loader's path: to check a\n"
            "framework's own, put their folders in LD_LIBRARY_PATH. Exits with 1 if a check fails.\n\n"
            "  --timeout SECONDS  when a call counts as hung (10); starting up gets six times that\n"
            "  --json             one JSON document\n",
    .run = doctor,
};
