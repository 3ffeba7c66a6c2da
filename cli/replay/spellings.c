#include "cli/replay/spellings.h"

#include <ctype.h>
#include <string.h>

#include "record/text.h"

/* The others are in lower case, without underscores or hyphens, and each between spaces. */
static const struct {
    const char *name, *others;
} spellings[] = {
    /* Kinds. */
    {"gemm", " matmul mm bmm "},
    {"conv", " convolution conv1d conv2d conv3d "},
    {"copy", " memcpy "},
    /* Keys. */
    {"type", " dtype datatype "},
    {"batch", " batchsize batchcount "},
    {"compute", " computetype "},
    {"algo", " algorithm "},
    {"x", " input "},
    {"w", " filter weight weights "},
    {"y", " output "},
    {"pad", " padding "},
    {"stride", " strides "},
    {"dilation", " dilations "},
    {"groups", " group "},
    {"dir", " direction "},
    {"layout", " format memoryformat dataformat "},
    {"bytes", " size "},
    {"kind", " direction dir "},
    /* Types. NumPy and PyTorch count both halves of a complex number, and cuBLAS one. */
    {"f16", " fp16 float16 half r16f "},
    {"bf16", " bfloat16 r16bf "},
    {"f32", " fp32 float32 float single r32f "},
    {"f64", " fp64 float64 double r64f "},
    {"i8", " int8 s8 r8i "},
    {"u8", " uint8 r8u "},
    {"i32", " int32 s32 r32i "},
    {"c32", " complex64 cfloat c32f "},
    {"c64", " complex128 cdouble c64f "},
    {"f8e4m3", " e4m3 fp8e4m3 f8e4m3fn float8e4m3fn float8e4m3 r8fe4m3 "},
    {"f8e5m2", " e5m2 fp8e5m2 float8e5m2 r8fe5m2 "},
    /* Other values. */
    {"n", " 0 false no "},
    {"t", " 1 true yes "},
    {"no", " 0 false off "},
    {"yes", " 1 true on "},
    {"nchw", " ncdhw channelsfirst contiguous contiguousformat "},
    {"nhwc", " ndhwc channelslast channelslast3d "},
    {"forward", " fwd fprop "},
    {"backward-data", " bwddata dgrad "},
    {"backward-filter", " bwdfilter wgrad backwardweight "},
    {"h2h", " htoh hosttohost "},
    {"h2d", " htod hosttodevice "},
    {"d2h", " dtoh devicetohost "},
    {"d2d", " dtod devicetodevice "},
};

/* What frameworks and NVIDIA's headers put before a name. */
static const char *const prefixes[] = {"",    "torch.",  "np.",        "numpy.",    "tf.",      "jnp.",
                                       "cp.", "paddle.", "cudamemcpy", "cudnndata", "cublasop", "cuda"};

struct folded {
    char text[64];
};

static struct folded fold(const char *word)
{
    struct folded folded;
    struct text text = TEXT_OVER(folded.text);
    for (; *word; word++)
        if (*word != '_' && *word != '-')
            text_add_char(&text, (char)tolower((unsigned char)*word));
    return folded;
}

static bool means(const char *folded, const char *name)
{
    if (strcmp(folded, fold(name).text) == 0)
        return true;
    char buffer[sizeof(struct folded) + 2];
    struct text wanted = TEXT_OVER(buffer);
    text_printf(&wanted, " %s ", folded);
    for (size_t i = 0; i < COUNT_OF(spellings) && !strchr(folded, ' '); i++)
        if (strcmp(spellings[i].name, name) == 0 && strstr(spellings[i].others, buffer))
            return true;
    return false;
}

const struct spec_kind *spelled_kind(const char *word)
{
    for (const struct spec_kind *kind = spec_kinds; kind < spec_kinds + SPEC_KIND_COUNT; kind++)
        if (means(fold(word).text, kind->name))
            return kind;
    return NULL;
}

const struct spec_key *spelled_key(const struct spec_kind *kind, const char *word)
{
    for (const struct spec_key *key = kind->keys; key < kind->keys + kind->key_count; key++)
        if (means(fold(word).text, key->name))
            return key;
    return NULL;
}

const char *spelled_value(const struct spec_key *key, const char *word)
{
    struct folded folded = fold(word);
    if (word[0] == '-')
        return word;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!text_starts_with(folded.text, prefixes[i]))
            continue;
        for (int value = 0; value < key->names->count; value++)
            if (means(folded.text + strlen(prefixes[i]), key->names->names[value]))
                return key->names->names[value];
    }
    return word;
}
