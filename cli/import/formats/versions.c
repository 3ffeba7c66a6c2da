/* The GPU and the versions, from banners, nvidia-smi, collect_env and lists of packages. */
#include <ctype.h>
#include <stdio.h>

#include "cli/import/formats.h"

/* Recalled from NVIDIA's list of compute capabilities. The more specific name comes first. */
static const struct gpu {
    const char *name;
    int capability;
} gpus[] = {
    {"RTX PRO ###0", 120},
    {"RTX ##00 Ada", 89},
    {"RTX A###0", 86},
    {"RTX A#00", 86},
    {"RTX #000", 75},
    {"RTX 20#0", 75},
    {"RTX 30#0", 86},
    {"RTX 40#0", 89},
    {"RTX 50#0", 120},
    {"GTX 16#0", 75},
    {"GTX 10#0", 61},
    {"GTX 9#0", 52},
    {"GTX 750", 50},
    {"GTX 780", 35},
    {"TITAN RTX", 75},
    {"TITAN V", 70},
    {"TITAN Xp", 61},
    {"TITAN X (Pascal)", 61},
    {"GTX TITAN X", 52},
    {"K80", 37},
    {"K40", 35},
    {"K20", 35},
    {"M40", 52},
    {"M60", 52},
    {"P100", 60},
    {"P#000", 61},
    {"P40", 61},
    {"P4", 61},
    {"V100", 70},
    {"T4", 75},
    {"T#000", 75},
    {"A100", 80},
    {"A800", 80},
    {"A30", 80},
    {"A#000", 86},
    {"A10", 86},
    {"A16", 86},
    {"A40", 86},
    {"A2", 86},
    {"L40", 89},
    {"L20", 89},
    {"L4", 89},
    {"H100", 90},
    {"H200", 90},
    {"H800", 90},
    {"H20", 90},
    {"GH200", 90},
    {"B200", 100},
    {"GB200", 100},
    {"B300", 103},
    {"GB300", 103},
    {"GB10", 121},
    {"RTX 20 series", 75},
    {"RTX 30 series", 86},
    {"RTX 40 series", 89},
    {"RTX 50 series", 120},
    {"Pascal", 60},
    {"Volta", 70},
    {"Turing", 75},
    {"Ampere", 80},
    {"Hopper", 90},
};

static void set_capability(struct reading *reading, int64_t capability, enum basis basis)
{
    if (capability < 10 || capability > 999 || basis <= reading->capability_basis)
        return;
    /* A name that disagrees is another GPU's. */
    if (capability / 10 != reading->capability / 10)
        reading->gpu[0] = '\0';
    reading->capability = capability;
    reading->capability_basis = basis;
}

static void set_name(struct reading *reading, const struct gpu *gpu, const char *at)
{
    struct text name = TEXT_OVER(reading->gpu);
    for (const char *letter = gpu->name; *letter; letter++) {
        while (*letter != ' ' && scan_is_blank(*at))
            at++;
        text_add_char(&name, (char)(*letter == '#' ? *at : *letter));
        at += *letter != ' ';
    }
}

static bool scan_gpu(struct reading *reading, const char *at, enum basis basis)
{
    while (scan(&at, "NVIDIA") || scan(&at, "GeForce") || scan(&at, "Tesla") || scan(&at, "Quadro"))
        continue;
    for (const struct gpu *gpu = gpus; gpu < gpus + COUNT_OF(gpus); gpu++) {
        const char *end = at;
        if (!scan(&end, gpu->name) || isdigit((unsigned char)*end))
            continue;
        set_capability(reading, gpu->capability, basis);
        if (!reading->gpu[0] && gpu->capability / 10 == reading->capability / 10 &&
            (basis == BASIS_OPTION || reading->capability_basis != BASIS_OPTION))
            set_name(reading, gpu, at);
        return true;
    }
    return false;
}

static bool read_gpu(struct reading *reading, const struct format *format, const char **at)
{
    for (size_t left = strlen(format->trigger); left;)
        left -= !scan_is_blank(*--*at);
    scan_gpu(reading, *at, BASIS_SYSTEM);
    return false;
}

