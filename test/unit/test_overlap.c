/* The search for overlaps, against marking every byte. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "probes/numbers/lattice.h"
#include "probes/numbers/overlap.h"
#include "record/call/spec.h"

enum { ROOM = 4096, LARGE_BATCH = 150000, FAR = 1 << 28 };

static uint64_t pointers[OPERAND_ADDEND + 1][LARGE_BATCH];
static float scalars[2] = {1, 1};
static char reason[256];

static int below(int limit)
{
    return (int)(lrand48() % limit);
}

static struct lattice draw_and_mark(unsigned marks[ROOM])
{
    int64_t start = ROOM / 2 + below(40), counts[4], steps[4], total = 1;
    struct lattice lattice = {.start = (uint64_t)start};
    for (int axis = 0; axis < 4; axis++) {
        total *= counts[axis] = 1 + below(4);
        steps[axis] = axis ? below(120) - 40 : 1;
        lattice_add(&lattice, counts[axis], steps[axis]);
    }
    for (int64_t i = 0; i < total; i++) {
        int64_t place = start, rest = i;
        for (int axis = 0; axis < 4; rest /= counts[axis++])
            place += rest % counts[axis] * steps[axis];
        marks[place]++;
    }
    return lattice;
}

static void the_search_agrees_with_marking_every_byte(void **state)
{
    (void)state;
    for (int seed = 0; seed < 20000; seed++) {
        unsigned first[ROOM] = {0}, second[ROOM] = {0};
        srand48(seed);
        struct lattice a = draw_and_mark(first), b = draw_and_mark(second);
        bool twice = false, both = false;
        for (int i = 0; i < ROOM; i++) {
            twice |= first[i] > 1;
            both |= first[i] && second[i];
        }
        int64_t budget = 100000;
        assert_int_equal(lattice_meets_itself(&a, &budget), twice ? MEET : APART);
        assert_int_equal(lattice_meets(&a, &b, &budget), both ? MEET : APART);
    }
}

static bool read_memory(void *context, enum memory_space space, uint64_t address, void *buffer, size_t size)
{
    (void)context, (void)space;
    memcpy(buffer, (const void *)address, size);
    return true;
}

/* The operands are never read, so their addresses are made up. `moved` lies `bytes` past the result. */
static const char *overlap_with(const char *spec, enum operand moved, int64_t bytes)
{
    static const struct memory_reader reader = {read_memory, NULL};
    struct call call;
    struct text text = TEXT_OVER(reason);
    struct reference_request request = {.call = &call, .reader = &reader};
    assert_true(spec_parse(spec, &call, &text));
    bool has_pointers = call.kind == CALL_GEMM && call.gemm.batching == BATCHING_POINTERS;
    for (enum operand operand = 0; operand <= OPERAND_BIAS; operand++)
        request.addresses[operand] = has_pointers && operand <= OPERAND_ADDEND
                                         ? (uintptr_t)pointers[operand]
                                         : (operand + UINT64_C(1)) * FAR;
    request.addresses[moved] = request.addresses[call_result_operand(&call)] + (uint64_t)bytes;
    request.addresses[OPERAND_ALPHA] = (uintptr_t)&scalars[0];
    request.addresses[OPERAND_BETA] = (uintptr_t)&scalars[1];
    enum overlap found = overlap_find(&request, &text);
    assert_int_equal(found == OVERLAP_NONE, !reason[0]);
    return reason;
}

static const char *overlap(const char *spec)
{
    return overlap_with(spec, OPERAND_ALPHA, 0);
}

static void an_input_may_interleave_with_the_result_but_not_touch_it(void **state)
{
    (void)state;
    const char *halves = "gemm m=4 n=4 k=4 lda=8 ldb=8 ldc=8";
    assert_string_equal(overlap_with(halves, OPERAND_A, 16), "");
    assert_string_equal(overlap_with(halves, OPERAND_A, 15), "the result overlaps A");
    assert_string_equal(overlap_with(halves, OPERAND_B, -96), "the result overlaps B");
    assert_string_equal(overlap_with("gemm m=4 n=4 k=4 batch=3 stridea=-16", OPERAND_A, 316),
                        "the result overlaps A");
    assert_string_equal(overlap_with("gemm m=4 n=4 k=4 batch=3 stridea=-16", OPERAND_A, 320), "");
    assert_string_equal(overlap_with("gemm m=4 n=4 k=4 bias=f32", OPERAND_BIAS, 60),
                        "the result overlaps the bias");
    assert_string_equal(overlap_with("conv x=1x2x4x4 w=2x2x1x1 dir=backward-data", OPERAND_C, 8),
                        "the result overlaps dy");
}

static void the_addend_may_be_the_result_and_an_unread_input_may_be_anywhere(void **state)
{
    (void)state;
    assert_string_equal(overlap_with("gemm m=4 n=4 k=4 addend=f32", OPERAND_ADDEND, 0), "");
    assert_string_equal(overlap_with("gemm m=4 n=4 k=4 addend=f32", OPERAND_ADDEND, 4),
                        "the result overlaps C");
    scalars[0] = 0;
    assert_string_equal(overlap_with("gemm m=4 n=4 k=4", OPERAND_A, 0), "");
    scalars[0] = 1;
}

static void pointers_are_followed(void **state)
{
    (void)state;
    const char *interleaved = "gemm m=2 n=3 k=1 batch=150000 batching=pointers ldc=300000";
    const char *few = "gemm m=2 n=3 k=1 batch=5 batching=pointers ldc=300000";
    for (enum operand operand = 0; operand <= OPERAND_C; operand++)
        for (uint64_t i = 0; i < LARGE_BATCH; i++)
            pointers[operand][i] = (operand + UINT64_C(1)) * FAR + (LARGE_BATCH - i) * 8;
    uint64_t *results = pointers[OPERAND_C];
    assert_string_equal(overlap(interleaved), "");
    results[4] -= 80;
    assert_string_equal(overlap(few), "");
    pointers[OPERAND_B][3] = results[1] + 1200000;
    assert_string_equal(overlap(few), "the result overlaps B");
    results[4] = results[0] + 4;
    assert_string_equal(overlap(few), "the result overlaps itself");
    results[4] = results[2];
    assert_string_equal(overlap(few), "the result overlaps itself");
    results[4] = results[0] + FAR;
    assert_string_equal(overlap(interleaved), "the result may overlap itself");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_agrees_with_marking_every_byte),
        cmocka_unit_test(an_input_may_interleave_with_the_result_but_not_touch_it),
        cmocka_unit_test(the_addend_may_be_the_result_and_an_unread_input_may_be_anywhere),
        cmocka_unit_test(pointers_are_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
