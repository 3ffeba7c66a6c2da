#include "cli/render/short_name.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "cli/render/demangle.h"

#define KEPT_WHOLE 40
#define LONGEST_WORD 64
#define DEMANGLED_SIZE 4096

/* Types, and the wrappers that frameworks put around every operation. */
static const char *const uninformative[] = {
    "void",
    "bool",
    "char",
    "short",
    "int",
    "long",
    "signed",
    "unsigned",
    "float",
    "double",
    "const",
    "true",
    "false",
    "operator",
    "lambda",
    "array",
    "tuple",
    "complex",
    "*[Hh]alf",
    "*[Ff]loat16",
    "Float8_*",
    "*_t",
    /* PyTorch */
    "gpu_*kernel*",
    "*UnaryFunctor",
    "BinaryFunctor",
    "*Op*ScalarFunctor",
    "*OpScalar*Functor",
    "*OpList*Functor",
    "UnaryOpFunctor",
    "ReduceOp",
    "*Metadata",
    "*OffsetCalculator",
    "*With*Cast",
    "OpaqueType",
    "*_traits",
    "wrap_kernel_*",
    "WrapFunction*",
    /* Eigen, in TensorFlow */
    "Tensor",
    "TensorEvaluator",
    "TensorAssignOp",
    "TensorMap",
    "TensorCwise*",
    "MakePointer",
    "GpuDevice",
};

struct word {
    const char *start;
    size_t length;
};

static bool is_in_word(char character)
{
    return isalnum((unsigned char)character) || character == '_' || (unsigned char)character >= 0x80;
}

static bool is_informative(struct word word)
{
    char name[LONGEST_WORD + 1];
    snprintf(name, sizeof name, "%.*s", (int)word.length, word.start);
    bool is_namespace = text_starts_with(word.start + word.length, "::");
    if (is_namespace || isdigit((unsigned char)name[0]))
        return false;
    for (size_t i = 0; i < COUNT_OF(uninformative); i++)
        if (fnmatch(uninformative[i], name, 0) == 0)
            return false;
    return true;
}

struct parts {
    struct word name;     /* the last word outside all brackets */
    struct word argument; /* the first informative one among that name's template arguments */
};

static void take_word(struct parts *parts, struct word word, int template_depth)
{
    bool is_qualifier = text_starts_with(word.start, "operator") || text_starts_with(word.start, "const");
    if (template_depth == 0 && (!is_qualifier || is_informative(word)))
        *parts = (struct parts){.name = word};
    else if (template_depth > 0 && !parts->argument.length && is_informative(word))
        parts->argument = word;
}

/* Parameters, casts, lambdas and "(anonymous namespace)" are passed over. */
static struct parts find_parts(const char *name)
{
    struct parts parts = {0};
    int template_depth = 0, skipped_depth = 0;
    for (const char *at = name; *at;) {
        struct word word = {at, 0};
        while (is_in_word(at[word.length]))
            word.length++;
        if (word.length && !skipped_depth)
            take_word(&parts, word, template_depth);
        else if (strchr("({[", *at))
            skipped_depth++;
        else if (strchr(")}]", *at))
            skipped_depth--;
        else if (!skipped_depth)
            template_depth += (*at == '<') - (*at == '>');
        at += word.length ? word.length : 1;
    }
    return parts;
}

static void add_word(struct text *text, struct word word)
{
    if (word.length <= LONGEST_WORD) {
        text_add_bytes(text, word.start, word.length);
        return;
    }
    text_add_bytes(text, word.start, LONGEST_WORD);
    text_add(text, "...");
}

void short_name_add(struct text *text, const char *mangled)
{
    char buffer[DEMANGLED_SIZE + sizeof "..."];
    struct text whole = TEXT_OVER(buffer);
    demangle(&whole, mangled, NAME_SHORT, DEMANGLED_SIZE);
    struct parts parts = find_parts(buffer);
    if (whole.length <= KEPT_WHOLE || !text_starts_with(mangled, "_Z") || !parts.name.length) {
        add_word(text, (struct word){buffer, whole.length});
        return;
    }
    add_word(text, parts.name);
    if (!parts.argument.length)
        return;
    text_add_char(text, '<');
    add_word(text, parts.argument);
    text_add_char(text, '>');
}
