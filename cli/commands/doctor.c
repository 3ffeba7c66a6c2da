/* Each check is a small replay in a process of its own, and a failed one is judged as a job's would be. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/render/json.h"
#include "cli/render/safe.h"
#include "cli/replay/replay.h"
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

static void fail(struct check *check, enum cause cause)
{
    check->result = FAILED;
    check->cause = cause;
}

/* With no rule to say why, a call that takes nothing from the user can only be the library's failure. */
static enum cause cause_of(const struct plan *plan, const struct attempt *attempt)
{
    static struct verdict verdict;
    if (attempt->outcome == OUTCOME_WRONG_RESULT)
        return CAUSE_WRONG_RESULT;
    struct incident *incident = must(attempt_as_incident(plan, attempt, true));
    judge(incident, &verdict);
    incident_free(incident);
    const char *class = cause_class(verdict.cause);
    if (verdict.role != BLAME_VICTIM && (strcmp(class, "driver") == 0 || strcmp(class, "memory") == 0))
        return verdict.cause;
    return attempt_status(attempt).meaning == MEANING_NO_MEMORY ? CAUSE_UNKNOWN : CAUSE_LIBRARY_FAILURE;
}

static void check_driver(struct examination *exam, const struct plan *plan, const struct attempt *attempt,
                         const struct facts *facts)
{
    char buffer[NOTE_SIZE];
    struct text text = TEXT_OVER(buffer);
    int64_t cuda = fact_value(facts, FACT_DRIVER_CUDA), count = fact_value(facts, FACT_DEVICE_COUNT);
    if (attempt->driver.path[0])
        text_printf(&text, "driver%s%s", attempt->driver.version[0] ? " " : "", attempt->driver.version);
    if (cuda > 0)
        text_printf(&text, ", for CUDA up to %" PRId64 ".%" PRId64, cuda / 1000, cuda % 1000 / 10);
    if (attempt->driver.path[0])
        text_printf(&text, " (%s): ", attempt->driver.path);
    if (count > 0)
        text_printf(&text, "%" PRId64 " GPU%s", count, plural(count, "s"));
    else
        text_add(&text, attempt->detail);
    struct check *check = add_check(exam, "driver", "%s", buffer);
    check->device = -1;
    if (count <= 0)
        fail(check, cause_of(plan, attempt));
}

static void check_gpu(struct examination *exam, const struct plan *plan, const struct attempt *attempt,
                      const struct facts *facts)
{
    char buffer[NOTE_SIZE];
    struct text text = TEXT_OVER(buffer);
    const char *name = fact_text(facts, FACT_GPU_NAME);
    int64_t free_bytes = fact_value(facts, FACT_FREE_MEMORY), total = fact_value(facts, FACT_TOTAL_MEMORY);
    text_printf(&text, "GPU %d", exam->rig.device);
    if (name)
        text_printf(&text, ", %s (sm_%" PRId64 ")", name, fact_value(facts, FACT_GPU_CAPABILITY));
    text_add(&text, ": a copy to it ");
    text_add(&text, attempt->outcome == OUTCOME_WORKED ? "" : "fails: ");
    attempt_describe(&text, plan, attempt);
    struct check *check = add_check(exam, "gpu", "%s", buffer);
    if (attempt->outcome != OUTCOME_WORKED)
        fail(check, cause_of(plan, attempt));
    if (total <= 0)
        return;
    /* The check's own process holds next to nothing. */
    bool is_full = free_bytes < total / 10;
    check = add_check(exam, "memory", "%s of %s is free%s", size_text(free_bytes).string,
                      size_text(total).string, is_full ? ": other processes hold the rest" : "");
    if (is_full)
        fail(check, CAUSE_HELD_BY_OTHER_PROCESS);
}

/* cuDNN does not say which CUDA it needs, so its failure to start is explained by the libraries before it. */
static enum cause explained(const struct examination *exam, const struct attempt *attempt, enum cause cause)
{
    for (size_t i = 0; i < exam->count && !attempt->reached && cause == CAUSE_LIBRARY_FAILURE; i++)
        if (exam->checks[i].cause == CAUSE_DRIVER_TOO_OLD ||
            exam->checks[i].cause == CAUSE_HELD_BY_OTHER_PROCESS)
            cause = exam->checks[i].cause;
    return cause;
}

