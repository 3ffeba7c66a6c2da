/* Statuses by name, by number and in words, and the lines that put a function beside one. */
#include <ctype.h>
#include <string.h>

#include "cli/import/formats.h"
#include "cli/import/input.h"

#define NONE CODE_NONE
#define HINT_REACH 1500
#define IN_CUBLAS 10000 /* added to a cuBLAS status, to tell it from CUDA's */

static const struct name {
    const char *name;
    enum library_kind library;
    int value;
} names[] = {
#define CUBLAS_STATUS(value, name, meaning) {"CUBLAS_STATUS_" #name, LIBRARY_CUBLAS, value},
#include "record/vendor/statuses/cublas.def"
#define CUDNN_STATUS(value, code, name, meaning) {"CUDNN_STATUS_" #name, LIBRARY_CUDNN, value},
#include "record/vendor/statuses/cudnn.def"
#define CUDA_STATUS(code, old_code, runtime, driver, ...) \
    {runtime, LIBRARY_CUDART, code}, {driver, LIBRARY_DRIVER, code},
#include "record/vendor/statuses/cuda.def"
};

static format_reader read_wording, read_named, read_headed, read_numbered, read_function, read_handle,
    read_place, read_check, read_device_count, read_coded, read_hint;

/* These mean a GPU's status only after a heading such as "CUDA error:". */
static const struct format plain_wordings[] = {
    {"invalid argument", NULL, CODE_INVALID_VALUE, NULL},
    {"out of memory", NULL, CODE_OUT_OF_MEMORY, NULL},
    {"initialization error", NULL, CODE_NOT_INITIALIZED, NULL},
    {"invalid device symbol", NULL, 13, NULL},
    {"misaligned address", NULL, CODE_MISALIGNED_ADDRESS, NULL},
    {"hardware stack error", NULL, CODE_HARDWARE_STACK_ERROR, NULL},
    {"invalid program counter", NULL, CODE_INVALID_PC, NULL},
    {"invalid resource handle", NULL, CODE_INVALID_HANDLE, NULL},
    {"operation not supported", NULL, CODE_NOT_SUPPORTED, NULL},
    {"system not yet initialized", NULL, CODE_SYSTEM_NOT_READY, NULL},
    {"unknown error", NULL, CODE_UNKNOWN, NULL},
    {"the library was not initialized", NULL, IN_CUBLAS + 1, NULL},
    {"library not initialized", NULL, IN_CUBLAS + 1, NULL},
    {"the resource allocation failed", NULL, IN_CUBLAS + 3, NULL},
    {"resource allocation failed", NULL, IN_CUBLAS + 3, NULL},
    {"an invalid numeric value", NULL, IN_CUBLAS + 7, NULL},
    {"an absent device architectural feature", NULL, IN_CUBLAS + 8, NULL},
    {"an internal operation failed", NULL, IN_CUBLAS + 14, NULL},
    {"the requested functionality is not supported", NULL, IN_CUBLAS + 15, NULL},
    {0},
};

