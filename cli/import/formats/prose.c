/* What people write about their machine. They also write what they tried or were told to install, so a word
 * counts only if nothing more direct is found, and no other word contradicts it. */
#include "cli/import/formats.h"
#include "verdict/tables/tables.h"

/* A requirement, a piece of advice, or a folder's name. */
static bool is_not_about_this_machine(struct match *match)
{
    struct match context = *match;
    return ahead(&context, 0, "\\+(?!cu) | ,? (?:or|and) (?: later | newer | higher | above | up )") ||
           behind(
               &context,
               "(?: / | (?: requir | need | least | support | recommend | please | e\\.g\\. | such as ) .{0,24} ) $");
}

static bool is_same_release(struct version a, struct version b)
{
    return a.major == b.major && a.minor == b.minor;
}

static void hear_version(struct reading *reading, enum part part, struct version version)
{
    struct hearsay *hearsay = &reading->hearsay[part];
    if (version.major <= 0)
        return;
    if (hearsay->version.major <= 0)
        hearsay->version = version;
    else if (!is_same_release(hearsay->version, version))
        hearsay->is_contradicted = true;
}

static bool read_version(struct reading *reading, const struct format *format, struct match *match)
{
    const struct hearsay *hearsay = &reading->hearsay[format->detail];
    struct version version = field_version(match, 1);
    bool is_news = !hearsay->is_contradicted && !is_same_release(hearsay->version, version);
    if (is_news && !is_not_about_this_machine(match))
        hear_version(reading, format->detail, version);
    return true;
}

/* The line of TensorFlow's form for issues. */
static bool read_both_versions(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    hear_version(reading, PART_TOOLKIT, field_version(match, 1));
    hear_version(reading, PART_CUDNN, field_version(match, 2));
    return true;
}

static void hear_gpu(struct reading *reading, const char *text)
{
    struct word name;
    struct text spelling = TEXT_OVER(name.text);
    if (reading->heard_of_several_gpus || !gpu_identify(text, &spelling))
        return;
    if (!reading->heard_gpu.text[0])
        reading->heard_gpu = name;
    reading->heard_of_several_gpus = strcmp(name.text, reading->heard_gpu.text) != 0;
}

static bool read_gpu(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    if (!reading->gpu[0] && is_word_edge(match, match->at) && !is_not_about_this_machine(match))
        hear_gpu(reading, match->start);
    return false;
}

/* "GPU: T4", as a form for issues has it. */
static bool read_gpu_field(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    if (!reading->gpu[0] && window_gap_before(match->window, match->at) != GAP_LINE)
        hear_gpu(reading, match->at);
    return false;
}

void prose_settle(struct reading *reading)
{
    for (enum part part = 0; part < PART_COUNT; part++)
        if (!reading->hearsay[part].is_contradicted)
            reading_version(reading, part, reading->hearsay[part].version, BASIS_SYSTEM);
    if (!reading->heard_of_several_gpus)
        reading_set_gpu(reading, reading->heard_gpu.text, BASIS_SYSTEM);
}

#define IS " (?:version)? (?: is | [:=*(|] | v )*+ "
#define TOOLKIT_VERSION "( (?: [7-9] | 1\\d ) \\. \\d (?: \\.\\d{1,3} )?+ ) (?!\\d)"
#define CUDNN_VERSION "( [5-9] \\. \\d{1,2} (?: \\.\\d{1,2} )?+ ) (?!\\d)"
/* In capitals, unlike a piece of a hash, and not between two dashes, unlike a piece of a UUID. */
#define IN_CAPITALS " (?-i: (?<=[A-Z]\\d|[A-Z]\\d\\d|[A-Z]\\d\\d\\d) ) (?<! [-:]\\w{4} )"

/* clang-format off */
const struct format prose_formats[] = {
    {"CUDA / cuDNN" IS "(?:CUDA" IS ")?" TOOLKIT_VERSION "? (?: [/,&\\s]? (?:and)? (?:cuDNN" IS ")?" CUDNN_VERSION " )?", read_both_versions, 0, NULL},
    {"CUDA (?: toolkit | runtime )?" IS TOOLKIT_VERSION, read_version, PART_TOOLKIT, NULL},
    {"cuDNN" IS CUDNN_VERSION, read_version, PART_CUDNN, NULL},
    {"driver" IS "( [3-6]\\d\\d \\. \\d{2,3} (?: \\.\\d\\d )?+ ) (?!\\d)", read_version, PART_DRIVER, NULL},
    {"GPU (?: type | model )? \\** : \\** (?-i: (?= [A-Z] \\d ) )", read_gpu_field, 0, NULL},
    {"P100" IN_CAPITALS, read_gpu, 0, NULL},
    {"V100" IN_CAPITALS, read_gpu, 0, NULL},
    {"A100" IN_CAPITALS, read_gpu, 0, NULL},
    {"A800" IN_CAPITALS, read_gpu, 0, NULL},
    {"H100" IN_CAPITALS, read_gpu, 0, NULL},
    {"H800" IN_CAPITALS, read_gpu, 0, NULL},
    {"H20 0?" IN_CAPITALS, read_gpu, 0, NULL},
    {"B200" IN_CAPITALS, read_gpu, 0, NULL},
    {"L40" IN_CAPITALS " S?", read_gpu, 0, NULL},
    {"K80" IN_CAPITALS, read_gpu, 0, NULL},
    {0},
};
/* clang-format on */
