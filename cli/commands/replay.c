#include "cli/replay/replay.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/replay/reproducer.h"
#include "cli/replay/typed_spec.h"
#include "record/call/validate.h"

struct request {
    bool cpu_only, shrinks, as_json;
    enum language language;
    const char *api, *timeout;
};

static void choose_language(struct request *request, enum language language)
{
    if (request->language && request->language != language)
        exit(complain("give --emit-c or --emit-python, not both"));
    request->language = language;
}

static void read_options(int count, char **arguments, struct request *request)
{
    static const struct option options[] = {
        {"cpu", no_argument, NULL, 'c'},
        {"shrink", no_argument, NULL, 's'},
        {"emit-c", no_argument, NULL, 'e'},
        {"json", no_argument, NULL, 'j'},
        {"api", required_argument, NULL, 'a'},
        {"timeout", required_argument, NULL, 't'},
        {"emit-python", no_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = next_option(&replay_command, count, arguments, options, false)) != -1;) {
        request->cpu_only |= option == 'c';
        request->shrinks |= option == 's';
        if (option == 'e' || option == 'p')
            choose_language(request, option == 'e' ? LANGUAGE_C : LANGUAGE_PYTHON);
        request->as_json |= option == 'j';
        request->api = option == 'a' ? optarg : request->api;
        request->timeout = option == 't' ? optarg : request->timeout;
    }
}

/* A scheduler's folders may have '=' in their names, but a SPEC has no '/'. */
static bool is_spec(int count, char **words)
{
    static const char *const kinds[] = {"gemm", "conv", "copy"};
    if (count == 1 && (access(words[0], F_OK) == 0 || strchr(words[0], '/')))
        return false;
    for (int i = 0; i < count; i++)
        if (strchr(words[i], '='))
            return true;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strncasecmp(words[0], kinds[i], strlen(kinds[i])) == 0 && strchr(" ", words[0][strlen(kinds[i])]))
            return true;
    return false;
}

static bool take_spec(struct replay *replay, int count, char **words)
{
    char line[SPEC_SIZE], buffer[ERROR_SIZE];
    struct text spec = TEXT_OVER(line), error = TEXT_OVER(buffer);
    struct call call;
    for (int i = 0; i < count; i++)
        text_printf(&spec, "%s%s", i ? " " : "", words[i]);
    if (spec.truncated)
        return !complain("a SPEC has at most %d characters", SPEC_SIZE - 1);
    if (!typed_spec_parse(line, &call, &error))
        return !complain("%s", buffer);
    if (error.length)
        complain("%s", buffer);
    replay->plan = plan_of(&call);
    return true;
}

static bool take_incident(struct replay *replay, int count, char **paths)
{
    if (count > 1)
        return !complain("replay takes one incident or one SPEC; see `cutriage replay --help`");
    struct sources sources = sources_find(1, paths);
    bool found = replay_choose_incident(replay, &sources);
    if (!found && !sources.incomplete)
        complain("%s holds no incident; `cutriage shapes` lists its calls as SPECs to replay", paths[0]);
    sources_free(&sources);
    return found;
}

static bool take_entry_point(struct plan *plan, const char *name)
{
    char *versioned = format_text("%s_v2", name);
    const struct function *entry = function_find(name) ? function_find(name) : function_find(versioned);
    free(versioned);
    if (!entry || !entry_fits(entry, &plan->call))
        return !complain("--api: %s is no entry point that can make this call", name);
    plan->entry = entry;
    return true;
}

static bool take_target(struct replay *replay, const struct request *request, int count, char **words)
{
    bool taken =
        is_spec(count, words) ? take_spec(replay, count, words) : take_incident(replay, count, words);
    return taken && (!request->api || take_entry_point(&replay->plan, request->api));
}

static int refuse(const struct replay *replay, const char *why)
{
    return complain("cannot replay %s: %s",
                    replay->incident ? replay->incident->call.shape->api : "this call", why);
}

