#include <string.h>

#include "record/call/validate.h"
#include "test/reference/parsed_call.h"

static void broken_rules_are_named(void **state)
{
    (void)state;
    static const struct {
        const char *spec;
        enum violation_kind kind;
        const char *rule, *words;
    } cases[] = {
        {"gemm m=1 n=-2 k=1", VIOLATION_ARGUMENT, "size-negative", "n is -2"},
        {"gemm m=1 n=1 k=1 batch=-1", VIOLATION_ARGUMENT, "size-negative", "batch count is -1"},
        {"gemm m=1 n=1 k=-2 vector=yes", VIOLATION_ARGUMENT, "size-negative", "n is -2"},
        {"gemm m=-1 n=1 k=1 unmodelled=tiled-layout", VIOLATION_ARGUMENT, "size-negative", "m is -1"},
        {"gemm m=1 n=1 k=1 transb=vendor:78", VIOLATION_ARGUMENT, "transpose-unknown", "transb is 78"},
        {"gemm m=96 n=12 k=12 lda=12", VIOLATION_ARGUMENT, "lda-too-small", "lda is 12, but A has 96 rows"},
        {"gemm m=2 n=9 k=3 transb=t ldb=3", VIOLATION_ARGUMENT, "ldb-too-small", "B has 9 rows"},
        {"gemm m=2 n=9 k=3 orderc=row ldc=2", VIOLATION_ARGUMENT, "ldc-too-small", "C has 9 columns"},
        {"gemm m=2 n=9 k=0 ldb=0", VIOLATION_ARGUMENT, "ldb-too-small", "at least 1"},
        {"gemm m=2 n=2 k=2 addend=f32 ldc=1", VIOLATION_ARGUMENT, "ldc-too-small", "ldd is 1, but D"},
        {"gemm m=2 n=1 k=2 vector=yes incc=0", VIOLATION_ARGUMENT, "increment-zero", "incy is 0"},
        {"gemm m=1 n=1 k=1 typea=f16", VIOLATION_TYPES, "gemm-types", "A is f16, B is f32"},
        {"gemm m=1 n=1 k=1 compute=f16", VIOLATION_TYPES, "gemm-types", "compute type is f16"},
        {"gemm m=16 n=16 k=16 type=f8e5m2", VIOLATION_TYPES, "gemm-types", "f8e5m2"},
        {"gemm m=4 n=4 k=6 type=i8 typec=i32", VIOLATION_ALIGNMENT, "ld-misaligned", "ldb is 6"},
        {"gemm m=16 n=16 k=24 type=f8e4m3 transa=t lda=32", VIOLATION_ALIGNMENT, "size-misaligned",
         "24 rows"},
        {"conv x=none w=1x1x1x1", VIOLATION_ARGUMENT, "descriptor-not-set", "of x"},
        {"conv x=1x1x1 w=1x1x1 y=none dir=backward-data", VIOLATION_ARGUMENT, "descriptor-not-set", "of dy"},
        {"conv x=1x1x1 w=1x1x1 spatial=0", VIOLATION_ARGUMENT, "descriptor-not-set",
         "convolution descriptor"},
        {"conv x=0x1x1 w=1x1x1", VIOLATION_ARGUMENT, "dimension-not-positive", "dimension 0 of x is 0"},
        {"conv x=1x1x2 w=1x1x1 xstrides=2x2x-1", VIOLATION_ARGUMENT, "tensor-stride-negative", "is -1"},
        {"conv x=1x1x4x4 w=1x1x1x1 pad=0x-1", VIOLATION_ARGUMENT, "padding-negative", "-1 along the width"},
        {"conv x=1x1x4x4 w=1x1x1x1 stride=0x1", VIOLATION_ARGUMENT, "stride-not-positive", "height"},
        {"conv x=1x1x4 w=1x1x1 dilation=0", VIOLATION_ARGUMENT, "dilation-not-positive", "is 0"},
        {"conv x=1x1x4 w=1x1x1 groups=0", VIOLATION_ARGUMENT, "groups-not-positive", "is 0"},
        {"conv x=1x1x4 w=1x1x1 mode=vendor:2", VIOLATION_ARGUMENT, "mode-unknown", "is 2"},
        {"conv x=1x1x4x4 w=1x1x1", VIOLATION_CONV_SHAPE, "rank-mismatch", "w has 3 dimensions"},
        {"conv x=1x3x4x4 w=8x4x1x1", VIOLATION_CONV_SHAPE, "input-channels",
         "3 channels, but the filter expects 4"},
        {"conv x=1x4x4x4 w=3x2x1x1 groups=2", VIOLATION_CONV_SHAPE, "filters-per-group", "3 filters"},
        {"conv x=1x1x4x4 w=1x1x3x3 dilation=1x2", VIOLATION_CONV_SHAPE, "filter-too-large",
         "spans 5 along the width"},
        {"conv x=2x1x4 w=1x1x3 y=1x1x2", VIOLATION_CONV_SHAPE, "batch-mismatch", "batch of 1"},
        {"conv x=1x1x4 w=2x1x3 y=1x1x2", VIOLATION_CONV_SHAPE, "output-channels", "2 filters"},
        {"conv x=1x1x4 w=1x1x3 y=1x1x4", VIOLATION_CONV_SHAPE, "output-size", "is 4, but it must be 2"},
        {"conv x=1x1x4 w=1x1x3 z=1x1x4", VIOLATION_CONV_SHAPE, "addend-shape", "of z is 4"},
        {"conv x=1x1x4 w=1x1x3 typew=f16", VIOLATION_TYPES, "conv-types", "x is f32 and w is f16"},
        {"copy bytes=1 kind=vendor:9", VIOLATION_ARGUMENT, "copy-kind-unknown", "is 9"},
        {"copy bytes=-4", VIOLATION_ARGUMENT, "copy-size-negative", "-4"},
        {"copy width=8 height=2 dstpitch=4", VIOLATION_ARGUMENT, "pitch-too-small", "destination pitch is 4"},
        {"copy width=8 height=2 depth=2 srcrows=1", VIOLATION_ARGUMENT, "slice-too-short", "source has 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct call call = parsed_call(cases[i].spec);
        struct violation violation;
        if (call_validate(&call, &violation))
            fail_msg("%s passed", cases[i].spec);
        if (violation.kind != cases[i].kind || strcmp(violation.rule, cases[i].rule) != 0 ||
            !strstr(violation.text, cases[i].words))
            fail_msg("%s: %s: %s", cases[i].spec, violation.rule, violation.text);
    }
}

static void what_some_api_allows_breaks_no_rule(void **state)
{
    (void)state;
    static const char *const specs[] = {
        "gemm m=96 n=12 k=12 batch=147456 batching=pointers",
        "gemm m=0 n=0 k=0 batch=0",
        "gemm m=2 n=2 k=2 batch=2 stridea=0",
        "gemm m=2 n=2 k=2 addend=f32 ldaddend=0",
        "gemm m=2 n=2 k=0 ldb=0 scale=f32",
        "gemm m=2 n=1 k=2 vector=yes incb=-3",
        "gemm m=2 n=2 k=2 type=f16 compute=f16",
        "gemm m=2 n=2 k=2 type=bf16 typec=f32",
        "gemm m=2 n=2 k=2 type=c32 compute=c32",
        "gemm m=4 n=4 k=4 type=i8 scale=f32",
        "gemm m=3 n=3 k=3 type=i8 typec=f32 compute=f32",
        "gemm m=16 n=3 k=16 transa=t type=f8e4m3 typeb=f8e5m2 addend=bf16",
        "gemm m=2 n=2 k=2 typeb=vendor:33",
        "gemm m=64 n=2 k=2 lda=1 unmodelled=tiled-layout",
        "gemm m=-1 n=2 k=2 unmodelled=unknown-descriptor",
        "conv x=4x1x161x800 w=32x1x41x11 pad=20x5 stride=2x3",
        "conv x=1x4x5 w=6x2x3 groups=2 padend=1",
        "conv x=1x1x5 w=1x1x3 type=f16 typey=f32 z=1x1x1",
        "conv x=1x1x5 w=1x1x3 type=f16 typew=f32 dir=backward-filter",
        "conv x=1x1x5 w=1x1x3 type=i8 typex=u8",
        "conv x=1x3x4x4 w=8x4x1x1 unmodelled=vectorised-layout",
        "conv x=none w=none unmodelled=unknown-descriptor",
        "copy bytes=0",
        "copy width=8 height=0 srcpitch=0",
        "launch",
    };
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        struct call call = parsed_call(specs[i]);
        struct violation violation;
        if (!call_validate(&call, &violation))
            fail_msg("%s: %s", specs[i], violation.text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(broken_rules_are_named),
        cmocka_unit_test(what_some_api_allows_breaks_no_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
