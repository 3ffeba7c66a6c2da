/* What the checks of frameworks and programs print around a status: its number, the function, the place. */
#include <ctype.h>

#include "cli/import/formats.h"

#define ARGUMENTS_REACH 400
#define HINT_REACH 1500

/* One of NVIDIA's functions, as one field. Their types and statuses are named in the same way. */
#define FUNCTION \
    "(?-i: ( cu (?: da | blas | dnn | solver | sparse | fft )? (?! Error | Success | Status | Check ) [A-Z] \\w{2,60}? ) )"

/* PyTorch's ",? when calling `FUNCTION(ARGUMENTS)`". The arguments are as in its source, but show the type.
 */
static void read_calling(struct match *match, struct failure *failure)
{
    /* This form has sizes, and a row of its own. */
    if (ahead(match, 0, ",? when calling cublasLtMatmul with")) {
        failure_set_api(failure, "cublasLtMatmul");
        return;
    }
    if (follows(match, ",? when calling " NAME " \\("))
        failure_set_api(failure, field_name(match, 1).text);
    else if (follows(match, ",? when calling (?=" WORD ")"))
        failure_set_api(failure, field_word(match, 1).text);
    else
        return;
    failure->framework = "PyTorch";
    if (text_starts_with(failure->api.text, "cublasSgem"))
        failure->type = TYPE_F32;
    if (text_starts_with(failure->api.text, "cublasDgem"))
        failure->type = TYPE_F64;
    if (failure->kind == CALL_GEMM && ahead(match, 160, "CUDA_( R_16BF | R_16F | R_8I )"))
        failure->type = field_type(match, 1);
}

/* A program's own check tends to print the function or the statement in the status's line. */
static void read_function_beside(struct match *match, struct failure *failure)
{
    bool is_after = ahead(match, 0, "\\)? [:,]? (?: in | from | at | while calling )? " FUNCTION "\\(") &&
                    match->fields[1].start < match->at + rest_of_line(match, 32);
    if (!is_after && !behind(match, FUNCTION "(?: \\( | : | (?i: failed | returned | error | results ) )"))
        return;
    if (!is_word_edge(match, match->fields[1].start))
        return;
    struct failure named = {0};
    failure_set_api(&named, field_word(match, 1).text);
    if (named.library == failure->library)
        failure_set_api(failure, named.api.text);
}

bool tell_status(struct reading *reading, struct match *match, struct failure *failure)
{
    read_calling(match, failure);
    if (!failure->api.text[0])
        read_function_beside(match, failure);
    reading_tell(reading, failure);
    return true;
}

/* The runtime's numbers below 100 changed in 10.1, so alone they tell a status only if they stayed the same.
 */
static bool set_numbered_status(struct failure *failure, enum library_kind library)
{
    int64_t number = failure->number;
    if (number <= 0 || number > INT32_MAX)
        return false;
    if (library == LIBRARY_CUDART && number < CODE_NO_DEVICE && code_in_old_runtime(number) != number)
        return false;
    failure_set_status(failure, library, number);
    return failure->status.name;
}

/* "code=700", or a number that ends the sentence. Any other may be a size or a count. */
static bool number_follows(struct match *match, struct failure *failure)
{
    struct match after = *match;
    if (!follows(
            &after,
            "(?: at .{1,200}? : \\d++ )? (?: with | and | error | return )*+ ( code | status )? [:=(]*+ " NUMBER))
        return false;
    bool is_labelled = has_field(&after, 1);
    int64_t number = field_number(&after, 2);
    bool ends_line = !rest_of_line(&after, 1) || *after.at == '\n';
    bool has_sign = follows(&after, "(?: -> | [(),:;-] | \\. (?!\\d) ) ++");
    if (!is_labelled && !ends_line && !has_sign)
        return false;
    failure->number = number;
    *match = after;
    return true;
}