/* clang-format off */
const struct format status_formats[] = {
    {"CUBLAS_STATUS_", read_named, 0, NULL},
    {"CUDNN_STATUS_", read_named, 0, NULL},
    {"CUDA_ERROR_", read_named, 0, NULL},
    {"cudaError", read_named, 0, NULL},

    {"CUDA error", read_headed, LIBRARY_CUDART, NULL},
    {"CUDA failure", read_headed, LIBRARY_CUDART, NULL},
    {"CUDA runtime error", read_headed, LIBRARY_CUDART, NULL},
    {"Triton Error [CUDA]", read_headed, LIBRARY_CUDART, NULL},
    {"cuBLAS error", read_headed, LIBRARY_CUBLAS, NULL},
    {"cuBLAS failure", read_headed, LIBRARY_CUBLAS, NULL},
    {"cuBLAS runtime error", read_headed, LIBRARY_CUBLAS, NULL},
    {"cuDNN error", read_headed, LIBRARY_CUDNN, NULL},
    {"cuDNN failure", read_headed, LIBRARY_CUDNN, NULL},
    {"cuBLAS API failed with status", read_numbered, LIBRARY_CUBLAS, NULL},
    {"cuDNN current error: status=", read_numbered, LIBRARY_CUDNN, NULL},
    {"cudaSuccess (", read_check, LIBRARY_CUDART, NULL},
    {"CUBLAS_STATUS_SUCCESS (", read_check, LIBRARY_CUBLAS, NULL},
    {"CUDNN_STATUS_SUCCESS (", read_check, LIBRARY_CUDNN, NULL},
    {"Unexpected error from cudaGetDeviceCount()", read_device_count, 0, "cudaGetDeviceCount"},
    {"Error", read_coded, 0, NULL},
    {"Hint:", read_hint, 0, NULL},

    {"failed to create cuBLAS handle", read_handle, 0, "cublasCreate"},
    {"cannot create cuBLAS handle", read_handle, 0, "cublasCreate"},
    {"could not create cuDNN handle", read_handle, 0, "cudnnCreate"},
    {"DNN library initialization failed", read_handle, 0, "cudnnCreate"},
    {"cudaMalloc failed:", read_handle, 0, "cudaMalloc"},
    {"cudaGetDevice() failed. Status:", read_handle, 0, "cudaGetDevice"},
    {"failed call to cuInit", read_handle, 0, "cuInit"},
    {"call to cuInit results in", read_handle, 0, "cuInit"},
    {"failed to run cuBLAS routine", read_function, LIBRARY_CUBLAS, NULL},
    {"expr=", read_function, LIBRARY_NONE, NULL},
    {"current device:", read_place, true, "%d, in function %w"},
    {"operator <", read_place, false, "%w > error"},

    {"invalid configuration argument", read_wording, CODE_INVALID_CONFIGURATION, NULL},
    {"invalid pitch argument", read_wording, CODE_INVALID_PITCH, NULL},
    {"invalid device pointer", read_wording, CODE_INVALID_DEVICE_POINTER, NULL},
    {"invalid copy direction for memcpy", read_wording, CODE_INVALID_DIRECTION, NULL},
    {"CUDA driver is a stub library", read_wording, CODE_STUB_LIBRARY, NULL},
    {"CUDA driver version is insufficient", read_wording, CODE_INSUFFICIENT_DRIVER, NULL},
    {"CUDA-capable device(s) is/are busy", read_wording, CODE_DEVICES_UNAVAILABLE, NULL},
    {"all CUDA-capable devices are busy", read_wording, CODE_DEVICES_UNAVAILABLE, NULL},
    {"invalid device function", read_wording, CODE_INVALID_DEVICE_FUNCTION, NULL},
    {"no CUDA-capable device is detected", read_wording, CODE_NO_DEVICE, NULL},
    {"invalid device ordinal", read_wording, CODE_INVALID_DEVICE, NULL},
    {"no kernel image is available", read_wording, CODE_NO_KERNEL_IMAGE, NULL},
    {"uncorrectable ECC error", read_wording, CODE_ECC_UNCORRECTABLE, NULL},
    {"uncorrectable NVLink error", read_wording, CODE_NVLINK_UNCORRECTABLE, NULL},
    {"the provided PTX was compiled with an unsupported", read_wording, CODE_UNSUPPORTED_PTX, NULL},
    {"invalid access of peer GPU memory", read_wording, CODE_CONTAINED, NULL},
    {"an illegal memory access was encountered", read_wording, CODE_ILLEGAL_ADDRESS, NULL},
    {"too many resources requested for launch", read_wording, CODE_LAUNCH_OUT_OF_RESOURCES, NULL},
    {"the launch timed out and was terminated", read_wording, CODE_LAUNCH_TIMEOUT, NULL},
    {"device-side assert triggered", read_wording, CODE_ASSERT, NULL},
    {"an illegal instruction was encountered", read_wording, CODE_ILLEGAL_INSTRUCTION, NULL},
    {"operation not supported on global/shared", read_wording, CODE_INVALID_ADDRESS_SPACE, NULL},
    {"unspecified launch failure", read_wording, CODE_LAUNCH_FAILED, NULL},
    {"system has unsupported display driver", read_wording, CODE_DRIVER_MISMATCH, NULL},
    {"forward compatibility was attempted", read_wording, CODE_COMPAT_NOT_SUPPORTED, NULL},
    {"operation not permitted when stream is capturing", read_wording, 900, NULL},
    {"operation failed due to a previous error during capture", read_wording, 901, NULL},
    {"capturing stream has unjoined work", read_wording, 904, NULL},
    {"operation would make the legacy stream depend", read_wording, 906, NULL},
    {"CUDA driver initialization failed, you might not", read_wording, CODE_NOT_INITIALIZED, NULL},
    {"CUDA unknown error - this may be due to", read_wording, CODE_UNKNOWN, NULL},
    {"an unsupported value or parameter was passed", read_wording, IN_CUBLAS + 7, NULL},
    {"the function requires an architectural feature", read_wording, IN_CUBLAS + 8, NULL},
    {"an access to GPU memory space failed", read_wording, IN_CUBLAS + 11, NULL},
    {"the function failed to launch on the GPU", read_wording, IN_CUBLAS + 13, NULL},
    {"the GPU program failed to execute", read_wording, IN_CUBLAS + 13, NULL},
    {0},
};
/* clang-format on */

