/* A plan as a sequence of vendor calls. One performer makes the calls and another prints them as C, so the
 * printed program cannot drift from what a replay does. */
#ifndef PROBES_REPLAY_SCRIPT_H
#define PROBES_REPLAY_SCRIPT_H

#include <stdio.h>

#include "probes/replay/plan.h"
#include "record/text.h"
#include "record/vendor/abi/cublas.h"
#include "record/vendor/abi/cuda.h"
#include "record/vendor/abi/cudnn.h"

#define ARGUMENTS_MAX 24

/* A value, and how C spells it. A variable's value is read when the call is made. */
struct argument {
    uint64_t value;
    const uint64_t *variable;
    char text[96];
};

#define NAMED(constant)                       \
    {                                         \
        (uint64_t)(constant), NULL, #constant \
    }
#define CONSTANT(constant) ((struct argument)NAMED(constant))
#define NO_POINTER ((struct argument){0, NULL, "NULL"})

struct script {
    const struct plan *plan;
    int major; /* of the entry point's library */
    int device;
    struct argument operands[OPERAND_COUNT];
    struct argument algo; /* that a convolution ends up with */

    void (*call)(struct script *script, const char *function, const struct argument *arguments, size_t count);
    /* Zeroed device memory. */
    struct argument (*allocate)(struct script *script, const char *name, struct argument bytes,
                                int64_t misalignment);
    FILE *source; /* for declarations; null when the calls are made */

    uint64_t storage[1024];
    size_t stored;
    int array_count;
};

/* The performer has set the operands. After a call has failed, it ignores the rest. */
void script_perform(struct script *script);

/* For the files that write each library's part. */
#define CALL(script, function, ...)                                    \
    (script)->call(script, function, (struct argument[]){__VA_ARGS__}, \
                   sizeof((struct argument[]){__VA_ARGS__}) / sizeof(struct argument))

void script_gemm(struct script *script);
void script_lt(struct script *script);
void script_conv(struct script *script);
void script_backend(struct script *script);
void script_copy(struct script *script);

struct role {
    const char *name;
    struct argument argument;
};

/* Calls the plan's entry point with the roles that its signature lists. */
void script_call_entry(struct script *script, const struct role *roles, size_t count);

struct argument spelled(uint64_t value, const char *format, ...) __attribute__((format(printf, 2, 3)));
struct argument number(int64_t value);
/* The table's entry for one of the model's enums; a foreign value is cast to `type`. */
struct argument translated(const struct argument *table, size_t count, int64_t value, const char *type);
#define TRANSLATED(table, value, type) translated(table, COUNT_OF(table), value, type)

void script_line(struct script *script, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Prints the next item of a list, on a new line if this one is full. The first has no separator. */
void script_list_item(FILE *out, int *column, const char *separator, const char *item, int indent);
void *script_store(struct script *script, size_t size);
/* Has room for any of the vendor's structs that a script declares. */
struct argument script_variable(struct script *script, const char *type, const char *name);
/* An array of integers or pointers, each `size` bytes long, with the values that they have now. */
struct argument script_array(struct script *script, const char *type, size_t size,
                             const struct argument *values, int count);
uint64_t value_of(struct argument argument);
struct argument address_of(struct argument variable);
struct argument script_workspace(struct script *script, struct argument bytes);

struct argument cuda_type(int64_t type);
struct argument cudnn_type(int64_t type);
/* The bias as cuDNN takes it: a tensor like y, with one value for each channel. */
struct tensor conv_bias_tensor(const struct call *call);
struct argument cublas_operation(int64_t transpose);
/* With `with_math`, or where no handle can express it, the call's math mode is a part of it. */
struct argument cublas_compute(struct script *script, bool with_math);

#endif
