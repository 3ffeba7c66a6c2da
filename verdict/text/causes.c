#include "verdict/text/causes.h"

#define CLASS_NAME_DRIVER "driver"
#define CLASS_NAME_MEMORY "memory"
#define CLASS_NAME_UNSUPPORTED_CONFIG "unsupported-config"
#define CLASS_NAME_APPLICATION "application"
#define CLASS_NAME_INCONCLUSIVE "inconclusive"

/* Most advice names no framework. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const struct {
    const char *name, *class;
    struct cause_text text;
} causes[CAUSE_COUNT] = {
#define CAUSE(constant, name, class, ...) {name, CLASS_NAME_##class, {__VA_ARGS__}},
#include "verdict/text/causes.def"
#undef CAUSE
};

const char *cause_name(enum cause cause)
{
    return causes[cause].name;
}

const char *cause_class(enum cause cause)
{
    return causes[cause].class;
}

const struct cause_text *cause_text(enum cause cause)
{
    return &causes[cause].text;
}