/* The driver's statuses go by the runtime's names, so that one error in two spellings is one failure. */
static void set_status(struct failure *failure, enum library_kind library, int64_t value)
{
    failure->library = library == LIBRARY_DRIVER ? LIBRARY_CUDART : library;
    failure->status = status_decode((struct library_id){.kind = failure->library}, (int32_t)value);
    if (failure->status.meaning == MEANING_SUCCESS || strcmp(failure->status.name, "unknown status") == 0)
        failure->status.name = NULL;
}

static int code_in_old_runtime(int64_t number)
{
    return status_decode((struct library_id){.kind = LIBRARY_CUDART, .version = {10, 0, -1}}, (int32_t)number)
        .cuda_code;
}

/* The runtime's numbers below 100 changed in 10.1, so alone they tell a status only if they stayed the same.
 */
static bool set_numbered_status(struct failure *failure, enum library_kind library)
{
    int64_t number = failure->number;
    if (number <= 0 || number > INT32_MAX ||
        (library == LIBRARY_CUDART && number < CODE_NO_DEVICE && code_in_old_runtime(number) != number))
        return false;
    set_status(failure, library, number);
    return failure->status.name;
}

static void set_worded_status(struct failure *failure, int detail)
{
    set_status(failure, detail > IN_CUBLAS ? LIBRARY_CUBLAS : LIBRARY_CUDART, detail % IN_CUBLAS);
}

static bool scan_name(const char **at, struct failure *failure)
{
    const char *end = *at;
    for (const struct name *name = names; name < names + COUNT_OF(names); name++) {
        const char *next = *at;
        if (name->name && name->value && scan(&next, name->name) && next > end) {
            end = next;
            set_status(failure, name->library, name->value);
        }
    }
    bool found = end > *at;
    *at = end;
    return found;
}

bool scan_status(const char **at, struct failure *failure)
{
    if (ahead(*at, 0, "cu") && scan_name(at, failure))
        return true;
    const struct format *const tables[] = {status_formats, plain_wordings};
    /* Every "error 3:" in a log comes here, so the first letter sorts the rows out. */
    int first = (*at)[strspn(*at, " \n\r")] | 0x20;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct format *row = tables[i]; row->trigger; row++)
            if ((*row->trigger | 0x20) == first && (!row->read || row->read == read_wording) &&
                scan(at, row->trigger)) {
                set_worded_status(failure, row->detail);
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
    int major = reading->versions[PART_CUDNN].major, first = 0, last = 0;
    for (const struct name *name = names; name < names + COUNT_OF(names); name++)
        if (name->name && strcmp(name->name, failure->status.name) == 0) {
            first = first ?: name->value;
            last = name->value;
        }
    return first == last || major >= 9 ? last : major > 0 ? first : 0;
}