static void check_library(struct examination *exam, enum library_kind kind, const char *id, const char *work)
{
    static struct attempt attempt;
    char buffer[NOTE_SIZE];
    struct text result = TEXT_OVER(buffer);
    struct plan plan = plan_control(kind);
    attempt_run(&exam->rig, &plan, COMPARE_SECONDS, &attempt);
    exam->libraries[kind] = attempt.library;
    if (attempt.lacks_library) {
        add_check(exam, id, "%s is not on the loader's path; a framework may bring its own",
                  library_title(kind))
            ->result = SKIPPED;
        return;
    }
    attempt_describe(&result, &plan, &attempt);
    if (!attempt.library.path[0] && attempt.outcome != OUTCOME_NO_GPU) {
        fail(add_check(exam, id, "%s", attempt.detail[0] ? attempt.detail : buffer),
             attempt.outcome == OUTCOME_NOT_RUN ? CAUSE_MISSING_SUBLIBRARY : cause_of(&plan, &attempt));
        return;
    }
    bool has_gpu = attempt.outcome != OUTCOME_NO_GPU, works = attempt.outcome == OUTCOME_WORKED;
    struct check *check =
        add_check(exam, id, "%s %s (%s): %s%s%s", library_title(kind), attempt.library.version,
                  attempt.library.path[0] ? attempt.library.path : "it does not load",
                  has_gpu ? work : "no GPU to try it on",
                  !has_gpu ? ""
                  : works  ? " gives the right result"
                           : " fails: ",
                  has_gpu && !works ? buffer : "");
    if (!has_gpu)
        check->result = SKIPPED;
    else if (!works)
        fail(check, explained(exam, &attempt, cause_of(&plan, &attempt)));
}

static struct version toolkit_in_use(const struct examination *exam)
{
    struct version cublas = version_parse(exam->libraries[LIBRARY_CUBLAS].version);
    struct version runtime = version_parse(exam->libraries[LIBRARY_CUDART].version);
    struct version toolkit = cublas.major > 0 ? toolkit_of_cublas(cublas) : runtime;
    return toolkit.minor < 0 && runtime.major == toolkit.major ? runtime : toolkit;
}

/* A small call can work on a GPU that the library does not know, by compiling PTX, where others then fail. */
static void check_support(struct examination *exam, int64_t capability)
{
    const struct generation *generation = generation_find(capability);
    struct version toolkit = toolkit_in_use(exam),
                   cudnn = version_parse(exam->libraries[LIBRARY_CUDNN].version);
    if (!generation || toolkit.major <= 0)
        return;
    int number = toolkit.major * 10 + (toolkit.minor >= 0 && toolkit.minor < 9 ? toolkit.minor : 9);
    int first = generation->first_compatible_toolkit ? generation->first_compatible_toolkit
                                                     : generation->first_toolkit.value;
    int last = generation->last_toolkit.value, first_cudnn = generation->first_cudnn.value;
    if (number < first)
        fail(add_check(exam, "toolkit-fits-gpu", "%s GPUs need CUDA %d.%d or later, and this is CUDA %d",
                       generation->name, first / 10, first % 10, toolkit.major),
             CAUSE_TOOLKIT_TOO_OLD_FOR_GPU);
    else if (last && toolkit.major > last / 10)
        fail(add_check(exam, "toolkit-fits-gpu", "%s GPUs need CUDA %d.%d or earlier, and this is CUDA %d",
                       generation->name, last / 10, last % 10, toolkit.major),
             CAUSE_GPU_TOO_OLD_FOR_TOOLKIT);
    else
        add_check(exam, "toolkit-fits-gpu", "CUDA %d is not known to be too old or too new for %s GPUs",
                  toolkit.major, generation->name);
    if (cudnn.major > 0 && cudnn.major < first_cudnn / 100 && generation->first_cudnn.provenance.verified)
        fail(add_check(exam, "cudnn-fits-gpu", "%s GPUs need cuDNN %d or later, and this is cuDNN %d",
                       generation->name, first_cudnn / 100, cudnn.major),
             CAUSE_TOOLKIT_TOO_OLD_FOR_GPU);
}

