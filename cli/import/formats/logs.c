/* The logs that cuBLAS, cuBLASLt and cuDNN write when asked to. They have each call's arguments, but cuBLAS's
 * has no statuses, so a call is matched with a failure that the rest of the text tells. */
#include <strings.h>

#include "cli/import/formats.h"
#include "cli/import/logbook.h"

#define RECORD_REACH 4000
#define LONGEST_SPEC 2048

static bool is_named(const struct word *word, const char *name)
{
    return strcasecmp(word->text, name) == 0;
}

/* A program calls these on its way out, after the call that failed. */
static bool is_cleanup(const struct word *api)
{
    return strstr(api->text, "Destroy") || strstr(api->text, "String");
}

/* "lda: type=int; val=4". The value is a number, a name with its number, or a pointer. */
#define CUBLAS_ARGUMENT                                                                                      \
    NAME ": type=[^;]{1,40}+ ; val= (?: " NUMBER " | (?:NULL_PTR\\()? POINTER \\(IN HEX: [^)]{1,40}+ \\)++ " \
         "| (?: CUBLAS_OP_ | CUDA_ | CUBLAS_COMPUTE_ )? ([\\w\\n]{0,60}+) \\( [\\d\\n-]++ \\) )"
enum { ARGUMENT_NAME = 1, ARGUMENT_NUMBER, ARGUMENT_CONSTANT };

/* The SPEC's key for each argument of a GEMM, and of a GEMV that does not transpose. */
static const struct {
    const char *argument, *gemm_key, *gemv_key;
} cublas_keys[] = {
    {"m", "m", "m"},
    {"n", "n", "k"},
    {"k", "k", NULL},
    {"lda", "lda", "lda"},
    {"ldb", "ldb", NULL},
    {"ldc", "ldc", NULL},
    {"incx", NULL, "incb"},
    {"incy", NULL, "incc"},
    {"strideA", "stridea", NULL},
    {"strideB", "strideb", NULL},
    {"strideC", "stridec", NULL},
    {"batchCount", "batch", NULL},
};

static void add_cublas_size(struct text *spec, const struct word *name, int64_t value, bool is_gemv)
{
    for (size_t i = 0; i < COUNT_OF(cublas_keys); i++) {
        const char *key = is_gemv ? cublas_keys[i].gemv_key : cublas_keys[i].gemm_key;
        if (!key || !is_named(name, cublas_keys[i].argument))
            continue;
        /* A GEMV's m and n are those of the matrix as it is stored. */
        if (is_gemv && strstr(spec->data, "transa=") && !key[1])
            key = *key == 'm' ? "k" : "m";
        text_printf(spec, " %s=%" PRId64, key, value);
    }
}

/* Returns false for a value that a SPEC cannot state. */
static bool add_cublas_constant(struct text *spec, const struct word *name, const struct match *match)
{
    struct word value = field_name(match, ARGUMENT_CONSTANT);
    if (text_starts_with(name->text, "trans") && !is_named(&value, "N"))
        text_printf(spec, " trans%c=%s", name->text[strlen("trans")] ?: 'a', value.text);
    if (is_named(name, "computeType"))
        return spec_add_compute_type(spec, compute_type_named(value.text));
    if (strcmp(name->text + 1, "type") == 0)
        text_printf(spec, " type%c=%s", name->text[0], type_name(field_type(match, ARGUMENT_CONSTANT)));
    return true;
}

static void read_cublas_arguments(struct match *match, struct failure *call)
{
    static const char letters[] = "HSDCZ";
    static const int64_t types[] = {TYPE_F16, TYPE_F32, TYPE_F64, TYPE_C32, TYPE_C64};
    const char *routine = call->api.text + strlen("cublas");
    bool is_gemv = strcasestr(routine, "gemv"), is_batched = strstr(routine, "Batched");
    if (strstr(routine, "Grouped") || (is_gemv && is_batched))
        return;
    char buffer[LONGEST_SPEC];
    struct text spec = TEXT_OVER(buffer);
    text_add(&spec, is_gemv ? "gemm vector=yes n=1" : "gemm");
    const char *letter = strchr(letters, *routine);
    if (letter && *letter)
        text_printf(&spec, " type=%s", type_name(types[letter - letters]));
    if (is_batched)
        text_printf(&spec, " batching=%s", strstr(routine, "Strided") ? "strided" : "pointers");
    while (!spec.truncated && follows(match, CUBLAS_ARGUMENT)) {
        struct word name = field_name(match, ARGUMENT_NAME);
        if (has_field(match, ARGUMENT_NUMBER))
            add_cublas_size(&spec, &name, field_number(match, ARGUMENT_NUMBER), is_gemv);
        if (has_field(match, ARGUMENT_CONSTANT) && !add_cublas_constant(&spec, &name, match))
            return;
    }
    /* A record that was cut short would get packed leading dimensions. */
    if (strstr(buffer, is_gemv ? "incc=" : "ldc="))
        failure_set_spec(call, "%s", buffer);
}