/* What may follow a status: PyTorch's "when calling `FUNCTION(ARGUMENTS)`". */
static void read_calling(const char **at, struct failure *failure)
{
    static const struct {
        const char *mark;
        int64_t type;
    } marks[] = {{"CUDA_R_16BF", TYPE_BF16}, {"CUDA_R_16F", TYPE_F16}, {"CUDA_R_8I", TYPE_I8}};
    struct word api;
    if (!scan(at, "when calling") || !(scan(at, "%w(", &api) || scan(at, "%w", &api)))
        return;
    failure->framework = "PyTorch";
    failure_set_api(failure, api.text);
    if (text_starts_with(api.text, "cublasSgem") || text_starts_with(api.text, "cublasDgem"))
        failure->type = api.text[strlen("cublas")] == 'S' ? TYPE_F32 : TYPE_F64;
    for (size_t i = COUNT_OF(marks); i-- > 0 && failure->kind == CALL_GEMM;)
        if (ahead(*at, 160, marks[i].mark))
            failure->type = marks[i].type;
}

static bool tell(struct reading *reading, const char **at, struct failure *failure)
{
    const char *lt = *at;
    /* That form has sizes, and a row of its own. */
    if (scan(&lt, "when calling cublasLtMatmul with"))
        failure_set_api(failure, "cublasLtMatmul");
    else
        read_calling(at, failure);
    reading_tell(reading, failure);
    return true;
}

static bool read_wording(struct reading *reading, const struct format *format, const char **at)
{
    struct failure failure = {0};
    set_worded_status(&failure, format->detail);
    return tell(reading, at, &failure);
}

static bool read_named(struct reading *reading, const struct format *format, const char **at)
{
    *at = format_start(format, *at);
    struct failure failure = {0};
    return scan_name(at, &failure) && tell(reading, at, &failure);
}

static bool read_numbered(struct reading *reading, const struct format *format, const char **at)
{
    struct failure failure = {0};
    if (!scan(at, "%d", &failure.number))
        return false;
    set_status(&failure, format->detail, failure.number);
    return tell(reading, at, &failure);
}

/* Caffe's and MXNet's "Check failed: error == cudaSuccess (2 vs. 0) STATUS". */
static bool read_check(struct reading *reading, const struct format *format, const char **at)
{
    struct failure failure = {.library = format->detail};
    if (!scan(at, "%d vs. 0)", &failure.number) || !failure.number)
        return false;
    scan(at, ":");
    scan(at, "CUDA:");
    if (!scan_status(at, &failure))
        set_numbered_status(&failure, format->detail);
    return tell(reading, at, &failure);
}

/* PyTorch's "Error N: WORDS". It is recent enough for N to be in the new numbering if the words are unknown.
 */
static bool read_device_count(struct reading *reading, const struct format *format, const char **at)
{
    struct failure failure = {0};
    failure_set_api(&failure, format->text);
    if (seek(at, 200, "Error %d:", &failure.number) && !scan_status(at, &failure))
        set_status(&failure, LIBRARY_CUDART, failure.number);
    return tell(reading, at, &failure);
}

/* Any program may print "Error N: WORDS". It is CUDA's if the number and the words mean the same status. */
static bool read_coded(struct reading *reading, const struct format *format, const char **at)
{
    (void)format;
    struct failure failure = {0};
    return scan(at, "%d:", &failure.number) && scan_status(at, &failure) &&
           failure.library == LIBRARY_CUDART &&
           (failure.status.cuda_code == failure.number ||
            failure.status.cuda_code == code_in_old_runtime(failure.number)) &&
           tell(reading, at, &failure);
}

/* Paddle's "[Hint: NAME. PROSE] (at FILE:LINE)". The prose is the manual's, and mentions other errors. */
static bool read_hint(struct reading *reading, const struct format *format, const char **at)
{
    char before = format_start(format, *at)[-1];
    struct failure failure = {0};
    if (before != '[' && before != SOFT_BREAK)
        return false;
    if (scan_name(at, &failure))
        reading_tell(reading, &failure);
    const char *close = *at;
    /* A hint whose end was not pasted must not swallow the lines after it. */
    if (seek(&close, HINT_REACH, "]") && ahead(close, 0, "(at") && !memchr(*at, '[', (size_t)(close - *at)))
        *at = close;
    else if (before == '[')
        *at += strcspn(*at, "]\n\r");
    return true;
}

/* Past "at FILE:LINE:" or "at FILE:LINE", where the file may have a drive letter. */
static void skip_location(const char **at)
{
    const char *next = *at;
    if (scan(&next, "at") && seek(&next, 300, ":%d:", &(int64_t){0}))
        *at = next;
}