/* These concern particular calls, so they are told and fail nothing. */
static void list_defects(struct examination *exam, int64_t capability)
{
    for (const struct defect *defect = defects; defect < defects + defect_count; defect++)
        if (defect->provenance.verified &&
            defect_is_in(defect, defect->library, version_parse(exam->libraries[defect->library].version),
                         capability))
            add_check(exam, "known-defect", "known in this %s, and not tested: %s",
                      library_title(defect->library), defect->text)
                ->result = SKIPPED;
}

/* Returns how many GPUs there are. */
static int64_t examine_gpu(struct examination *exam)
{
    static struct attempt attempt;
    struct plan plan = plan_control(LIBRARY_DRIVER);
    struct facts facts = {0};
    attempt_run(&exam->rig, &plan, COMPARE_SECONDS, &attempt);
    facts_parse(&facts, attempt.facts);
    int64_t count = fact_value(&facts, FACT_DEVICE_COUNT),
            capability = fact_value(&facts, FACT_GPU_CAPABILITY);
    if (exam->rig.device == 0)
        check_driver(exam, &plan, &attempt, &facts);
    if (count > 0 || exam->rig.device > 0)
        check_gpu(exam, &plan, &attempt, &facts);
    facts_free(&facts);
    /* Each library would only fail, or wait, in the same place. */
    if (attempt.reached ? attempt.outcome == OUTCOME_HUNG : outcome_is_failure(attempt.outcome))
        return count;
    check_library(exam, LIBRARY_CUDART, "runtime", "a copy");
    check_library(exam, LIBRARY_CUBLAS, "cublas", "a small GEMM");
    check_library(exam, LIBRARY_CUBLASLT, "cublaslt", "a small GEMM");
    check_library(exam, LIBRARY_CUDNN, "cudnn", "a small convolution");
    if (capability > 0) {
        check_support(exam, capability);
        list_defects(exam, capability);
    }
    return count;
}

static const struct check *first_failure(const struct examination *exam)
{
    for (const struct check *check = exam->checks; check < exam->checks + exam->count; check++)
        if (check->result == FAILED)
            return check;
    return NULL;
}

static void print_text(const struct examination *exam)
{
    static const char *const labels[] = {"ok", "skipped", "FAILED"};
    static struct verdict verdict;
    const struct check *failure = first_failure(exam);
    if (failure) {
        verdict_of_cause(failure->cause, &verdict);
        print_line(stdout, "cutriage: %s [%s: %s]", verdict_headline(&verdict), cause_class(verdict.cause),
                   cause_name(verdict.cause));
    } else {
        puts("cutriage: no check failed, for the libraries on the loader's path");
    }
    for (const struct check *check = exam->checks; check < exam->checks + exam->count; check++)
        print_line(stdout, "  %-8s %s%s%s%s", labels[check->result], check->text,
                   check->result == FAILED ? " [" : "",
                   check->result == FAILED ? cause_name(check->cause) : "",
                   check->result == FAILED ? "]" : "");
    for (size_t i = 0; i < verdict.advice.count; i++)
        print_line(stdout, "  %-8s %s", i ? "" : "try", verdict.advice.items[i].text);
}

static void print_json(const struct examination *exam)
{
    json_t *checks = must(json_array());
    for (const struct check *check = exam->checks; check < exam->checks + exam->count; check++)
        json_array_append_new(checks,
                              json_pack("{s:s, s:o, s:b, s:o, s:b, s:o}", "id", check->id, "text",
                                        json_text(check->text), "passed", check->result != FAILED, "cause",
                                        json_text(check->result == FAILED ? cause_name(check->cause) : NULL),
                                        "skipped", check->result == SKIPPED, "device",
                                        check->device < 0 ? json_null() : json_integer(check->device)));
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
        as_json |= option == 'j';
        timeout = option == 't' ? optarg : timeout;
    }
    if (optind < count)
        return complain("doctor takes no argument; see `cutriage doctor --help`");
    struct examination exam = {.rig.time_limit = replay_time_limit(timeout)};
    if (!exam.rig.time_limit)
        return EXIT_BAD_INPUT;
    int64_t gpus = examine_gpu(&exam);
    while (++exam.rig.device < gpus && exam.rig.device < GPUS_MAX)
        examine_gpu(&exam);
    (as_json ? print_json : print_text)(&exam);
    int status = first_failure(&exam) ? EXIT_FOUND_FAILURE : EXIT_DONE;
    free(exam.checks);
    return status;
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