static int refuse_to_emit(const struct replay *replay, enum language language)
{
    const char *obstacle = reproducer_obstacle(&replay->plan, language);
    if (plan_obstacle(&replay->plan))
        return refuse(replay, obstacle);
    return complain("cannot write this call for PyTorch: %s; --emit-c can", obstacle);
}

static int only_emit(const struct replay *replay, enum language language)
{
    struct violation violation;
    char *program = reproducer_write(replay, language);
    bool is_valid = call_validate(&replay->plan.call, &violation);
    if (!program)
        return refuse_to_emit(replay, language);
    fputs(program, stdout);
    free(program);
    if (!is_valid)
        complain("the call is invalid: %s", violation.text);
    return is_valid ? EXIT_DONE : EXIT_FOUND_FAILURE;
}

static int investigate(struct replay *replay, const struct request *request)
{
    char buffer[ERROR_SIZE];
    struct text error = TEXT_OVER(buffer);
    if (request->language && reproducer_obstacle(&replay->plan, request->language))
        return refuse_to_emit(replay, request->language);
    if (!replay_investigate(replay, &error))
        return refuse(replay, buffer);
    char *program = request->language ? reproducer_write(replay, request->language) : NULL;
    if (request->as_json) {
        replay_print_json(stdout, replay, program);
    } else {
        replay_print(program ? stderr : stdout, replay);
        fputs(program ? program : "", stdout);
    }
    free(program);
    return replay->failed ? EXIT_FOUND_FAILURE : EXIT_DONE;
}

static int run_replay(int count, char **arguments)
{
    struct request request = {0};
    read_options(count, arguments, &request);
    char **words = arguments + optind;
    count -= optind;
    if (!count)
        return complain("give an incident's folder, or a SPEC such as: cutriage replay gemm m=96 n=12 k=12");
    if (request.cpu_only && request.shrinks)
        return complain("--shrink needs a GPU, so it cannot go with --cpu");
    int64_t time_limit = replay_time_limit(request.timeout);
    if (!time_limit)
        return EXIT_BAD_INPUT;

    struct replay *replay = replay_new(time_limit);
    replay->cpu_only = request.cpu_only;
    replay->shrinks = request.shrinks;
    int status = EXIT_BAD_INPUT;
    if (take_target(replay, &request, count, words)) {
        bool needs_no_replay = request.language && !request.shrinks && !request.as_json;
        status = needs_no_replay ? only_emit(replay, request.language) : investigate(replay, &request);
    }
    replay_free(replay);
    return status;
}

const struct command replay_command = {
    .name = "replay",
    .summary = "repeat a failed call on the CPU and the GPU, and find what makes it fail",
    .help = "Usage: cutriage replay INCIDENT|SPEC [--cpu] [--shrink] [--emit-c|--emit-python] [--json]\n\n"
            "Computes a GEMM, convolution or copy on the CPU, makes it on the GPU in a fresh process, and\n"
            "compares the numbers. If it fails, it is repeated with one thing changed at a time, and the\n"
            "outcomes are added to the incident. Exits with 1 if the call fails or is invalid.\n\n"
            "INCIDENT is an incident's folder. A process's folder, a log folder or a bundle stands for its\n"
            "first incident that can be replayed. A SPEC is one argument or several:\n\n"
            "    cutriage replay gemm m=96 n=12 k=12 batch=147456 type=f32\n"
            "    cutriage replay conv x=4x1x161x800 w=32x1x41x11 pad=20x5 stride=2x3\n"
            "    cutriage replay copy bytes=4096 kind=h2d\n\n"
            "  --cpu              do not use the GPU\n"
            "  --shrink           find the smallest call that fails, and the working one next to it\n"
            "  --emit-c           print a C program that makes the call; with --shrink, the smallest\n"
            "  --emit-python      the same as a PyTorch script, which says what PyTorch cannot ask for\n"
            "  --api FUNCTION     make the call through this entry point, such as cublasGemmEx\n"
            "  --timeout SECONDS  when a small call counts as hung (10); large ones get longer\n"
            "  --json             one JSON document\n",
    .run = run_replay,
};
