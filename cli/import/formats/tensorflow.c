/* TensorFlow is row-major, so it hands cuBLAS its operands swapped: its m is cuBLAS's n. */
#include <sys/param.h>

#include "cli/import/formats.h"

#define NODE_REACH 600
#define SIZES "m=" INNER ", n=" INNER ", k=" NUMBER

struct product {
    int64_t m, n, k, batch;
    bool transposes_a, transposes_b;
};

/* The node's line follows the message, unless another message does first. The attribute's value is field 1.
 */
#define ATTRIBUTE(pattern) "launch fail | " pattern

static bool node_has(struct match *match, const char *attribute)
{
    return ahead(match, NODE_REACH, attribute) && has_field(match, 1);
}

static const char *node_type(struct match *match, struct failure *failure)
{
    if (node_has(match, ATTRIBUTE("T=DT_" WORD)) && field_type(match, 1))
        return type_name(field_type(match, 1));
    failure->assumed |= ASSUMED_TYPE;
    return type_name(TYPE_F32);
}

/* Whether a matrix that is used as rows x columns is stored transposed. A square one needs the node's word.
 */
static bool is_transposed(const struct numbers *shape, int64_t rows, int64_t columns, struct match *match,
                          const char *attribute, struct failure *failure)
{
    if (rows != columns)
        return shape->items[shape->count - 2] != rows;
    if (node_has(match, attribute))
        return strcasecmp(field_name(match, 1).text, "true") == 0;
    if (rows > 1)
        failure->assumed |= ASSUMED_TRANSPOSES;
    return false;
}

static bool holds(const struct numbers *shape, int64_t rows, int64_t columns)
{
    const int64_t *last = shape->items + shape->count - 2;
    return (last[0] == rows && last[1] == columns) || (last[0] == columns && last[1] == rows);
}

static int64_t batch_of(const struct numbers *shape)
{
    return shape->count > 2 ? shape->items[0] : 1;
}

/* k and the batch come from the shapes, which a line's end cannot cut short or run into. */
static bool read_shapes(struct match *match, struct product *product, struct failure *failure)
{
    if (!follows(match, "a\\.shape=" SHAPE ", b\\.shape=" SHAPE ", " SIZES " (?: , batch_size=" NUMBER " )?"))
        return false;
    struct numbers a = field_list(match, 1), b = field_list(match, 2);
    if (a.count < 2 || b.count < 2)
        return false;
    const int64_t *last = a.items + a.count - 2;
    product->m = field_number(match, 3);
    product->n = field_number(match, 4);
    product->k = last[0] == product->m ? last[1] : last[0];
    product->batch = MAX(batch_of(&a), batch_of(&b));
    /* With broadcasting, the batch is larger than either operand's. */
    if (batch_of(&a) != batch_of(&b))
        product->batch = MAX(product->batch, field_number(match, 6));
    if (!holds(&a, product->m, product->k) || !holds(&b, product->k, product->n))
        return false;
    product->transposes_a = is_transposed(&a, product->m, product->k, match,
                                          ATTRIBUTE("(?: transpose_a | adj_x ) = (true|false)"), failure);
    product->transposes_b = is_transposed(&b, product->k, product->n, match,
                                          ATTRIBUTE("(?: transpose_b | adj_y ) = (true|false)"), failure);
    return true;
}

static bool read_sizes(struct match *match, struct product *product, bool is_vector, struct failure *failure)
{
    *product = (struct product){.batch = 1};
    if (!follows(match, ":"))
        return false;
    /* These are the stored matrix's, in cuBLAS's terms already. */
    if (is_vector && follows(match, "m=" INNER ", n=" NUMBER)) {
        product->k = field_number(match, 1);
        product->m = field_number(match, 2);
        failure->assumed |= ASSUMED_TRANSPOSES;
        return true;
    }
    if (!follows(match, SIZES))
        return read_shapes(match, product, failure);
    product->m = field_number(match, 1);
    product->n = field_number(match, 2);
    product->k = field_number(match, 3);
    return true;
}

