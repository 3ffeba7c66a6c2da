/* Statuses by name, and in the words of cudaGetErrorString and cublasGetStatusString. */
#include <ctype.h>
#include <strings.h>

#include "cli/import/formats.h"

#define NONE CODE_NONE
#define IN_CUBLAS 10000 /* added to a cuBLAS status, to tell it from CUDA's */

static const struct name {
    const char *name;
    enum library_kind library;
    int value;
} names[] = {
#define CUBLAS_STATUS(value, name, ...) {"CUBLAS_STATUS_" #name, LIBRARY_CUBLAS, value},
#include "record/vendor/statuses/cublas.def"
#define CUDNN_STATUS(value, code, name, ...) {"CUDNN_STATUS_" #name, LIBRARY_CUDNN, value},
#include "record/vendor/statuses/cudnn.def"
#define CUSOLVER_STATUS(value, name, ...) {"CUSOLVER_STATUS_" #name, LIBRARY_CUSOLVER, value},
#include "record/vendor/statuses/cusolver.def"
#define CUSPARSE_STATUS(value, name, ...) {"CUSPARSE_STATUS_" #name, LIBRARY_CUSPARSE, value},
#include "record/vendor/statuses/cusparse.def"
#define CUFFT_STATUS(value, name, ...) {"CUFFT_" #name, LIBRARY_CUFFT, value},
#include "record/vendor/statuses/cufft.def"
#define CUDA_STATUS(code, old_code, runtime, driver, ...) \
    {runtime, LIBRARY_CUDART, code}, {driver, LIBRARY_DRIVER, code},
#include "record/vendor/statuses/cuda.def"
};

static format_reader read_name, read_wording, read_common_wording;

