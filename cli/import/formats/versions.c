/* The versions, from banners, nvidia-smi, collect_env and lists of packages. */
#include "cli/import/formats.h"

/* A row's detail says which part the version is of, and how directly that is known. */
#define BASES 16
#define VERSION_OF(part, basis) ((PART_##part) * BASES + BASIS_##basis)

static bool tell_version(struct reading *reading, const struct format *format, struct version version)
{
    reading_version(reading, format->detail / BASES, version, format->detail % BASES);
    return true;
}

static bool read_version(struct reading *reading, const struct format *format, struct match *match)
{
    return tell_version(reading, format, field_version(match, 1));
}

/* A soname's minor means something only up to CUDA 10. */
static bool read_soname(struct reading *reading, const struct format *format, struct match *match)
{
    struct version version = field_version(match, 1);
    if (version.major > 10)
        version.minor = -1;
    return tell_version(reading, format, version);
}

/* cu118 is 11.8, and a DLL's 101 is 10.1, though its 110 is any 11. */
static bool read_run_together(struct reading *reading, const struct format *format, struct match *match)
{
    int64_t number = field_number(match, 1);
    if (number < 75 || number > 199)
        return false;
    struct version version = {(int)number / 10, (int)number % 10, -1};
    if (number == 110 && format->detail % BASES == BASIS_LOADED)
        version.minor = -1;
    return tell_version(reading, format, version);
}

struct version cudnn_version_of(int64_t number)
{
    if (number < 5000 || number > 999999)
        return (struct version){0};
    int unit = number < 10000 ? 1000 : 10000;
    return (struct version){(int)number / unit, (int)number % unit / 100, (int)number % 100};
}

static bool read_cudnn_number(struct reading *reading, const struct format *format, struct match *match)
{
    return tell_version(reading, format, cudnn_version_of(field_number(match, 1)));
}

/* nvidia-smi's "CUDA Version" is the most that the driver supports, not what is installed. */
static bool read_driver(struct reading *reading, const struct format *format, struct match *match)
{
    struct version version = field_version(match, 1);
    if (version.major < 300)
        return false;
    reading_version(reading, PART_DRIVER_CUDA, field_version(match, 2), BASIS_LOADED);
    return tell_version(reading, format, version);
}

static struct version from_thousands(int64_t number)
{
    return (struct version){(int)(number / 1000 % 100), (int)(number % 1000 / 10), -1};
}

static bool read_darknet_banner(struct reading *reading, const struct format *format, struct match *match)
{
    tell_version(reading, format, from_thousands(field_number(match, 1)));
    reading_version(reading, PART_DRIVER_CUDA, from_thousands(field_number(match, 2)), BASIS_LOADED);
    if (ahead(match, 80, "cuDNN: " VERSION))
        reading_version(reading, PART_CUDNN, field_version(match, 1), BASIS_LOADED);
    return true;
}

static bool read_device_query(struct reading *reading, const struct format *format, struct match *match)
{
    reading_version(reading, PART_DRIVER_CUDA, field_version(match, 1), BASIS_LOADED);
    return tell_version(reading, format, field_version(match, 2));
}

/* After a package's name, as pip and conda list it. */
#define LISTED " [=|]*+ " DOTTED_VERSION
#define WHEEL " (?: version: | = )*+ [\\d.\\n]{1,20}+ \\+cu " NUMBER

/* clang-format off */
const struct format version_formats[] = {
    {"Driver Version: " VERSION " (?: [,;]? CUDA Version: " VERSION " )?", read_driver, VERSION_OF(DRIVER, LOADED), NULL},
    {"Driver API Version:" LISTED, read_version, VERSION_OF(DRIVER_CUDA, LOADED), NULL},
    {"Runtime API Version:" LISTED, read_version, VERSION_OF(TOOLKIT, LOADED), NULL},
    {"CUDA used to build PyTorch:" LISTED, read_version, VERSION_OF(TOOLKIT, LOADED), NULL},
    {"opened (?: dynamic library libcudart | CUDA library libcublas ) \\.so\\." VERSION, read_soname, VERSION_OF(TOOLKIT, LOADED), NULL},
    {"opened dynamic library cudart64_" NUMBER, read_run_together, VERSION_OF(TOOLKIT, LOADED), NULL},
    {"CUDA-version: " INNER " \\(" INNER "\\)", read_darknet_banner, VERSION_OF(TOOLKIT, LOADED), NULL},
    {"PyTorch" WHEEL, read_run_together, VERSION_OF(TOOLKIT, PACKAGE), NULL},
    {"torch" WHEEL, read_run_together, VERSION_OF(TOOLKIT, PACKAGE), NULL},
    {"pytorch-cuda" LISTED, read_version, VERSION_OF(TOOLKIT, PACKAGE), NULL},
    {"cudatoolkit" LISTED, read_version, VERSION_OF(TOOLKIT, PACKAGE), NULL},
    {"cuda-cudart" LISTED, read_version, VERSION_OF(TOOLKIT, PACKAGE), NULL},
    {"nvidia-cuda-runtime (?: -cu\\d\\d )?" LISTED, read_version, VERSION_OF(TOOLKIT, PACKAGE), NULL},
    /* These three are the compiler's, which a framework with its own libraries does not use. */
    {"CUDA runtime version:" LISTED, read_version, VERSION_OF(TOOLKIT, SYSTEM), NULL},
    {"CUDA Driver Version / Runtime Version" DOTTED_VERSION " /" DOTTED_VERSION, read_device_query, VERSION_OF(TOOLKIT, SYSTEM), NULL},
    {"compilation tools, release" LISTED, read_version, VERSION_OF(TOOLKIT, SYSTEM), NULL},
    {"nvidia-cublas (?: -cu\\d\\d )?" LISTED, read_version, VERSION_OF(CUBLAS, PACKAGE), NULL},
    {"libcublas" LISTED, read_version, VERSION_OF(CUBLAS, PACKAGE), NULL},
    {"cuDNN Version:" LISTED, read_version, VERSION_OF(CUDNN, LOADED), NULL},
    {"Loaded cuDNN version " NUMBER, read_cudnn_number, VERSION_OF(CUDNN, LOADED), NULL},
    {"nvidia-cudnn-cu\\d\\d" LISTED, read_version, VERSION_OF(CUDNN, PACKAGE), NULL},
    {"cudnn" LISTED, read_version, VERSION_OF(CUDNN, PACKAGE), NULL},
    {0},
};
/* clang-format on */