static const char *batching(const struct reading *reading, const struct product *product)
{
    const char *routine = reading->open[LIBRARY_CUBLAS].api.text;
    bool takes_pointers = strstr(routine, "Batched") && !strstr(routine, "Strided");
    return product->batch > 1 && takes_pointers ? "batching=pointers" : "";
}

static char transpose_letter(bool is_transposed)
{
    return is_transposed ? 't' : 'n';
}

static bool read_product(struct reading *reading, const struct format *format, struct match *match)
{
    struct failure failure = {.framework = "TensorFlow", .library = LIBRARY_CUBLAS, .kind = CALL_GEMM};
    struct product product;
    bool is_vector = format->detail;
    bool is_sized = read_sizes(match, &product, is_vector, &failure);
    if (is_sized && is_vector)
        failure_set_spec(&failure, "gemm m=%" PRId64 " n=1 k=%" PRId64 " vector=yes transa=%c type=%s",
                         product.m, product.k, transpose_letter(!product.transposes_a),
                         node_type(match, &failure));
    else if (is_sized)
        failure_set_spec(&failure,
                         "gemm m=%" PRId64 " n=%" PRId64 " k=%" PRId64 " batch=%" PRId64
                         " %s transa=%c transb=%c type=%s",
                         product.n, product.m, product.k, product.batch, batching(reading, &product),
                         transpose_letter(product.transposes_b), transpose_letter(product.transposes_a),
                         node_type(match, &failure));
    reading_tell(reading, &failure);
    return true;
}

/* The filter is spatial x in x out. Which axis of the input has its channels tells the layout. */
static void set_convolution(struct failure *failure, struct numbers x, const struct numbers *filter,
                            const char *direction, const char *type)
{
    int last = x.count - 1;
    struct numbers w = {x.count, {filter->items[last], filter->items[last - 1]}};
    memcpy(w.items + 2, filter->items, (size_t)(x.count - 2) * sizeof *w.items);

    int64_t channels = MAX(w.items[1], 1);
    bool fits_first = x.items[1] == channels, fits_last = x.items[last] == channels;
    bool only_first_fits_groups = x.items[1] % channels == 0 && x.items[last] % channels != 0;
    bool channels_last = fits_last || (!fits_first && !only_first_fits_groups);
    if (channels_last)
        numbers_channels_first(&x);
    failure->assumed |= ASSUMED_GEOMETRY;
    if (fits_first == fits_last)
        failure->assumed |= ASSUMED_LAYOUT;
    failure_set_spec(failure, "conv x=%s w=%s groups=%" PRId64 " layout=%s dir=%s type=%s",
                     numbers_text(&x).text, numbers_text(&w).text, groups_that_fit(&x, &w),
                     layout_name(channels_last), direction, type);
}

static bool read_convolution(struct reading *reading, const struct format *format, struct match *match)
{
    struct failure failure = {.framework = "TensorFlow", .library = LIBRARY_CUDNN};
    if (follows(match, ": input shape\\(" SHAPE "\\) (?: filter shape\\(" SHAPE "\\) )?")) {
        struct numbers x = field_list(match, 1), filter = field_list(match, 2);
        if (!filter.count)
            failure.place = (struct word){"batch normalisation"};
        else if (x.count == filter.count && x.count > 2)
            set_convolution(&failure, x, &filter, format->text, node_type(match, &failure));
    }
    reading_tell(reading, &failure);
    return true;
}

const struct format tensorflow_formats[] = {
    {"Blas [xS]? GEMM (?: (?:Strided)? Batched )? launch failed", read_product, false, NULL},
    {"Blas x? GEMV launch failed", read_product, true, NULL},
    {"cuDNN launch failure", read_convolution, 0, "forward"},
    {"cuDNN Backward Filter function launch failure", read_convolution, 0, "backward-filter"},
    {"cuDNN Backward Data function launch failure", read_convolution, 0, "backward-data"},
    {0},
};
