/* PyTorch prints sizes only for cuBLASLt and in its dump of a convolution, both in the library's own terms.
 */
#include "cli/import/formats.h"

#define BLOCK_REACH 400

static void add_types(struct match *match, struct text *spec, struct failure *failure)
{
    if (follows(match, "abc?Type " NUMBER))
        spec_add_data_type(spec, "type", field_number(match, 1));
    else
        failure->assumed |= ASSUMED_TYPE;
    if (follows(match, "cType " NUMBER))
        spec_add_data_type(spec, "typec", field_number(match, 1));
    if (follows(match, "computeType " NUMBER) && !spec_add_compute_type(spec, field_number(match, 1)))
        text_printf(spec, " compute=vendor:%d", (int)field_number(match, 1));
    if (follows(match, "scaleType " NUMBER))
        spec_add_data_type(spec, "scale", field_number(match, 1));
}

/* Releases print a flag as a number, a word or BLAS's letter. The field is there if it is set. */
#define TRANSPOSE "\\s? (?: ( 1 | true | t ) | 0 | false | n )"

static char transpose_letter(const struct match *match, int field)
{
    return has_field(match, field) ? 't' : 'n';
}

static void read_lt_sizes(struct match *match, struct failure *failure)
{
    static const char *const keys[] = {"m", "n", "k", "lda", "ldb", "ldc"};
    if (!follows(match, TRANSPOSE " transpose_mat2 " TRANSPOSE " m " INNER " n " INNER " k " INNER
                                  " (?: mat1_ld | lda ) " INNER " (?: mat2_ld | ldb ) " INNER
                                  " (?: result_ld | ldc ) " NUMBER))
        return;
    char buffer[512];
    struct text spec = TEXT_OVER(buffer);
    text_printf(&spec, "gemm transa=%c transb=%c", transpose_letter(match, 1), transpose_letter(match, 2));
    for (int i = 0; i < (int)COUNT_OF(keys); i++)
        text_printf(&spec, " %s=%" PRId64, keys[i], field_number(match, 3 + i));
    add_types(match, &spec, failure);
    failure_set_spec(failure, "%s", buffer);
}

static bool tell_lt(struct reading *reading, struct match *match, struct failure *failure)
{
    failure->framework = "PyTorch";
    failure_set_api(failure, "cublasLtMatmul");
    read_lt_sizes(match, failure);
    reading_tell(reading, failure);
    return true;
}

static bool read_lt_error(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    return tell_lt(reading, match, &(struct failure){0});
}

/* After this PyTorch tries plain cuBLAS. The row's detail is what the message leaves out. */
static bool read_lt_warning(struct reading *reading, const struct format *format, struct match *match)
{
    struct failure failure = {.standing = STANDING_RETRIED, .assumed = format->detail};
    return status_follows(match, &failure) &&
           follows(match, "when calling cublasLtMatmul with transpose_mat1") &&
           tell_lt(reading, match, &failure);
}

/* Adds the next descriptor of the dump. Returns its rank, or 0. */
static int add_tensor(struct match *match, char key, struct text *spec)
{
    if (!seek(match, BLOCK_REACH, "nbDims = " INNER " dimA = " LIST " (?: strideA = " LIST " )?"))
        return 0;
    int64_t rank = field_number(match, 1);
    struct numbers dims = field_list(match, 2), strides = field_list(match, 3);
    if (rank < 3 || rank > dims.count)
        return 0;
    dims.count = (int)rank;
    text_printf(spec, " %c=%s", key, numbers_text(&dims).text);
    if (strides.count >= rank) {
        strides.count = (int)rank;
        text_printf(spec, " %cstrides=%s", key, numbers_text(&strides).text);
    }
    return (int)rank;
}

static void add_direction(struct match *match, struct text *spec, struct failure *failure)
{
    if (!ahead(match, BLOCK_REACH,
               "(?: Forward | Backward (data) | Backward (filter) ) algorithm: " NUMBER)) {
        failure->assumed |= ASSUMED_DIRECTION;
        return;
    }
    if (has_field(match, 1))
        text_add(spec, " dir=backward-data");
    if (has_field(match, 2))
        text_add(spec, " dir=backward-filter");
    text_printf(spec, " algo=%" PRId64, field_number(match, 3));
}

static bool read_convolution(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    static const char *const keys[] = {"pad", "stride", "dilation"};
    struct failure failure = {.framework = "PyTorch", .library = LIBRARY_CUDNN};
    if (!seek(match, BLOCK_REACH,
              "data_type = CUDNN_DATA_" NAME " padding = " SHAPE " stride = " SHAPE " dilation = " SHAPE
              " groups = " NUMBER))
        return false;
    const struct match parameters = *match;
    char buffer[2048];
    struct text spec = TEXT_OVER(buffer);
    int rank = add_tensor(match, 'x', &spec);
    if (!field_type(&parameters, 1) || !rank || !add_tensor(match, 'y', &spec))
        return false;
    bool channels_last = ahead(match, BLOCK_REACH / 2, "CUDNN_TENSOR_NHWC");
    if (!add_tensor(match, 'w', &spec))
        return false;
    for (int i = 0; i < (int)COUNT_OF(keys); i++) {
        /* These lists always have three places, however many axes there are. */
        struct numbers list = field_list(&parameters, 2 + i);
        if (list.count < rank - 2)
            return false;
        list.count = rank - 2;
        text_printf(&spec, " %s=%s", keys[i], numbers_text(&list).text);
    }
    add_direction(match, &spec, &failure);
    failure_set_spec(&failure, "conv groups=%" PRId64 " type=%s layout=%s%s", field_number(&parameters, 5),
                     type_name(field_type(&parameters, 1)), layout_name(channels_last), buffer);
    reading_tell(reading, &failure);
    return true;
}

static bool note_fp8(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format, (void)match;
    reading->uses_fp8 = true;
    return false;
}

const struct format pytorch_formats[] = {
    {"scaled_mm \\(", note_fp8, 0, NULL},
    {"cublasLtMatmul with transpose_mat1", read_lt_error, 0, NULL},
    {"bgemm_internal_cublaslt error:", read_lt_warning, ASSUMED_BATCH, NULL},
    {"gemm_and_bias error:", read_lt_warning, 0, NULL},
    {"ConvolutionParams", read_convolution, 0, NULL},
    {0},
};
