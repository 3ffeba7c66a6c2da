#include "probes/numbers/overlap.h"

#include <stdlib.h>

#include "probes/numbers/lattice.h"
#include "probes/reference/product.h"

/* About a tenth of a second. */
#define SEARCH_STEPS ((int64_t)1 << 22)
#define POINTERS_MAX ((int64_t)1 << 22)

/* The bytes of an operand: one lattice, or one at each of `starts`. */
struct footprint {
    struct lattice shape;
    uint64_t *starts;
    int64_t count;
};

struct inquiry {
    struct reference_run run;
    struct footprint result;
    int64_t budget;
};

static void add_matrices(struct lattice *lattice, const struct gemm *gemm, enum operand operand)
{
    const struct matrix *matrix = gemm_matrix(gemm, operand);
    struct matrix_lines lines = gemm_lines(gemm, operand);
    int64_t element = type_size(matrix->type);
    /* A negative increment covers the same memory as a positive one. */
    int64_t down = gemm_is_vector(gemm, operand) ? saturated_abs(matrix->inc) : 1;
    lattice_add(lattice, element, 1);
    lattice_add(lattice, lines.length, saturated_product(down, element));
    lattice_add(lattice, lines.count, saturated_product(matrix->ld, element));
    if (gemm->batching != BATCHING_POINTERS)
        lattice_add(lattice, gemm->batch, saturated_product(matrix->stride, element));
}

static void add_tensor(struct lattice *lattice, const struct tensor *tensor)
{
    lattice_add(lattice, type_size(tensor->type), 1);
    for (int axis = 0; axis < tensor_rank(tensor); axis++)
        lattice_add(lattice, tensor->dims[axis],
                    saturated_product(tensor->strides[axis], type_size(tensor->type)));
}

static bool is_array(enum operand operand)
{
    return operand <= OPERAND_C || operand == OPERAND_ADDEND;
}

static enum overlap locate(const struct reference_run *run, enum operand operand, struct footprint *footprint)
{
    const struct call *call = run->call;
    uint64_t address = run->request->addresses[operand];
    *footprint = (struct footprint){.shape.start = address, .count = 1};
    if (!is_array(operand))
        lattice_add(&footprint->shape, call_extent(call, operand), 1);
    else if (call->kind == CALL_CONV)
        add_tensor(&footprint->shape, conv_tensor(&call->conv, operand));
    else
        add_matrices(&footprint->shape, &call->gemm, operand);
    if (!is_array(operand) || call->kind != CALL_GEMM || call->gemm.batching != BATCHING_POINTERS)
        return OVERLAP_NONE;
    footprint->count = run->request->reader ? call->gemm.batch : 0;
    if (!footprint->count)
        return OVERLAP_NONE;
    size_t size = (size_t)footprint->count * sizeof(uint64_t);
    if (footprint->count > POINTERS_MAX || !(footprint->starts = malloc(size)))
        return OVERLAP_UNDECIDED;
    return reference_read(run, SPACE_DEVICE, address, footprint->starts, size) ? OVERLAP_NONE
                                                                               : OVERLAP_UNREADABLE;
}

static struct lattice piece(const struct footprint *footprint, int64_t index)
{
    struct lattice lattice = footprint->shape;
    lattice.start = footprint->starts ? footprint->starts[index] : lattice.start;
    return lattice;
}