/* 8.6, 86, sm_86, or darknet's 860. */
static bool scan_capability(struct reading *reading, const char **at, int divisor, enum basis basis)
{
    struct version version;
    (void)(scan(at, "sm_") || scan(at, "sm"));
    if (!scan(at, "%v", &version))
        return false;
    set_capability(reading, version.minor >= 0 ? version.major * 10 + version.minor : version.major / divisor,
                   basis);
    return true;
}

static bool read_capability(struct reading *reading, const struct format *format, const char **at)
{
    return scan_capability(reading, at, format->detail, BASIS_LOADED);
}

static bool read_major_and_minor(struct reading *reading, const struct format *format, const char **at)
{
    (void)format;
    int64_t major, minor;
    if (!scan(at, "%d minor: %d", &major, &minor) || major > 99 || minor > 9 || major < 0 || minor < 0)
        return false;
    set_capability(reading, major * 10 + minor, BASIS_LOADED);
    return true;
}

bool reading_name_gpu(struct reading *reading, const char *name)
{
    if (scan_gpu(reading, name, BASIS_OPTION))
        return true;
    char with_series[96];
    snprintf(with_series, sizeof with_series, "%s %.64s",
             ahead(name, 0, "1") || ahead(name, 0, "9") ? "GTX" : "RTX", name);
    return scan_gpu(reading, with_series, BASIS_OPTION) ||
           (scan_capability(reading, &name, 1, BASIS_OPTION) && !*name && reading->capability);
}

#define VERSION_OF(part, basis) ((PART_##part) * 16 + BASIS_##basis)

static bool tell_version(struct reading *reading, const struct format *format, struct version version)
{
    reading_version(reading, format->detail / 16, version, format->detail % 16);
    return true;
}

static bool read_version(struct reading *reading, const struct format *format, const char **at)
{
    struct version version;
    while (scan(at, "=") || scan(at, "|"))
        continue;
    return scan(at, "%v", &version) && version.minor >= 0 && tell_version(reading, format, version);
}

/* A soname's minor means something only up to CUDA 10. */
static bool read_soname(struct reading *reading, const struct format *format, const char **at)
{
    struct version version;
    if (!scan(at, "%v", &version))
        return false;
    version.minor = version.major > 10 ? -1 : version.minor;
    return tell_version(reading, format, version);
}

/* cu118 is 11.8, and a DLL's 101 is 10.1, though its 110 is any 11. */
static bool read_run_together(struct reading *reading, const struct format *format, const char **at)
{
    int64_t number;
    if (!scan(at, "%d", &number) || number < 75 || number > 199)
        return false;
    bool is_any_minor = number == 110 && format->detail % 16 == BASIS_LOADED;
    return tell_version(reading, format,
                        (struct version){(int)number / 10, is_any_minor ? -1 : (int)number % 10, -1});
}

static bool read_wheel(struct reading *reading, const struct format *format, const char **at)
{
    while (scan(at, "version:") || scan(at, "="))
        continue;
    return scan(at, "%v+cu", &(struct version){0}) && read_run_together(reading, format, at);
}

/* 8902 is 8.9.2, and 90100 is 9.1.0. */
static bool read_cudnn_number(struct reading *reading, const struct format *format, const char **at)
{
    int64_t number;
    if (!scan(at, "%d", &number) || number < 5000 || number > 999999)
        return false;
    int unit = number < 10000 ? 1000 : 10000;
    return tell_version(reading, format,
                        (struct version){(int)number / unit, (int)number % unit / 100, (int)number % 100});
}

/* nvidia-smi's "CUDA Version" is the most that the driver supports, not what is installed. */
static bool read_driver(struct reading *reading, const struct format *format, const char **at)
{
    struct version version;
    if (!scan(at, "%v", &version) || version.major < 300)
        return false;
    tell_version(reading, format, version);
    if (scan(at, "CUDA Version: %v", &version))
        reading_version(reading, PART_DRIVER_CUDA, version, BASIS_LOADED);
    return true;
}

static struct version from_thousands(int64_t number)
{
    return (struct version){(int)(number / 1000 % 100), (int)(number % 1000 / 10), -1};
}