/* "FUNCTION[(ARGUMENTS)] failed with error 13". The row has matched only the start of the name. */
static bool read_result(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    match->at = match->start;
    if (!follows(match,
                 FUNCTION " ( \\( (?: [^()]{1,300}+ | (?2) ){0,16}+ \\) )? (?: failed | returned | error )"))
        return false;
    struct word api = field_name(match, 1);
    struct failure failure = {0};
    failure_set_api(&failure, api.text);
    /* The driver's numbers have never changed. */
    enum library_kind library =
        isupper((unsigned char)api.text[strlen("cu")]) ? LIBRARY_DRIVER : failure.library;
    if (strcmp(api.text, field_word(match, 1).text) != 0 || !number_follows(match, &failure))
        return false;
    return (status_follows(match, &failure) || set_numbered_status(&failure, library)) &&
           tell_status(reading, match, &failure);
}

/* JAX's "cuSolver internal error". The row's text is the status's name after the library's. */
static bool read_paraphrase(struct reading *reading, const struct format *format, struct match *match)
{
    char name[96];
    snprintf(name, sizeof name, "cu%s_STATUS_%s", field_name(match, 1).text, format->text);
    struct failure failure = {0};
    return failure_set_named_status(&failure, name) && tell_status(reading, match, &failure);
}

/* Some are plain words, as in "CUDA error: not found any kernel". */
static bool short_name_ends_sentence(struct match *match, struct failure *failure)
{
    struct match after = *match;
    struct failure named = *failure;
    if (!short_name_follows(&after, &named) ||
        (rest_of_line(&after, 1) && !ahead(&after, 0, "[().,:;] | (?:in|at) cu")))
        return false;
    *match = after;
    *failure = named;
    return true;
}

/* CUDA.jl's ERROR_ILLEGAL_ADDRESS, or ManagedCuda's ErrorIllegalAddress. */
static bool read_wrapped_name(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct failure failure = {0};
    bool is_one_word = window_gap_before(match->window, match->at) == GAP_NONE;
    return is_one_word && behind(match, "cuda") && short_name_follows(match, &failure) &&
           tell_status(reading, match, &failure);
}

/* "HEADING[ N | (N)][ at FILE:LINE][:,] STATUS", as most frameworks have it. */
static bool read_headed(struct reading *reading, const struct format *format, struct match *match)
{
    struct failure failure = {.library = format->detail};
    bool is_number_set_apart = follows(match, "(?| \\(" INNER "\\) | " INNER " (?: : | (?=at) ) )");
    if (is_number_set_apart || follows(match, NUMBER))
        failure.number = field_number(match, 1);
    follows(match, "at .{1,300}? : [\\d\\n]++ :");
    if (follows(match, "(?: [:,]? executing | [:,] ) ( (?-i:cu) [\\w\\n]{1,60}+ ) \\(")) {
        failure_set_api(&failure, field_name(match, 1).text);
        struct match after = *match;
        if (seek(&after, ARGUMENTS_REACH, "\\):") && status_follows(&after, &failure))
            *match = after;
        return tell_status(reading, match, &failure);
    }
    if (follows(match, "(?:at|in) " FUNCTION ":"))
        failure_set_api(&failure, field_name(match, 1).text);
    follows(match, "[:,]");
    if (!failure.number && number_follows(match, &failure))
        is_number_set_apart = true;
    if (status_follows(match, &failure))
        return tell_status(reading, match, &failure);
    if (format->detail == LIBRARY_CUDART && !failure.number && short_name_ends_sentence(match, &failure))
        return tell_status(reading, match, &failure);
    /* A heading alone tells that a library failed. "CUDA error" is also in advice and in prose. */
    if (format->detail != LIBRARY_CUDART)
        set_numbered_status(&failure, format->detail);
    else if (!is_number_set_apart || !set_numbered_status(&failure, LIBRARY_CUDART))
        return false;
    return tell_status(reading, match, &failure);
}

