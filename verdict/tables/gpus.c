/* What a GPU is: its name gives its capability, and that gives the releases that support it. */
#include <ctype.h>

#include "record/text.h"
#include "verdict/tables/tables.h"

/* clang-format off */
#define DOCS(value) {value, {"NVIDIA's release notes and support matrices", true}}
#define REPORTED(value) {value, {"public bug reports", true}}
#define RECALLED(value) {value, {"recalled", false}}
#define NONE {0, {NULL, false}}

static const struct generation generations[] = {
    /*                 first toolkit  last toolkit   first cuDNN    last cuDNN */
    {121, "Blackwell", RECALLED(129), NONE,          RECALLED(907), NONE,          128},
    {120, "Blackwell", DOCS(128),     NONE,          RECALLED(907), NONE,          128},
    {110, "Blackwell", DOCS(130),     NONE,          RECALLED(907), NONE,          130},
    {103, "Blackwell", RECALLED(129), NONE,          RECALLED(907), NONE,          128},
    {100, "Blackwell", DOCS(128),     NONE,          RECALLED(907), NONE,          128},
    {90,  "Hopper",    DOCS(118),     NONE,          RECALLED(806), NONE,          118},
    {89,  "Ada",       DOCS(118),     NONE,          RECALLED(806), NONE,          110},
    {86,  "Ampere",    RECALLED(111), NONE,          DOCS(800),     NONE,          110},
    {80,  "Ampere",    DOCS(110),     NONE,          DOCS(800),     NONE,          110},
    {75,  "Turing",    DOCS(100),     NONE,          RECALLED(703), NONE,          100},
    {70,  "Volta",     DOCS(90),      DOCS(129),     DOCS(700),     REPORTED(910), 90},
    {60,  "Pascal",    NONE,          DOCS(129),     NONE,          REPORTED(910), 0},
    {50,  "Maxwell",   NONE,          DOCS(129),     NONE,          REPORTED(910), 0},
    {35,  "Kepler",    NONE,          REPORTED(118), NONE,          DOCS(808),     0},
    {30,  "Kepler",    NONE,          DOCS(102),     NONE,          DOCS(808),     0},
};

/* Recalled from NVIDIA's list of compute capabilities. # is any digit. The first name that fits is used, so
 * one that begins with another comes before it. */
static const struct model {
    const char *name;
    int capability;
} models[] = {
    /* Workstation cards use the same numbers in each generation, and add a word or a letter. */
    {"RTX PRO ###0", 120}, {"RTX PRO #00", 120},
    {"RTX ###0 Ada", 89}, {"RTX ###0 SFF Ada", 89}, {"RTX ###0E Ada", 89}, {"RTX #00 Ada", 89},
    {"RTX A###0", 86}, {"RTX A#00", 86}, {"A#000", 86}, {"A#500", 86},
    {"RTX #000", 75}, {"T#000", 75}, {"T1200", 75}, {"T#00", 75},
    {"GV100", 70}, {"GP100", 60}, {"P100", 60}, {"P##00", 61}, {"P620", 61},

    /* GeForce. */
    {"RTX 50#0", 120}, {"RTX 50 series", 120},
    {"RTX 40#0", 89}, {"RTX 40 series", 89},
    {"RTX 30#0", 86}, {"RTX 30 series", 86}, {"RTX 2050", 86},
    {"RTX 20#0", 75}, {"RTX 20 series", 75}, {"GTX 16#0", 75}, {"TITAN RTX", 75}, {"MX450", 75},
    {"TITAN V", 70},
    {"GTX 10#0", 61}, {"GT 1030", 61}, {"TITAN Xp", 61}, {"TITAN X (Pascal)", 61}, {"MX150", 61}, {"MX250", 61},
    {"GTX 950M", 50}, {"GTX 960M", 50}, {"940M", 50}, {"GTX 9#0", 52}, {"GTX TITAN X", 52}, {"GTX 750", 50},
    {"GTX 780", 35}, {"GTX 770", 30}, {"GTX 760", 30}, {"GTX 680", 30},

    /* Data centres. */
    {"B300", 103}, {"GB300", 103}, {"B200", 100}, {"GB200", 100},
    {"H100", 90}, {"H200", 90}, {"H800", 90}, {"H20", 90}, {"GH200", 90},
    {"L40", 89}, {"L20", 89}, {"L4", 89},
    {"A100", 80}, {"A800", 80}, {"A30", 80}, {"A10", 86}, {"A16", 86}, {"A40", 86}, {"A2", 86},
    {"T4", 75}, {"V100", 70}, {"P40", 61}, {"P4", 61}, {"M40", 52}, {"M60", 52},
    {"K80", 37}, {"K40", 35}, {"K20", 35},

    /* Systems on a chip. */
    {"GB10", 121}, {"Thor", 110}, {"Orin", 87}, {"Xavier", 72}, {"Tegra X2", 62}, {"Tegra X1", 53},

    /* Generations. */
    {"Hopper", 90}, {"Ampere", 80}, {"Turing", 75}, {"Volta", 70}, {"Pascal", 60},
};
/* clang-format on */

const struct generation *generation_find(int64_t capability)
{
    for (size_t i = 0; i < COUNT_OF(generations); i++)
        if (capability >= generations[i].capability)
            return &generations[i];
    return NULL;
}

int generation_documented_cudnn(const struct generation *generation)
{
    for (; generation < generations + COUNT_OF(generations); generation++)
        if (generation->first_cudnn.provenance.verified)
            return generation->first_cudnn.value;
    return 0;
}

/* Where `pattern` ends if `text` begins with it, else null. Case and blanks do not matter, since a pasted
 * name may be wrapped anywhere. `spelling` gets the pattern with its digits filled in. */
static const char *match_name(const char *text, const char *pattern, struct text *spelling)
{
    for (; *pattern; pattern++) {
        char letter = *pattern;
        if (letter != ' ') {
            while (isspace((unsigned char)*text))
                text++;
            if (letter == '#' && isdigit((unsigned char)*text))
                letter = *text;
            if (letter == '#' || tolower((unsigned char)*text) != tolower((unsigned char)letter))
                return NULL;
            text++;
        }
        if (spelling)
            text_add_char(spelling, letter);
    }
    return text;
}

static const char *skip_brands(const char *text)
{
    static const char *const brands[] = {"NVIDIA", "GeForce", "Tesla", "Quadro"};
    for (size_t i = 0; i < COUNT_OF(brands); i++) {
        const char *end = match_name(text, brands[i], NULL);
        if (end)
            text = end;
    }
    return text;
}

int gpu_identify(const char *text, struct text *name)
{
    text = skip_brands(text);
    for (const struct model *model = models; model < models + COUNT_OF(models); model++) {
        const char *end = match_name(text, model->name, NULL);
        if (end && !isdigit((unsigned char)*end)) {
            match_name(text, model->name, name);
            return model->capability;
        }
    }
    return 0;
}
