#include <string.h>

#include "record/log/launch_sizes.h"
#include "record/log/packed_shape.h"
#include "record/text.h"
#include "test/reference/parsed_call.h"
#include "test/reference/random_call.h"

enum { AREA_WORDS = 2048, TYPE_OF_A_LATER_RELEASE = 999 };

/* An area that wraps, written as the shim writes it. */
struct area {
    uint64_t words[AREA_WORDS], unwrapped[AREA_WORDS];
    uint64_t used;
};

static void add(struct area *area, int type, uint64_t call, const void *payload, size_t size)
{
    uint64_t words[ENTRY_WORDS_LIMIT + 1] = {0};
    size_t count = words_for(size);
    memcpy(words, payload, size);
    words[count] = entry_trailer(type, count, call);
    for (size_t i = 0; i <= count; i++)
        area->words[area->used++ % AREA_WORDS] = words[i];
}

static struct entries all_of(struct area *area)
{
    uint64_t first = area->used > AREA_WORDS ? area->used - AREA_WORDS : 0;
    return entries_unwrap(area->unwrapped, area->words, AREA_WORDS, first, area->used);
}

/* The calls' numbers cross 2^32, of which an entry has only the low bits. */
static void unknown_types_of_any_size_are_skipped(void **state)
{
    (void)state;
    enum { CALLS = 40 };
    const uint64_t first = UINT32_MAX - CALLS + 3;
    static struct area area;
    static uint64_t parameters[ENTRY_WORDS_LIMIT];
    memset(parameters, 0xff, sizeof parameters);
    /* The last call was never logged. */
    for (uint64_t call = first; call <= first + CALLS; call++) {
        add(&area, ENTRY_CAPTURED, call, &call, sizeof call);
        add(&area, TYPE_OF_A_LATER_RELEASE, call, parameters, call % 3 ? 0 : sizeof parameters);
    }
    struct entries each[CALLS];
    entries_split(all_of(&area), first, first + CALLS, each);
    int found = 0;
    for (int i = 0; i < CALLS; i++) {
        uint64_t value;
        bool is_there = entries_read(each[i], ENTRY_CAPTURED, &value, sizeof value);
        /* Only the oldest may be gone. */
        assert_true(is_there || !found);
        if (is_there)
            assert_int_equal(value, first + i);
        found += is_there;
    }
    assert_in_range(found, 6, 14);
}

static void a_payload_of_another_length_is_cut_or_filled(void **state)
{
    (void)state;
    static struct area area;
    add(&area, ENTRY_SIDES, 0, (uint64_t[]){1, 2}, 2 * sizeof(uint64_t));
    uint64_t longer[] = {9, 9, 9}, shorter[] = {9, 9};
    assert_true(entries_read(all_of(&area), ENTRY_SIDES, longer, sizeof longer));
    assert_true(entries_read(all_of(&area), ENTRY_SIDES, shorter, sizeof *shorter));
    assert_memory_equal(longer, ((uint64_t[]){1, 2, 0}), sizeof longer);
    assert_memory_equal(shorter, ((uint64_t[]){1, 9}), sizeof shorter);
}

static void any_call_model_survives_packing(void **state)
{
    (void)state;
    static struct area area;
    for (uint64_t seed = 0; seed < 20000; seed++) {
        struct call call, again;
        uint64_t packed[PACKED_SHAPE_WORDS];
        roll_call(seed, &call);
        area.used = 0;
        add(&area, ENTRY_UNMODELLED, 0, call.unmodelled, strlen(call.unmodelled) + 1);
        if (call.kind == CALL_LAUNCH)
            add(&area, ENTRY_KERNEL, 0, call.kernel, strlen(call.kernel) + 1);
        add(&area, ENTRY_SHAPE, 0, packed, shape_pack(&call, packed) * sizeof *packed);
        assert_true(shape_unpack(all_of(&area), &again));
        assert_memory_equal(&call, &again, offsetof(struct call, kernel));
        assert_memory_equal(call.kernel, again.kernel, sizeof call.kernel);
    }
}

/* Logs hold packed shapes, so the fields' places and the enums' values must never change. */
static void packed_shapes_stay_as_they_are_stored(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"gemm m=300 n=2 k=3 batch=2 type=bf16 transb=t math=tf32 scalars=device bias=f32 activation=gelu",
         "01010602060506060407d804080409060a040b020d0410d80412880e130414021604180c19041cd8041eb00926020000"},
        {"conv x=1x2x5 w=2x1x3 pad=1 dilation=2 groups=2 type=f16 dir=backward-data algo=1",
         "02010603020702080209060a020b040c0a1214130a14021a021b061c041d021e062406250626022c022d062e022f0430"
         "06360c370638025002510257026304690400000000000000"},
        {"copy width=8 height=2 depth=3 kind=d2h srcpitch=16 dstrows=4",
         "030104021003040406052006100704080800000000000000"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct call call = parsed_call(cases[i][0]);
        uint64_t packed[PACKED_SHAPE_WORDS];
        char buffer[512];
        struct text bytes = TEXT_OVER(buffer);
        size_t size = shape_pack(&call, packed) * sizeof *packed;
        for (size_t j = 0; j < size; j++)
            text_printf(&bytes, "%02x", ((const uint8_t *)packed)[j]);
        assert_string_equal(buffer, cases[i][1]);
    }
}

static void each_size_of_a_launch_fits_up_to_its_limit(void **state)
{
    (void)state;
    static struct area area;
    const struct launch_sizes largest = {{UINT32_MAX, 65535, 65535}, {65535, 65535, 255}, (1 << 24) - 1};
    struct launch_sizes read;
    uint64_t words[LAUNCH_WORDS];
    assert_true(launch_sizes_pack(&largest, words));
    add(&area, ENTRY_LAUNCH, 0, words, sizeof words);
    assert_true(launch_sizes_read(all_of(&area), &read));
    assert_memory_equal(&read, &largest, sizeof read);

    const struct launch_sizes too_large[] = {
        {.grid = {1, 65536, 1}},  {.grid = {1, 1, 65536}}, {.block = {65536, 1, 1}},
        {.block = {1, 65536, 1}}, {.block = {1, 1, 256}},  {.shared_bytes = 1 << 24},
    };
    for (size_t i = 0; i < COUNT_OF(too_large); i++)
        assert_false(launch_sizes_pack(&too_large[i], words));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_types_of_any_size_are_skipped),
        cmocka_unit_test(a_payload_of_another_length_is_cut_or_filled),
        cmocka_unit_test(any_call_model_survives_packing),
        cmocka_unit_test(packed_shapes_stay_as_they_are_stored),
        cmocka_unit_test(each_size_of_a_launch_fits_up_to_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