static bool read_numbered(struct reading *reading, const struct format *format, struct match *match)
{
    struct failure failure = {.number = field_number(match, 1)};
    failure_set_status(&failure, format->detail, failure.number);
    return tell_status(reading, match, &failure);
}

/* Caffe's and MXNet's "Check failed: error == cudaSuccess (2 vs. 0) STATUS". */
static bool read_comparison(struct reading *reading, const struct format *format, struct match *match)
{
    struct failure failure = {.library = format->detail, .number = field_number(match, 1)};
    if (!failure.number)
        return false;
    if (!status_follows(match, &failure))
        set_numbered_status(&failure, format->detail);
    return tell_status(reading, match, &failure);
}

/* PyTorch's "Error N: WORDS". It is recent enough for N to be in the new numbering if the words are unknown.
 */
static bool read_device_count(struct reading *reading, const struct format *format, struct match *match)
{
    struct failure failure = {0};
    failure_set_api(&failure, format->text);
    if (seek(match, 200, "Error " INNER " :")) {
        failure.number = field_number(match, 1);
        if (!status_follows(match, &failure))
            failure_set_status(&failure, LIBRARY_CUDART, failure.number);
    }
    return tell_status(reading, match, &failure);
}

/* Any program may print "Error N: WORDS". It is CUDA's if the number and the words mean the same status. */
static bool read_coded(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct failure failure = {.number = field_number(match, 1)};
    if (!status_follows(match, &failure) || failure.library != LIBRARY_CUDART)
        return false;
    int code = failure.status.cuda_code;
    if (code != failure.number && code != code_in_old_runtime(failure.number))
        return false;
    return tell_status(reading, match, &failure);
}

/* Paddle's "[Hint: NAME. PROSE] (at FILE:LINE)". The prose is the manual's, and mentions other errors. */
static bool read_hint(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct failure failure = {0};
    if (ahead(match, 0, "cu") && status_follows(match, &failure))
        reading_tell(reading, &failure);
    /* A hint whose end was not pasted must not swallow the lines after it. */
    if (!follows(match, "[^][]{0,1500}+ \\] (?= \\(at )") &&
        !seek(match, rest_of_line(match, HINT_REACH), "\\]"))
        match->at += rest_of_line(match, HINT_REACH);
    return true;
}

/* The words name the row's function, and a status may follow them. */
static bool read_known_function(struct reading *reading, const struct format *format, struct match *match)
{
    struct failure failure = {0};
    follows(match, ":");
    status_follows(match, &failure);
    failure_set_api(&failure, format->text);
    return tell_status(reading, match, &failure);
}

static bool read_routine(struct reading *reading, const struct format *format, struct match *match)
{
    struct failure failure = {.framework = format->text, .library = LIBRARY_CUBLAS};
    if (has_field(match, 1))
        failure_set_api(&failure, field_name(match, 1).text);
    status_follows(match, &failure);
    return tell_status(reading, match, &failure);
}

static void add_api_to_latest(struct reading *reading, const struct match *match, int field)
{
    struct failure *failure = reading->latest;
    struct word api = field_name(match, field);
    if (failure && !failure->api.text[0] && !failure->spec[0] && text_starts_with(api.text, "cu"))
        failure_set_api(failure, api.text);
}

/* The statement that failed, after its status. */
static bool read_statement(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    add_api_to_latest(reading, match, 1);
    return true;
}

/* The framework's own function or operator, after the status. llama.cpp goes on to the statement. */
static bool read_place(struct reading *reading, const struct format *format, struct match *match)
{
    struct failure *failure = reading->latest;
    if (!failure)
        return false;
    bool has_statement = format->detail;
    struct word place = field_word(match, 1);
    if (!failure->place.text[0])
        failure->place = place;
    if (text_starts_with(place.text, "conv") && failure->library == LIBRARY_CUDNN)
        failure->kind = CALL_CONV;
    if (has_statement && seek(match, 300, ": [\\d\\n]++") && follows(match, NAME " \\("))
        add_api_to_latest(reading, match, 1);
    return true;
}

