/* The GPU, by its name or its compute capability. */
#include "cli/import/formats.h"
#include "verdict/tables/tables.h"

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

bool reading_set_gpu(struct reading *reading, const char *text, enum basis basis)
{
    int capability = gpu_identify(text, NULL);
    if (!capability)
        return false;
    set_capability(reading, capability, basis);
    bool is_overruled = reading->capability_basis == BASIS_OPTION && basis != BASIS_OPTION;
    if (!reading->gpu[0] && capability / 10 == reading->capability / 10 && !is_overruled) {
        struct text name = TEXT_OVER(reading->gpu);
        gpu_identify(text, &name);
    }
    return true;
}

/* The first name holds. */
static bool read_model(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    if (!reading->gpu[0])
        reading_set_gpu(reading, match->start, BASIS_SYSTEM);
    return false;
}

/* 8.6 or 86. */
static int64_t capability_of(struct version version)
{
    return version.minor >= 0 ? version.major * 10 + version.minor : version.major;
}

static bool read_capability(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    set_capability(reading, capability_of(field_version(match, 1)), BASIS_LOADED);
    return true;
}

static bool read_major_and_minor(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    set_capability(reading, field_number(match, 1) * 10 + field_number(match, 2), BASIS_LOADED);
    return true;
}

bool reading_name_gpu(struct reading *reading, const char *name)
{
    static const char *const series[] = {"", "RTX", "GTX"};
    for (size_t i = 0; i < COUNT_OF(series); i++) {
        char whole[96];
        snprintf(whole, sizeof whole, "%s %.64s", series[i], name);
        /* "1000" would be taken for a workstation card of the wrong generation. */
        if (strcmp(series[i], "RTX") == 0 && (name[0] == '1' || name[0] == '9'))
            continue;
        if (reading_set_gpu(reading, whole, BASIS_OPTION))
            return true;
    }
    struct span text = {name, name + strlen(name)}, fields[PATTERN_GROUPS_MAX];
    const struct pattern *number = pattern_get(
        "\\s* (?: (?: sm | compute | cc ) [_-]? \\s* )? ( \\d{1,3} (?: \\.\\d )? ) [af]? (?: \\+PTX )? \\s* $",
        ANCHORED);
    if (pattern_match(number, text, name, name, fields))
        set_capability(reading, capability_of(version_parse(fields[1].start)), BASIS_OPTION);
    return reading->capability;
}

#define CAPABILITY " (?: sm_? )? " VERSION

const struct format gpu_formats[] = {
    {"NVIDIA (?! -SMI | -cu )", read_model, 0, NULL},
    {"GeForce", read_model, 0, NULL},
    {"Tesla", read_model, 0, NULL},
    {"Quadro", read_model, 0, NULL},
    {"RTX", read_model, 0, NULL},
    {"GTX", read_model, 0, NULL},
    {"TITAN", read_model, 0, NULL},
    {"A100-", read_model, 0, NULL},
    {"compute capability:" CAPABILITY, read_capability, 0, NULL},
    {"compute capability (?<= ,computecapability | hascomputecapability ) " DOTTED_VERSION, read_capability,
     0, NULL},
    {"CUDA Capability (?: Major/Minor version number )? :" CAPABILITY, read_capability, 0, NULL},
    {"with CUDA capability" CAPABILITY, read_capability, 0, NULL},
    {"compute_capability = (\\d{1,2}) (\\d) 0 (?!\\d)", read_major_and_minor, 0, NULL}, /* darknet */
    {"major: (\\d{1,2}) minor: (\\d) (?!\\d)", read_major_and_minor, 0, NULL},
    {0},
};
