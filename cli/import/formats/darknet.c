/* darknet's errors have no shapes, but the table that it prints at the start has every layer's. */
#include "cli/import/formats.h"

static bool read_batch(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    reading->darknet_batch = field_number(match, 1);
    return true;
}

/* FILTERS[/GROUPS] SIZE x SIZE/ACROSS[xDOWN][(DILATION)] WIDTH x HEIGHT x CHANNELS -> OUTPUT x ...
 * No size has more than eight digits, so the arithmetic on them cannot overflow. */
#define SIZE_FIELD "\\s?+ ( [1-9] \\d{0,7}+ )"
#define LAYER                                                                                         \
    "conv " SIZE_FIELD " (?: / " SIZE_FIELD " )? \\s [\\d\\n]++ x " SIZE_FIELD " / " SIZE_FIELD       \
    " (?: x " SIZE_FIELD " )? (?: \\( " SIZE_FIELD " \\) | \\s ) " SIZE_FIELD " x " INNER " x " INNER \
    " -> " INNER " x"
enum { FILTERS = 1, GROUPS, SIZE, ACROSS, DOWN, DILATION, WIDTH, HEIGHT, CHANNELS, OUTPUT };

/* The table leaves the padding out. It is half the filter, or none. */
static int64_t padding_for(int64_t input, int64_t filter, int64_t stride, int64_t dilation, int64_t output)
{
    int64_t half = filter / 2 * dilation;
    int64_t output_with_half = (input + 2 * half - dilation * (filter - 1) - 1) / stride + 1;
    return output_with_half == output ? half : 0;
}

static bool read_layer(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct failure layer = {.framework = "darknet",
                            .library = LIBRARY_OTHER,
                            .standing = STANDING_LAYER,
                            .assumed = ASSUMED_TYPE};
    int64_t batch = reading->darknet_batch;
    if (batch <= 0) {
        batch = 1;
        layer.assumed |= ASSUMED_BATCH;
    }
    int64_t groups = field_number(match, GROUPS) ?: 1;
    int64_t dilation = field_number(match, DILATION) ?: 1;
    int64_t size = field_number(match, SIZE), across = field_number(match, ACROSS);
    int64_t channels = field_number(match, CHANNELS), width = field_number(match, WIDTH);
    const struct numbers x = {4, {batch, channels, field_number(match, HEIGHT), width}};
    const struct numbers w = {4, {field_number(match, FILTERS), channels / groups, size, size}};
    const struct numbers stride = {2, {field_number(match, DOWN) ?: across, across}};
    int64_t padding = padding_for(width, size, across, dilation, field_number(match, OUTPUT));
    if (failure_set_spec(&layer,
                         "conv x=%s w=%s stride=%s pad=%" PRId64 " dilation=%" PRId64 " groups=%" PRId64,
                         numbers_text(&x).text, numbers_text(&w).text, numbers_text(&stride).text, padding,
                         dilation, groups))
        reading_tell(reading, &layer);
    return true;
}

/* Its GEMM wrapper takes cuBLAS's status for CUDA's, and prints the words for that number. */
static void undo_miscast(const struct reading *reading, struct failure *failure)
{
    const struct library_id runtime = {.kind = LIBRARY_CUDART, .version = reading->versions[PART_TOOLKIT]};
    for (int32_t value = 1; value <= 16; value++) {
        struct failure meant = *failure;
        failure_set_status(&meant, LIBRARY_CUBLAS, value);
        if (meant.status.name && status_decode(runtime, value).cuda_code == failure->status.cuda_code) {
            *failure = meant;
            failure->kind = CALL_GEMM;
            return;
        }
    }
}

/* The place, and on the next line the error. "Prev" marks one that was pending before the call. */
#define PLACE_AND_ERROR \
    " status Error (?> .{0,300}? : " NAME " \\(\\) : line ) .{0,200}? (?: CUDA | cuDNN ) Error (Prev)? :"

static bool read_error(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct failure failure = {.framework = "darknet", .place = field_name(match, 1)};
    bool was_pending = has_field(match, 2);
    if (!status_follows(match, &failure))
        return false;
    if (!was_pending && failure.library == LIBRARY_CUDART && strstr(failure.place.text, "gemm"))
        undo_miscast(reading, &failure);
    if (failure.library == LIBRARY_CUDNN && strstr(failure.place.text, "convolutional"))
        failure.kind = CALL_CONV;
    reading_tell(reading, &failure);
    return true;
}

static bool read_bare_error(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct failure failure = {.framework = "darknet"};
    if (!status_follows(match, &failure))
        return false;
    reading_tell(reading, &failure);
    return true;
}

/* It ends by repeating the error through perror(), which must not count as another. */
static bool skip_repeat(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    const struct failure *latest = reading->latest;
    if (!latest || latest->library != LIBRARY_CUBLAS || !latest->framework)
        return false;
    return strcmp(latest->framework, "darknet") == 0 && status_follows(match, &(struct failure){0});
}

const struct format darknet_formats[] = {
    {"mini_batch = " NUMBER, read_batch, 0, NULL},
    {LAYER, read_layer, 0, NULL},
    {"CUDA" PLACE_AND_ERROR, read_error, 0, NULL},
    {"cuDNN" PLACE_AND_ERROR, read_error, 0, NULL},
    {"CUDA Error Prev:", read_bare_error, 0, NULL},
    {"CUDA Error:", skip_repeat, 0, NULL},
    {0},
};
