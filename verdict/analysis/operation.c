#include "verdict/analysis/operation.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "record/text.h"

#define ANONYMOUS_NAMESPACE "12_GLOBAL__N_1"

/* In a mangled name each part follows its length. A pattern gives a function's namespaces, and the next part
 * then holds the operation. An earlier pattern wins over a later one. */
static const struct pattern {
    const char *namespaces;
    const char *prefix; /* of that part, which is dropped */
    const char *later;  /* somewhere after that part */
    bool has_overload;  /* as in add_Tensor */
} patterns[] = {
    {"_ZN5torch8autograd9generated", "", "5applyE", false},
    {"_ZN5torch8autograd", "THPVariable_", "", false},
    {"_ZN2at4_ops", "", "4callE", true},
    {"_ZN6paddle12experimental", "", "", false},
    {"_ZN10tensorflow", "", "7ComputeEPNS_15OpKernelContextE", false},
};

static const char *skip(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? text + strlen(prefix) : text;
}

static void drop_overload(char *name)
{
    for (char *at = name; *at; at++)
        if (at > name && at[0] == '_' && isupper((unsigned char)at[1]))
            *at = '\0';
}

static bool match(const struct pattern *pattern, const char *function, struct operation *operation)
{
    if (!text_starts_with(function, pattern->namespaces))
        return false;
    const char *digits = skip(function + strlen(pattern->namespaces), ANONYMOUS_NAMESPACE);
    /* An L marks a static function. */
    digits = skip(digits, "L");
    char *part;
    size_t length = strtoul(digits, &part, 10), prefix_length = strlen(pattern->prefix);
    if (length <= prefix_length || length > strlen(part) || !text_starts_with(part, pattern->prefix) ||
        !strstr(part + length, pattern->later))
        return false;
    struct text name = TEXT_OVER(operation->name);
    text_add_bytes(&name, part + prefix_length, length - prefix_length);
    if (pattern->has_overload)
        drop_overload(operation->name);
    return true;
}

/* Frames further out belong to whatever called this Python code, such as a hook's operation. */
static bool is_interpreter(const char *module)
{
    const char *slash = strrchr(module, '/'), *name = slash ? slash + 1 : module;
    return text_starts_with(skip(name, "lib"), "python");
}

/* Of frames that fit one pattern, the outermost is what the user asked for, and the others are its parts. */
struct operation operation_of(const struct facts *facts)
{
    struct operation operation = {""};
    size_t best = COUNT_OF(patterns) - 1;
    const char *module;
    for (int i = 0; (module = fact_text_at(facts, FACT_FRAME_MODULE, i)) && !is_interpreter(module); i++) {
        const char *function = fact_text_at(facts, FACT_FRAME_FUNCTION, i);
        for (size_t rank = 0; function && rank <= best; rank++)
            if (match(&patterns[rank], function, &operation))
                best = rank;
    }
    return operation;
}