/* clang-format off */
const struct format status_formats[] = {
    {"CUBLAS_STATUS_", read_name, 0, NULL},
    {"CUDNN_STATUS_", read_name, 0, NULL},
    {"CUSOLVER_STATUS_", read_name, 0, NULL},
    {"CUSPARSE_STATUS_", read_name, 0, NULL},
    {"CUFFT_", read_name, 0, NULL},
    {"CUDA_ERROR_", read_name, 0, NULL},
    {"cudaError", read_name, 0, NULL},

    /* Nothing but NVIDIA's libraries says these. */
    {"invalid configuration argument", read_wording, CODE_INVALID_CONFIGURATION, NULL},
    {"invalid pitch argument", read_wording, CODE_INVALID_PITCH, NULL},
    {"invalid device symbol", read_wording, 13, NULL},
    {"invalid device pointer", read_wording, CODE_INVALID_DEVICE_POINTER, NULL},
    {"invalid copy direction for memcpy", read_wording, CODE_INVALID_DIRECTION, NULL},
    {"CUDA driver is a stub library", read_wording, CODE_STUB_LIBRARY, NULL},
    {"CUDA driver version is insufficient", read_wording, CODE_INSUFFICIENT_DRIVER, NULL},
    {"API call is not supported in the installed CUDA driver", read_wording, CODE_NEEDS_NEWER_DRIVER, NULL},
    {"CUDA-capable device\\(s\\) is/are busy", read_wording, CODE_DEVICES_UNAVAILABLE, NULL},
    {"all CUDA-capable devices are busy", read_wording, CODE_DEVICES_UNAVAILABLE, NULL},
    {"invalid device function", read_wording, CODE_INVALID_DEVICE_FUNCTION, NULL},
    {"no CUDA-capable device is detected", read_wording, CODE_NO_DEVICE, NULL},
    {"invalid device ordinal", read_wording, CODE_INVALID_DEVICE, NULL},
    {"device kernel image is invalid", read_wording, 200, NULL},
    {"no kernel image is available", read_wording, CODE_NO_KERNEL_IMAGE, NULL},
    {"uncorrectable ECC error", read_wording, CODE_ECC_UNCORRECTABLE, NULL},
    {"peer access is not supported between", read_wording, 217, NULL},
    {"a PTX JIT compilation failed", read_wording, 218, NULL},
    {"uncorrectable NVLink error", read_wording, CODE_NVLINK_UNCORRECTABLE, NULL},
    {"PTX JIT compiler library not found", read_wording, 221, NULL},
    {"the provided PTX was compiled with an unsupported", read_wording, CODE_UNSUPPORTED_PTX, NULL},
    {"invalid access of peer GPU memory", read_wording, CODE_CONTAINED, NULL},
    {"OS call failed or operation not supported on this OS", read_wording, 304, NULL},
    {"an illegal memory access was encountered", read_wording, CODE_ILLEGAL_ADDRESS, NULL},
    {"too many resources requested for launch", read_wording, CODE_LAUNCH_OUT_OF_RESOURCES, NULL},
    {"the launch timed out and was terminated", read_wording, CODE_LAUNCH_TIMEOUT, NULL},
    {"device-side assert triggered", read_wording, CODE_ASSERT, NULL},
    {"an illegal instruction was encountered", read_wording, CODE_ILLEGAL_INSTRUCTION, NULL},
    {"operation not supported on global/shared", read_wording, CODE_INVALID_ADDRESS_SPACE, NULL},
    {"unspecified launch failure", read_wording, CODE_LAUNCH_FAILED, NULL},
    {"too many blocks in cooperative launch", read_wording, 720, NULL},
    {"system has unsupported display driver", read_wording, CODE_DRIVER_MISMATCH, NULL},
    {"forward compatibility was attempted", read_wording, CODE_COMPAT_NOT_SUPPORTED, NULL},
    {"MPS client failed to connect to the MPS", read_wording, 805, NULL},
    {"operation not permitted when stream is capturing", read_wording, 900, NULL},
    {"operation failed due to a previous error during capture", read_wording, 901, NULL},
    {"operation would result in a merge of separate capture", read_wording, 902, NULL},
    {"capture was not ended in the same stream", read_wording, 903, NULL},
    {"capturing stream has unjoined work", read_wording, 904, NULL},
    {"dependency created on uncaptured work", read_wording, 905, NULL},
    {"operation would make the legacy stream depend", read_wording, 906, NULL},
    {"operation not permitted on an event last recorded", read_wording, 907, NULL},
    {"an unsupported value or parameter was passed", read_wording, IN_CUBLAS + 7, NULL},
    {"the function requires an architectural feature", read_wording, IN_CUBLAS + 8, NULL},
    {"an access to GPU memory space failed", read_wording, IN_CUBLAS + 11, NULL},
    {"the function failed to launch on the GPU", read_wording, IN_CUBLAS + 13, NULL},

    /* PyTorch's own words for a status. */
    {"the GPU program failed to execute", read_wording, IN_CUBLAS + 13, NULL},
    {"CUDA driver initialization failed, you might not", read_wording, CODE_NOT_INITIALIZED, NULL},
    {"CUDA unknown error - this may be due to", read_wording, CODE_UNKNOWN, NULL},

    /* Any program may say these. */
    {"invalid argument", read_common_wording, CODE_INVALID_VALUE, NULL},
    {"out of memory", read_common_wording, CODE_OUT_OF_MEMORY, NULL},
    {"initialization error", read_common_wording, CODE_NOT_INITIALIZED, NULL},
    {"invalid device context", read_common_wording, CODE_INVALID_CONTEXT, NULL},
    {"invalid resource handle", read_common_wording, CODE_INVALID_HANDLE, NULL},
    {"named symbol not found", read_common_wording, CODE_NOT_FOUND, NULL},
    {"context is destroyed", read_common_wording, 709, NULL},
    {"hardware stack error", read_common_wording, CODE_HARDWARE_STACK_ERROR, NULL},
    {"misaligned address", read_common_wording, CODE_MISALIGNED_ADDRESS, NULL},
    {"invalid program counter", read_common_wording, CODE_INVALID_PC, NULL},
    {"operation not permitted", read_common_wording, CODE_NOT_PERMITTED, NULL},
    {"operation not supported", read_common_wording, CODE_NOT_SUPPORTED, NULL},
    {"system not yet initialized", read_common_wording, CODE_SYSTEM_NOT_READY, NULL},
    {"unknown error", read_common_wording, CODE_UNKNOWN, NULL},
    {"the library was not initialized", read_common_wording, IN_CUBLAS + 1, NULL},
    {"library not initialized", read_common_wording, IN_CUBLAS + 1, NULL},
    {"the resource allocation failed", read_common_wording, IN_CUBLAS + 3, NULL},
    {"resource allocation failed", read_common_wording, IN_CUBLAS + 3, NULL},
    {"an invalid numeric value", read_common_wording, IN_CUBLAS + 7, NULL},
    {"an absent device architectural feature", read_common_wording, IN_CUBLAS + 8, NULL},
    {"an internal operation failed", read_common_wording, IN_CUBLAS + 14, NULL},
    {"the requested functionality is not supported", read_common_wording, IN_CUBLAS + 15, NULL},
    {0},
};
/* clang-format on */