static bool read_cublas_call(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    /* Older releases print two parts of the toolkit's version here. */
    struct version version = field_version(match, 1);
    if (version.patch >= 0)
        reading_version(reading, PART_CUBLAS, version, BASIS_LOADED);
    struct failure call = {0};
    failure_set_api(&call, field_name(match, 2).text);
    if (call.kind == CALL_GEMM)
        read_cublas_arguments(match, &call);
    if (!is_cleanup(&call.api))
        logbook_add(reading, LIBRARY_CUBLAS, &call);
    return true;
}

#define LT_LAYOUT                                                                                  \
    "desc=\\[type=" NAME " rows=" INNER " cols=" INNER " ld=" INNER " (?: order=ORDER_" NAME " )?" \
    "(?: batchCount=" INNER " )? (?: stridedBatchOffset=" INNER " )? (?: \\] | planeOffset )"

struct layout {
    int64_t type, rows, columns, ld, batch, stride;
    struct word order;
};

static bool seek_layout(struct match *match, struct layout *layout)
{
    if (!seek(match, 40, LT_LAYOUT))
        return false;
    *layout = (struct layout){
        .type = field_type(match, 1),
        .rows = field_number(match, 2),
        .columns = field_number(match, 3),
        .ld = field_number(match, 4),
        .order = field_name(match, 5),
        .batch = has_field(match, 6) ? field_number(match, 6) : 1,
        .stride = field_number(match, 7),
    };
    return layout->type;
}

static void transpose_layout(struct layout *layout)
{
    int64_t rows = layout->rows;
    layout->rows = layout->columns;
    layout->columns = rows;
}

/* Returns what of it a SPEC cannot state, or null. */
static const char *add_layout(struct text *spec, char key, const struct layout *layout)
{
    text_printf(spec, " type%c=%s ld%c=%" PRId64, key, type_name(layout->type), key, layout->ld);
    if (layout->batch > 1)
        text_printf(spec, " stride%c=%" PRId64, key, layout->stride);
    if (is_named(&layout->order, "ROW"))
        text_printf(spec, " order%c=row", key);
    else if (layout->order.text[0] && !is_named(&layout->order, "COL"))
        return "tiled-layout";
    return NULL;
}

/* The rest of "computeDesc=[...]", which lists only what differs from the default. Returns as add_layout
 * does. */
static const char *add_lt_options(struct text *spec, struct match options, struct layout *a, struct layout *b,
                                  int64_t result_type)
{
    struct match end = options;
    size_t length = seek(&end, RECORD_REACH, "\\]") ? (size_t)(end.at - options.at) : 0;
    if (ahead(&options, length, "transa=OP_([TC])")) {
        text_printf(spec, " transa=%s", field_name(&options, 1).text);
        transpose_layout(a);
    }
    if (ahead(&options, length, "transb=OP_([TC])")) {
        text_printf(spec, " transb=%s", field_name(&options, 1).text);
        transpose_layout(b);
    }
    if (!ahead(&options, length, "epilogue=EPILOGUE_ (?-i: (RELU|GELU)? _? (BIAS)? ([A-Z_]*+) )"))
        return NULL;
    if (has_field(&options, 1))
        text_printf(spec, " activation=%s", field_name(&options, 1).text);
    if (has_field(&options, 2))
        text_printf(spec, " bias=%s", type_name(result_type));
    return field_name(&options, 3).text[0] ? "epilogue" : NULL;
}

