/* What nvidia-smi, containers, compilers and frameworks say of a driver or a GPU that does not fit. */
#include "cli/import/formats.h"

#define OLDEST_CURRENT_CAPABILITY 75

/* The compiler's message is the same for an architecture that is too new for it and one that is too old. */
static bool read_unknown_architecture(struct reading *reading, const struct format *format,
                                      struct match *match)
{
    (void)format;
    bool is_old = field_number(match, 1) < OLDEST_CURRENT_CAPABILITY;
    reading_message(reading, is_old ? MESSAGE_OLD_ARCHITECTURE_UNKNOWN : MESSAGE_NEW_ARCHITECTURE_UNKNOWN,
                    field_name(match, 1).text, "");
    return true;
}

static bool read_nvml_reason(struct reading *reading, const struct format *format, struct match *match)
{
    reading_message(reading, format->detail, field_quotation(match, 1).text, "");
    return true;
}

/* clang-format off */
const struct format machine_formats[] = {
    {"Driver/library version mismatch", read_message, MESSAGE_NVML_MISMATCH, NULL},
    {"NVRM: API mismatch", read_message, MESSAGE_MODULE_MISMATCH, NULL},
    {"kernel version " VERSION " does not match DSO version", read_message, MESSAGE_MODULE_MISMATCH, NULL},
    {"NVIDIA-SMI (?: has failed because it couldnt communicate | couldnt find libnvidia-ml )", read_message, MESSAGE_NVML_NO_DRIVER, NULL},
    {"NVML (?: : | error: | Error_ ) Driver Not Loaded", read_message, MESSAGE_NVML_NO_DRIVER, NULL},
    {"NVIDIA Driver was not detected", read_message, MESSAGE_CONTAINER_WITHOUT_DRIVER, NULL},
    {"could not select device driver (?:nvidia)? with capabilities: \\[\\[gpu", read_message, MESSAGE_CONTAINER_WITHOUT_DRIVER, NULL},
    {"Failed to initialize NVML: ( Unknown Error | Insufficient Permissions | GPU access blocked )", read_nvml_reason, MESSAGE_NVML_NO_ACCESS, NULL},
    {"No devices were found", read_message, MESSAGE_NVML_NO_GPU, NULL},
    {"GPU is lost\\. Reboot", read_message, MESSAGE_GPU_LOST, NULL},
    {"Unable to (?:determine|detect) the device handle for GPU .{0,40}? GPU is lost", read_message, MESSAGE_GPU_LOST, NULL},
    {"Unable to (?:determine|detect) the device handle for GPU", read_message, MESSAGE_GPU_UNREACHABLE, NULL},
    {"RmInitAdapter failed", read_message, MESSAGE_GPU_UNREACHABLE, NULL},
    {"GPU requires reset", read_message, MESSAGE_GPU_UNREACHABLE, NULL},
    {"unsatisfied condition: cuda>=" VERSION, read_message, MESSAGE_CONTAINER_NEEDS_NEWER_DRIVER, NULL},
    {"NVIDIA driver on your system is too old", read_message, MESSAGE_DRIVER_TOO_OLD, NULL},
    {"Found no NVIDIA driver", read_message, MESSAGE_NO_DRIVER, NULL},
    {"No CUDA GPUs are available", read_message, MESSAGE_NO_GPU, NULL},

    {"is not compatible with the current PyTorch installation", read_message, MESSAGE_NOT_BUILT_FOR_GPU, NULL},
    {"cuda capability supported by this version of PyTorch is", read_message, MESSAGE_NOT_BUILT_FOR_GPU, NULL},
    {"PyTorch no longer supports this GPU", read_message, MESSAGE_NOT_BUILT_FOR_GPU, NULL},
    {"compiled without support for the current GPU", read_message, MESSAGE_NO_CODE_FOR_GPU, NULL},
    {"has no device code compatible with CUDA arch", read_message, MESSAGE_NO_CODE_FOR_GPU, NULL},
    {"FATAL: kernel .{1,200}? is for sm\\d+ -sm\\d+ , but was built for", read_message, MESSAGE_NO_CODE_FOR_GPU, NULL},
    {"not built with CUDA kernel binaries compatible with", read_message, MESSAGE_ONLY_PTX_FOR_GPU, NULL},
    {"Unsupported gpu architecture (?:compute|sm)_" NUMBER, read_unknown_architecture, 0, NULL},
    {"Value (?:compute|sm)_" INNER " [af]? is not defined for option gpu-", read_unknown_architecture, 0, NULL},
    {"invalid value for --gpu-architecture", read_message, MESSAGE_NVRTC_ARCHITECTURE_UNKNOWN, NULL},
    {"Unsupported \\.version " VERSION "; current version is " VERSION, read_message, MESSAGE_PTX_TOO_NEW, NULL},
    {"requires \\.target sm_" INNER " [af]? or higher", read_message, MESSAGE_INSTRUCTION_NEEDS_NEWER_GPU, NULL},
    {"FlashAttention only supports (Turing|Ampere|Hopper)", read_message, MESSAGE_ATTENTION_NEEDS_NEWER_GPU, NULL},
    {"Bfloat16 is only supported on GPUs with", read_message, MESSAGE_TYPE_NEEDS_NEWER_GPU, NULL},
    {"CUDA Device does not support bfloat16", read_message, MESSAGE_TYPE_NEEDS_NEWER_GPU, NULL},
    {"scaled_mm is only supported on CUDA devices with", read_message, MESSAGE_TYPE_NEEDS_NEWER_GPU, NULL},
    {"fp8e4nv (?: data type is )? not supported", read_message, MESSAGE_TYPE_NEEDS_NEWER_GPU, NULL},
    {0},
};
/* clang-format on */