static bool read_darknet_banner(struct reading *reading, const struct format *format, const char **at)
{
    int64_t runtime, driver;
    struct version cudnn;
    if (!scan(at, "%d (%d)", &runtime, &driver))
        return false;
    reading_version(reading, PART_DRIVER_CUDA, from_thousands(driver), BASIS_LOADED);
    if (ahead(*at, 80, "cuDNN: %v", &cudnn))
        reading_version(reading, PART_CUDNN, cudnn, BASIS_LOADED);
    return tell_version(reading, format, from_thousands(runtime));
}

const struct format version_formats[] = {
    {"NVIDIA", read_gpu, 0, NULL},
    {"Tesla", read_gpu, 0, NULL},
    {"Quadro", read_gpu, 0, NULL},
    {"RTX", read_gpu, 0, NULL},
    {"GTX", read_gpu, 0, NULL},
    {"TITAN", read_gpu, 0, NULL},
    {"A100-", read_gpu, 0, NULL},
    {"compute capability:", read_capability, 1, NULL},
    {"computeCapability:", read_capability, 1, NULL},
    {"compute_capability =", read_capability, 10, NULL},
    {"CUDA Capability:", read_capability, 1, NULL},
    {"with CUDA capability", read_capability, 1, NULL},
    {"major:", read_major_and_minor, 0, NULL},

    {"Driver Version:", read_driver, VERSION_OF(DRIVER, LOADED), NULL},
    {"Driver API Version:", read_version, VERSION_OF(DRIVER_CUDA, LOADED), NULL},
    {"Runtime API Version:", read_version, VERSION_OF(TOOLKIT, LOADED), NULL},
    {"CUDA used to build PyTorch:", read_version, VERSION_OF(TOOLKIT, LOADED), NULL},
    {"opened dynamic library libcudart.so.", read_soname, VERSION_OF(TOOLKIT, LOADED), NULL},
    {"opened CUDA library libcublas.so.", read_soname, VERSION_OF(TOOLKIT, LOADED), NULL},
    {"opened dynamic library cudart64_", read_run_together, VERSION_OF(TOOLKIT, LOADED), NULL},
    {"CUDA-version:", read_darknet_banner, VERSION_OF(TOOLKIT, LOADED), NULL},
    {"PyTorch", read_wheel, VERSION_OF(TOOLKIT, PACKAGE), NULL},
    {"torch", read_wheel, VERSION_OF(TOOLKIT, PACKAGE), NULL},
    {"pytorch-cuda", read_version, VERSION_OF(TOOLKIT, PACKAGE), NULL},
    {"cudatoolkit", read_version, VERSION_OF(TOOLKIT, PACKAGE), NULL},
    {"cuda-cudart", read_version, VERSION_OF(TOOLKIT, PACKAGE), NULL},
    {"nvidia-cuda-runtime-cu##", read_version, VERSION_OF(TOOLKIT, PACKAGE), NULL},
    {"nvidia-cuda-runtime", read_version, VERSION_OF(TOOLKIT, PACKAGE), NULL},
    /* These two are the compiler's, which a framework with its own libraries does not use. */
    {"CUDA runtime version:", read_version, VERSION_OF(TOOLKIT, SYSTEM), NULL},
    {"compilation tools, release", read_version, VERSION_OF(TOOLKIT, SYSTEM), NULL},
    {"nvidia-cublas-cu##", read_version, VERSION_OF(CUBLAS, PACKAGE), NULL},
    {"nvidia-cublas", read_version, VERSION_OF(CUBLAS, PACKAGE), NULL},
    {"libcublas", read_version, VERSION_OF(CUBLAS, PACKAGE), NULL},
    {"cuDNN Version:", read_version, VERSION_OF(CUDNN, LOADED), NULL},
    {"Loaded cuDNN version", read_cudnn_number, VERSION_OF(CUDNN, LOADED), NULL},
    {"nvidia-cudnn-cu##", read_version, VERSION_OF(CUDNN, PACKAGE), NULL},
    {"cudnn", read_version, VERSION_OF(CUDNN, PACKAGE), NULL},
    {0},
};