static bool read_lt_descriptors(struct match *match, struct failure *call)
{
    struct layout a, b, addend, result;
    if (!seek_layout(match, &a) || !seek_layout(match, &b) || !seek_layout(match, &addend) ||
        !seek_layout(match, &result) ||
        !seek(match, 400, "computeDesc=\\[computeType=COMPUTE_" NAME " scaleType=" WORD))
        return false;
    char buffer[LONGEST_SPEC];
    struct text spec = TEXT_OVER(buffer);
    text_printf(&spec, " scale=%s batch=%" PRId64, type_name(field_type(match, 2)), result.batch);
    if (!spec_add_compute_type(&spec, compute_type_named(field_name(match, 1).text)))
        return false;
    if (addend.type != result.type)
        text_printf(&spec, " addend=%s ldaddend=%" PRId64, type_name(addend.type), addend.ld);

    match->at = match->fields[2].start;
    const char *unmodelled = add_lt_options(&spec, *match, &a, &b, result.type);
    unmodelled = add_layout(&spec, 'a', &a) ?: unmodelled;
    unmodelled = add_layout(&spec, 'b', &b) ?: unmodelled;
    unmodelled = add_layout(&spec, 'c', &result) ?: unmodelled;
    if (a.columns != b.rows || a.rows != result.rows || b.columns != result.columns)
        unmodelled = "mismatched-layouts";
    if (unmodelled)
        text_printf(&spec, " unmodelled=%s", unmodelled);
    return failure_set_spec(call, "gemm m=%" PRId64 " n=%" PRId64 " k=%" PRId64 "%s", result.rows,
                            result.columns, a.columns, buffer);
}

static bool read_lt_call(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct failure call = {.library = LIBRARY_CUBLAS};
    struct word api = field_name(match, 1);
    /* Under other names, such as cublasLtSSSMatmul, it does the work of one of cuBLAS's functions. */
    if (text_starts_with(api.text, "cublasLtMatmul"))
        failure_set_api(&call, api.text);
    if (read_lt_descriptors(match, &call))
        logbook_add(reading, LIBRARY_CUBLASLT, &call);
    return true;
}

static bool read_lt_error(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct failure failure = {0};
    failure_set_api(&failure, field_name(match, 1).text);
    reading_tell(reading, &failure);
    return true;
}

#define VALUE " : type=[^;]{1,40}+ ; val="
#define NEXT_LIST "[^[]{0,300}+ " SHAPE
#define CUDNN_TYPE "dataType" VALUE "CUDNN_DATA_" WORD
#define CUDNN_TENSOR "type=cudnnTensorDescriptor_t: " CUDNN_TYPE NEXT_LIST NEXT_LIST
#define CUDNN_FILTER \
    "type=cudnnFilterDescriptor_t: " CUDNN_TYPE NEXT_LIST "; format" VALUE "CUDNN_TENSOR_(NHWC)?"
#define CUDNN_CONVOLUTION                                                          \
    "type=cudnnConvolutionDescriptor_t: mode" VALUE                                \
    "CUDNN_(CONVOLUTION)? [^;]{0,40}+ ; " CUDNN_TYPE NEXT_LIST NEXT_LIST NEXT_LIST \
    "; groupCount" VALUE INNER

static bool seek_in_record(struct match *match, const char *end, const char *pattern)
{
    return match->at < end && seek(match, (size_t)(end - match->at), pattern);
}

static void add_tensor(struct text *spec, char key, const struct match *tensor)
{
    text_printf(spec, " type%c=%s %c=%s %cstrides=%s", key, type_name(field_type(tensor, 1)), key,
                field_dims(tensor, 2).text, key, field_dims(tensor, 3).text);
}