#define VERSUS_SUCCESS " \\(" INNER " vs\\. 0\\) :? (?: CUDA: )?"

/* clang-format off */
const struct format check_formats[] = {
    {"CUDA (?: (?:runtime|driver)? error | failure )", read_headed, LIBRARY_CUDART, NULL},
    {"GPU_? assert", read_headed, LIBRARY_CUDART, NULL},
    {"Triton Error \\[CUDA\\]", read_headed, LIBRARY_CUDART, NULL},
    {"cuBLAS (?: (?:runtime)? error | failure )", read_headed, LIBRARY_CUBLAS, NULL},
    {"cuSOLVER (?: error | failure )", read_headed, LIBRARY_CUSOLVER, NULL},
    {"cuDNN (?: error | failure )", read_headed, LIBRARY_CUDNN, NULL},
    {"cuBLAS API failed with status " NUMBER, read_numbered, LIBRARY_CUBLAS, NULL},
    {"cuDNN current error: status=" NUMBER, read_numbered, LIBRARY_CUDNN, NULL},
    {"cudaSuccess" VERSUS_SUCCESS, read_comparison, LIBRARY_CUDART, NULL},
    {"CUBLAS_STATUS_SUCCESS" VERSUS_SUCCESS, read_comparison, LIBRARY_CUBLAS, NULL},
    {"CUDNN_STATUS_SUCCESS" VERSUS_SUCCESS, read_comparison, LIBRARY_CUDNN, NULL},
    {"Unexpected error from cudaGetDeviceCount\\(\\)", read_device_count, 0, "cudaGetDeviceCount"},
    {"Error " INNER " :", read_coded, 0, NULL},
    {"Error _? (?-i: (?=[A-Z]) )", read_wrapped_name, 0, NULL},
    {"Hint: (?<= \\[Hint: )", read_hint, 0, NULL},

    {"failed to create cuBLAS handle", read_known_function, 0, "cublasCreate"},
    {"cannot create cuBLAS handle", read_known_function, 0, "cublasCreate"},
    {"without BLAS support", read_known_function, 0, "cublasCreate"},
    {"could not create cuDNN handle", read_known_function, 0, "cudnnCreate"},
    {"DNN library initialization failed", read_known_function, 0, "cudnnCreate"},
    {"cudaMalloc failed:", read_known_function, 0, "cudaMalloc"},
    {"cudaGetDevice\\(\\) failed\\. Status:", read_known_function, 0, "cudaGetDevice"},
    {"failed call to cuInit", read_known_function, 0, "cuInit"},
    {"call to cuInit results in", read_known_function, 0, "cuInit"},
    {"cu (Solver|Blas) has not been initialized", read_paraphrase, 0, "NOT_INITIALIZED"},
    {"cu (Solver|Blas) allocation fail", read_paraphrase, 0, "ALLOC_FAILED"},
    {"cu (Solver|Blas) invalid value error", read_paraphrase, 0, "INVALID_VALUE"},
    {"cu (Solver|Blas) architecture mismatch", read_paraphrase, 0, "ARCH_MISMATCH"},
    {"cu (Solver|Blas) execution fail", read_paraphrase, 0, "EXECUTION_FAILED"},
    {"cu (Solver|Blas) internal error", read_paraphrase, 0, "INTERNAL_ERROR"},
    {"cu (?-i: (?: da | blas | dnn | solver | sparse | fft )? [A-Z][A-Za-z][a-z] )", read_result, 0, NULL},
    {"failed to run cuBLAS routine (?: " NAME "? : )?", read_routine, 0, "TensorFlow"},
    {"expr= " NAME " \\(", read_statement, 0, NULL},
    {"current device: [\\d\\n-]+ , in function (?=" WORD ")", read_place, true, NULL},
    {"operator < " NAME " > error", read_place, false, NULL},
    {0},
};
/* clang-format on */