/* The driver's statuses go by the runtime's names, so that one error in two spellings is one failure. */
void failure_set_status(struct failure *failure, enum library_kind library, int64_t value)
{
    failure->library = library == LIBRARY_DRIVER ? LIBRARY_CUDART : library;
    failure->status = status_decode((struct library_id){.kind = failure->library}, (int32_t)value);
    if (failure->status.meaning == MEANING_SUCCESS || strcmp(failure->status.name, "unknown status") == 0)
        failure->status.name = NULL;
}

int code_in_old_runtime(int64_t number)
{
    const struct library_id old_runtime = {.kind = LIBRARY_CUDART, .version = {10, 0, -1}};
    return status_decode(old_runtime, (int32_t)number).cuda_code;
}

static void set_worded_status(struct failure *failure, const struct format *row)
{
    if (row->detail > IN_CUBLAS)
        failure_set_status(failure, LIBRARY_CUBLAS, row->detail - IN_CUBLAS);
    else
        failure_set_status(failure, LIBRARY_CUDART, row->detail);
}

/* The longest that fits, since one name may begin with another. */
static bool name_follows(struct match *match, struct failure *failure)
{
    if (!ahead(match, 0, "cu [a-z]{2,6} _? (?: STATUS | ERROR ) | CUFFT_"))
        return false;
    const struct name *longest = NULL;
    for (const struct name *row = names; row < names + COUNT_OF(names); row++) {
        if (!row->name || !row->value || strncasecmp(match->at, row->name, strlen(row->name)) != 0)
            continue;
        if (!longest || strlen(row->name) > strlen(longest->name))
            longest = row;
    }
    if (!longest)
        return false;
    match->at += strlen(longest->name);
    failure_set_status(failure, longest->library, longest->value);
    return true;
}

/* How many characters of `text` spell `name`, in any case and with or without its underscores, or 0. */
static size_t length_as_spelled(const char *text, const char *name)
{
    const char *at = text;
    for (; *name; name++) {
        if (*name == '_')
            at += *at == '_';
        else if (toupper((unsigned char)*at++) != *name)
            return 0;
    }
    return (size_t)(at - text);
}

bool short_name_follows(struct match *match, struct failure *failure)
{
    static const char prefix[] = "CUDA_ERROR_";
    int first = toupper((unsigned char)*match->at);
    for (const struct name *row = names; row < names + COUNT_OF(names); row++) {
        if (row->library != LIBRARY_DRIVER || !row->name || !row->value || row->name[strlen(prefix)] != first)
            continue;
        size_t length = length_as_spelled(match->at, row->name + strlen(prefix));
        if (!length || match->at[length] == '_' || !is_word_edge(match, match->at + length))
            continue;
        match->at += length;
        failure_set_status(failure, row->library, row->value);
        return true;
    }
    return false;
}

bool failure_set_named_status(struct failure *failure, const char *name)
{
    for (const struct name *row = names; row < names + COUNT_OF(names); row++)
        if (row->name && strcasecmp(row->name, name) == 0) {
            failure_set_status(failure, row->library, row->value);
            return true;
        }
    return false;
}