static int ascending(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Evenly spaced pointers become one more axis, since an interleaved batch has too many pairs to try. */
static void put_in_order(struct footprint *footprint)
{
    uint64_t *starts = footprint->starts;
    if (footprint->count < 2)
        return;
    qsort(starts, (size_t)footprint->count, sizeof *starts, ascending);
    for (int64_t i = 1; i < footprint->count; i++)
        if (starts[i] - starts[i - 1] != starts[1] - starts[0] || starts[1] - starts[0] > INT64_MAX)
            return;
    lattice_add(&footprint->shape, footprint->count, (int64_t)(starts[1] - starts[0]));
    footprint->count = 1;
}

static bool ends_before(struct lattice lattice, uint64_t address)
{
    return lattice.start < address && address - lattice.start > (uint64_t)lattice_reach(&lattice);
}

/* Both are in order, so only neighbours are tried. */
static enum meeting meets(const struct footprint *a, const struct footprint *b, int64_t *budget)
{
    enum meeting found = a == b ? lattice_meets_itself(&a->shape, budget) : APART;
    for (int64_t i = 0, first = 0; i < a->count && found == APART; i++) {
        struct lattice one = piece(a, i);
        while (first < b->count && (a == b ? first <= i : ends_before(piece(b, first), one.start)))
            first++;
        for (int64_t j = first; j < b->count && found == APART; j++) {
            struct lattice other = piece(b, j);
            if (ends_before(one, other.start))
                break;
            found = lattice_meets(&one, &other, budget);
        }
    }
    return found;
}

static enum overlap overlap_of(enum meeting meeting)
{
    if (meeting == APART)
        return OVERLAP_NONE;
    if (meeting == MEET)
        return OVERLAP_FOUND;
    return OVERLAP_UNDECIDED;
}

static bool is_same(const struct footprint *a, const struct footprint *b)
{
    for (int64_t i = 0; i < a->count; i++) {
        struct lattice one = piece(a, i), other = piece(b, i);
        if (!lattice_equals(&one, &other))
            return false;
    }
    return true;
}

/* The libraries let the addend be the result itself, element for element. */
static bool adds_in_place(const struct inquiry *inquiry)
{
    struct footprint addend;
    bool is_in_place =
        locate(&inquiry->run, OPERAND_ADDEND, &addend) == OVERLAP_NONE && is_same(&addend, &inquiry->result);
    free(addend.starts);
    return is_in_place;
}

static enum overlap meets_input(struct inquiry *inquiry, enum operand operand)
{
    struct footprint input;
    enum overlap found = locate(&inquiry->run, operand, &input);
    if (found == OVERLAP_NONE) {
        put_in_order(&input);
        found = overlap_of(meets(&inquiry->result, &input, &inquiry->budget));
    }
    free(input.starts);
    return found;
}

static bool is_used(const struct reference_run *run, const struct product *product, enum operand operand)
{
    const struct call *call = run->call;
    if (!run->request->addresses[operand] || call_extent(call, operand) <= 0)
        return false;
    if (operand == OPERAND_ALPHA || operand == OPERAND_BETA)
        return call->kind == CALL_GEMM && call->gemm.device_scalars;
    for (enum term term = 0; term < TERM_COUNT; term++)
        if (product_has(product, term) && product->terms[term].placement.operand == operand)
            return true;
    return operand == OPERAND_WORKSPACE || operand >= OPERAND_SCALE_A;
}

/* Sets `other` to the operand that the search ended at. */
static enum overlap search(struct inquiry *inquiry, const struct product *product, enum operand *other)
{
    enum operand result = *other = call_result_operand(inquiry->run.call);
    enum overlap found = locate(&inquiry->run, result, &inquiry->result);
    if (found != OVERLAP_NONE)
        return found;
    bool is_in_place = is_used(&inquiry->run, product, OPERAND_ADDEND) && adds_in_place(inquiry);
    put_in_order(&inquiry->result);
    found = overlap_of(meets(&inquiry->result, &inquiry->result, &inquiry->budget));
    for (enum operand input = 0; input < OPERAND_COUNT && found == OVERLAP_NONE; input++)
        if (input != result && !(input == OPERAND_ADDEND && is_in_place) &&
            is_used(&inquiry->run, product, input))
            found = meets_input(inquiry, *other = input);
    return found;
}

enum overlap overlap_find(const struct reference_request *request, struct text *why)
{
    const struct call *call = request->call;
    struct reference_result admission = {.outcome = REFERENCE_OK};
    struct inquiry inquiry = {{.request = request, .call = call, .result = &admission},
                              .budget = SEARCH_STEPS};
    struct product product = {0};
    enum operand other;
    if (!product_lower(&inquiry.run, &product))
        return OVERLAP_NONE;
    enum overlap found = search(&inquiry, &product, &other);
    free(inquiry.result.starts);
    const char *name = call_operand_name(call, other);
    const char *overlapped = other == call_result_operand(call) ? "itself" : name;
    if (found == OVERLAP_UNREADABLE)
        text_printf(why, "the array of pointers to %s could not be read", name);
    else if (found == OVERLAP_FOUND)
        text_printf(why, "the result overlaps %s", overlapped);
    else if (found == OVERLAP_UNDECIDED)
        text_printf(why, "the result may overlap %s", overlapped);
    return found;
}
