/* The keys of a SPEC. The formatter and the parser walk the same table in the same order, and a default
 * depends only on earlier keys, so whatever one leaves out the other puts back. */
#ifndef RECORD_CALL_SPEC_KEYS_H
#define RECORD_CALL_SPEC_KEYS_H

#include <stddef.h>

#include "record/call/call.h"

#define SPEC_MAX_KEYS 48
#define SPEC_FOREIGN_PREFIX "vendor:"
#define SPEC_NO_TENSOR "none"

/* Keys that are no field of the call, and only set the defaults of others. */
struct spec_shorthands {
    int64_t type;
    int64_t channels_last;
};

enum spec_syntax {
    SYNTAX_NUMBER,
    SYNTAX_NAME,
    SYNTAX_STRING,
    SYNTAX_DIMS,    /* sets the tensor's rank too */
    SYNTAX_STRIDES, /* one number for each dimension of the tensor */
    SYNTAX_SPATIAL, /* one number for each spatial axis, or one for all */
};

struct spec_names {
    const char *const *names;
    int count;
    bool allows_foreign;
};

/* A number or a name is a list of one. */
struct spec_value {
    int count;
    int64_t numbers[TENSOR_MAX_RANK];
};

struct spec_context {
    const struct call *call;
    struct spec_shorthands shorthands;
};

struct spec_key {
    const char *name;
    const struct spec_names *names;
    /* The default is one of these two, else `constant`. */
    int64_t (*default_number)(const struct spec_context *context, enum operand operand);
    void (*default_list)(const struct spec_context *context, enum operand operand, struct spec_value *value);
    /* NULL: it is written when it differs from its default. */
    bool (*is_written)(const struct call *call);
    int64_t constant;
    size_t offset; /* in the call, or in the shorthands */
    size_t string_size;
    enum spec_syntax syntax;
    enum operand operand;
    bool shorthand;
    bool required; /* unless another key gives the same field */
};

struct spec_kind {
    const char *name;
    const struct spec_key *keys;
    size_t key_count;
};

#define SPEC_KIND_COUNT (CALL_LAUNCH + 1)
extern const struct spec_kind spec_kinds[SPEC_KIND_COUNT];

/* How many numbers the key holds in this call. */
int spec_key_length(const struct spec_key *key, const struct call *call);
void spec_key_default(const struct spec_key *key, const struct spec_context *context,
                      struct spec_value *value);

#endif