bool status_follows(struct match *match, struct failure *failure)
{
    if (name_follows(match, failure))
        return true;
    /* Every "error 3:" in a log comes here, so the first letter sorts the rows out. */
    int first = tolower((unsigned char)*match->at);
    for (const struct format *row = status_formats; row->pattern; row++)
        if (tolower((unsigned char)*row->pattern) == first && row->read != read_name &&
            follows(match, row->pattern)) {
            set_worded_status(failure, row);
            return true;
        }
    return false;
}

static bool has_old_runtime(const struct reading *reading)
{
    struct version toolkit = reading->versions[PART_TOOLKIT];
    return toolkit.major > 0 && (toolkit.major < 10 || (toolkit.major == 10 && toolkit.minor == 0));
}

int64_t failure_status_number(const struct reading *reading, const struct failure *failure)
{
    if (failure->number || !failure->status.name ||
        (failure->library == LIBRARY_CUDART && has_old_runtime(reading)))
        return failure->number;
    /* cuDNN 9 renumbered its statuses, and its rows come last. */
    int first = 0, last = 0;
    for (const struct name *row = names; row < names + COUNT_OF(names); row++)
        if (row->name && strcmp(row->name, failure->status.name) == 0) {
            first = first ?: row->value;
            last = row->value;
        }
    int cudnn = reading->versions[PART_CUDNN].major;
    if (first == last || cudnn >= 9)
        return last;
    return cudnn > 0 ? first : 0;
}

static bool read_name(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct failure failure = {0};
    match->at = match->start;
    return name_follows(match, &failure) && tell_status(reading, match, &failure);
}

static void keep_letters(const char *text, char *letters, size_t size)
{
    struct text kept = text_over(letters, size);
    for (; *text; text++)
        if (isalnum((unsigned char)*text))
            text_add_char(&kept, (char)tolower((unsigned char)*text));
}

size_t statuses_with_words(const char *words, const char **found, size_t room)
{
    char wanted[512], wording[128];
    size_t count = 0;
    keep_letters(words, wanted, sizeof wanted);
    for (const struct format *format = status_formats; format->pattern && *wanted; format++) {
        keep_letters(format->pattern, wording, sizeof wording);
        if (!format->detail || !(strstr(wording, wanted) || strstr(wanted, wording)))
            continue;
        struct failure failure = {0};
        set_worded_status(&failure, format);
        if (!failure.status.name)
            continue;
        bool is_repeat = count && count <= room && strcmp(found[count - 1], failure.status.name) == 0;
        if (!is_repeat && count++ < room)
            found[count - 1] = failure.status.name;
    }
    return count;
}

static bool read_wording(struct reading *reading, const struct format *format, struct match *match)
{
    struct failure failure = {0};
    set_worded_status(&failure, format);
    return tell_status(reading, match, &failure);
}

/* A program's own check prints the words after a sign or a word of failure, in a line that names CUDA or one
 * of its source files. The words are in lower case, unlike the C library's and the kernel's. */
static bool read_common_wording(struct reading *reading, const struct format *format, struct match *match)
{
    static const char after_failure[] = "(?<= [\\d:()=,[>-] | error | failed | with | returned ) (?-i:[a-z])";
    static const char cuda_named[] =
        "cu (?: da (?! [\\d/.] | :\\d | _VISIBLE | _LAUNCH | _HOME )"
        "     | (?<=\\.cu) h? [:(,\\d] | (?-i: (?<=cu) (?<![a-z]cu) [A-Z][a-z]{2} ) )";
    static const char cuda_source[] = "\\.cuh? (?: [:(,\\d] | (?:at|in)? line )";
    struct match words = *match;
    words.at = match->start;
    if (!follows(&words, after_failure))
        return false;
    if (format->detail > IN_CUBLAS)
        return behind(match, "cublas") && read_wording(reading, format, match);
    return (behind(match, cuda_named) || ahead(match, rest_of_line(match, 200), cuda_source)) &&
           read_wording(reading, format, match);
}