/* The functions name their descriptors in many ways, but keep them in one order. */
static void read_cudnn_descriptors(const struct match *record, const char *end, struct failure *call)
{
    struct match convolution = *record, filter = *record, tensor = *record;
    if (!seek_in_record(&convolution, end, CUDNN_CONVOLUTION) || !seek_in_record(&filter, end, CUDNN_FILTER))
        return;
    char buffer[LONGEST_SPEC];
    struct text spec = TEXT_OVER(buffer);
    text_printf(&spec, "conv compute=%s pad=%s stride=%s dilation=%s groups=%" PRId64,
                type_name(field_type(&convolution, 2)), field_dims(&convolution, 3).text,
                field_dims(&convolution, 4).text, field_dims(&convolution, 5).text,
                field_number(&convolution, 6));
    text_printf(&spec, " typew=%s w=%s layout=%s", type_name(field_type(&filter, 1)),
                field_dims(&filter, 2).text, layout_name(has_field(&filter, 3)));
    if (has_field(&convolution, 1))
        text_add(&spec, " mode=convolution");

    const char *keys = "xy";
    if (strstr(call->api.text, "BackwardData")) {
        text_add(&spec, " dir=backward-data");
        keys = "yx";
    }
    if (strstr(call->api.text, "BackwardFilter"))
        text_add(&spec, " dir=backward-filter");
    /* The first tensor after x is then the addend, which has y's shape. */
    if (strstr(call->api.text, "BiasActivation"))
        text_add(&spec, " unmodelled=fused-activation");
    for (; *keys && seek_in_record(&tensor, end, CUDNN_TENSOR); keys++)
        add_tensor(&spec, *keys, &tensor);
    if (!strstr(buffer, "typey="))
        text_printf(&spec, " typey=%s", type_name(field_type(&filter, 1)));

    struct match choice = *record;
    if (seek_in_record(&choice, end, "; algo" VALUE "[\\w\\n]++ \\(" INNER "\\)"))
        text_printf(&spec, " algo=%" PRId64, field_number(&choice, 1));
    if (seek_in_record(&choice, end, "workSpaceSizeInBytes" VALUE INNER))
        text_printf(&spec, " workspace=%" PRId64, field_number(&choice, 1));
    failure_set_spec(call, "%s", buffer);
}

#define CUDNN_HEADING "CuDNN \\(v [\\d\\s]++ \\) function"

/* The first line of a traceback has the status. cuDNN's search for an engine gives them all the time. */
static void read_cudnn_traceback(struct reading *reading, struct match *match, struct failure *failure)
{
    bool is_error = has_field(match, 1), is_warning = has_field(match, 2);
    if (!status_follows(match, failure))
        return;
    bool is_search = strstr(failure->api.text, "Backend") && failure->status.meaning == MEANING_NOT_SUPPORTED;
    if (is_warning || is_search)
        failure->standing = STANDING_RETRIED;
    if (is_error || is_warning)
        reading_tell(reading, failure);
    while (ahead(match, 600, "Time: | " CUDNN_HEADING " | : CUDNN_STATUS_\\w++ (;) Reason:") &&
           has_field(match, 1))
        match->at = match->fields[0].end;
}

static bool read_cudnn_call(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    reading_version(reading, PART_CUDNN, cudnn_version_of(field_number(match, 1)), BASIS_LOADED);
    struct failure call = {0};
    failure_set_api(&call, field_name(match, 2).text);
    if (follows(
            match,
            "(?: \\w++ : Traceback contains [^)]{1,20}+ \\) )? (?: (Error) | (Warning) | Info ) : (?=CUDNN_)")) {
        read_cudnn_traceback(reading, match, &call);
        return true;
    }
    if (call.kind == CALL_CONV) {
        struct match end = *match;
        seek(&end, RECORD_REACH, "Time: | (?=" CUDNN_HEADING ") | \\z");
        read_cudnn_descriptors(match, end.at, &call);
    }
    if (!is_cleanup(&call.api))
        logbook_add(reading, LIBRARY_CUDNN, &call);
    return true;
}

static bool skip(struct reading *reading, const struct format *format, struct match *match)
{
    (void)reading, (void)format, (void)match;
    return true;
}

#define LT_LINE "cublasLt\\] \\[ [\\d\\n]++ \\] "

/* clang-format off */
const struct format log_formats[] = {
    {"cuBLAS \\(v" VERSION "\\) function cublasStatus_t ( cublas [\\w\\n]{1,57}+ ) \\( [^)]{0,600}+ \\) called:", read_cublas_call, 0, NULL},
    {LT_LINE "\\[ (?:Api|Trace) \\] \\[" NAME "\\] (?= A (?: desc | = \\w{1,24}? Adesc ) =\\[ )", read_lt_call, 0, NULL},
    {LT_LINE "\\[Error\\] \\[" NAME "\\]", read_lt_error, 0, NULL},
    {"CuDNN \\(v" NUMBER " [\\d\\s]*+ \\) function ( cudnn [\\w\\n]{1,58}+ ) \\(\\) called:", read_cudnn_call, 0, NULL},
    /* A status as an argument, or in a list of algorithms that were tried. */
    {"val=CUDNN_STATUS_", skip, 0, NULL},
    {0},
};
/* clang-format on */