/* "HEADING[ N | (N)][ at FILE:LINE][:,] STATUS", as most frameworks have it. */
static bool read_headed(struct reading *reading, const struct format *format, const char **at)
{
    struct failure failure = {.library = format->detail};
    struct word api;
    bool is_set_apart = scan(at, "(%d)", &failure.number) || scan(at, "%d:", &failure.number) ||
                        scan(at, "%d at", &failure.number);
    bool is_numbered = is_set_apart || scan(at, "%d", &failure.number);
    if (is_numbered && (*at)[-1] == 't')
        seek(at, 300, ":%d:", &(int64_t){0});
    skip_location(at);
    bool is_punctuated = scan(at, ":") || scan(at, ",");
    if ((scan(at, "executing %w(", &api) || (is_punctuated && scan(at, "%w(", &api))) &&
        text_starts_with(api.text, "cu")) {
        failure_set_api(&failure, api.text);
        const char *status = *at;
        if (seek(&status, 400, "):") && scan_status(&status, &failure))
            *at = status;
    } else if (!scan_status(at, &failure)) {
        bool is_cuda = format->detail == LIBRARY_CUDART;
        bool is_told =
            (is_cuda ? is_set_apart : is_numbered) && set_numbered_status(&failure, format->detail);
        if (is_cuda && !is_told)
            return false;
    }
    return tell(reading, at, &failure);
}

static bool read_handle(struct reading *reading, const struct format *format, const char **at)
{
    struct failure failure = {0};
    scan(at, ":");
    scan_status(at, &failure);
    failure_set_api(&failure, format->text);
    return tell(reading, at, &failure);
}

static void add_api(struct failure *failure, const struct word *api)
{
    if (failure && !failure->api.text[0] && !failure->spec[0] && text_starts_with(api->text, "cu"))
        failure_set_api(failure, api->text);
}

/* TensorFlow's "ROUTINE: STATUS", or ONNX Runtime's statement after its status. */
static bool read_function(struct reading *reading, const struct format *format, const char **at)
{
    struct word api = {0};
    if (format->detail == LIBRARY_NONE) {
        if (scan(at, "%w(", &api))
            add_api(reading->latest, &api);
        return false;
    }
    struct failure failure = {.framework = "TensorFlow", .library = format->detail};
    if (!scan(at, ":") && scan(at, "%w:", &api))
        failure_set_api(&failure, api.text);
    scan_status(at, &failure);
    return tell(reading, at, &failure);
}

/* The framework's own function or operator. llama.cpp goes on to the statement that failed. */
static bool read_place(struct reading *reading, const struct format *format, const char **at)
{
    struct word place, api;
    bool has_statement = format->detail;
    if (!reading->latest ||
        !(has_statement ? scan(at, format->text, &(int64_t){0}, &place) : scan(at, format->text, &place)))
        return false;
    if (!reading->latest->place.text[0])
        reading->latest->place = place;
    if (strncmp(place.text, "conv", strlen("conv")) == 0 && reading->latest->library == LIBRARY_CUDNN)
        reading->latest->kind = CALL_CONV;
    if (has_statement && seek(at, 300, ":%d", &(int64_t){0}) && scan(at, "%w(", &api))
        add_api(reading->latest, &api);
    return true;
}

int64_t scan_type(const char **at)
{
    static const struct {
        const char *name;
        int64_t type;
    } types[] = {
        {"bfloat16", TYPE_BF16},  {"bf16", TYPE_BF16},      {"float16", TYPE_F16},
        {"f16", TYPE_F16},        {"half", TYPE_F16},       {"float64", TYPE_F64},
        {"f64", TYPE_F64},        {"double", TYPE_F64},     {"float32", TYPE_F32},
        {"float", TYPE_F32},      {"f32", TYPE_F32},        {"int8", TYPE_I8},
        {"s8", TYPE_I8},          {"int32", TYPE_I32},      {"s32", TYPE_I32},
        {"complex64", TYPE_C32},  {"complex128", TYPE_C64}, {"f8e4m3fn", TYPE_F8_E4M3},
        {"f8e5m2", TYPE_F8_E5M2},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (scan(at, types[i].name))
            return types[i].type;
    return TYPE_NONE;
}
