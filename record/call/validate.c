#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "record/call/validate_rules.h"
#include "record/text.h"

bool violate(struct violation *violation, enum violation_kind kind, const char *rule, const char *format, ...)
{
    violation->kind = kind;
    violation->rule = rule;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(violation->text, sizeof violation->text, format, arguments);
    va_end(arguments);
    return false;
}

static bool check_copy_size(const char *name, int64_t size, struct violation *violation)
{
    return size >= 0 || violate(violation, VIOLATION_ARGUMENT, "copy-size-negative",
                                "the copy's %s is %" PRIu64
                                ", more than any memory holds; as a signed number it is %" PRId64,
                                name, (uint64_t)size, size);
}

static bool check_copy_side(const struct copy *copy, const char *side, int64_t pitch, int64_t rows,
                            struct violation *violation)
{
    bool has_pitch = pitch || !copy_is_linear(copy);
    if (has_pitch && (uint64_t)pitch < (uint64_t)copy->width)
        return violate(violation, VIOLATION_ARGUMENT, "pitch-too-small",
                       "the %s pitch is %" PRId64 " bytes, but each row is %" PRId64
                       " bytes wide; the pitch must be at least the width",
                       side, pitch, copy->width);
    if (copy->depth > 1 && (uint64_t)rows < (uint64_t)copy->height)
        return violate(violation, VIOLATION_ARGUMENT, "slice-too-short",
                       "a slice of the %s has %" PRId64 " rows, but the copy is %" PRId64
                       " rows high; a slice must hold at least that many",
                       side, rows, copy->height);
    return true;
}

static bool validate_copy(const struct call *call, struct violation *violation)
{
    const struct copy *copy = &call->copy;
    if (IS_FOREIGN(copy->kind))
        return violate(violation, VIOLATION_ARGUMENT, "copy-kind-unknown",
                       "the copy's kind is %d, but a cudaMemcpyKind is a number from 0 to 4",
                       FOREIGN_VALUE(copy->kind));
    if (call->unmodelled[0] || !copy_bytes(copy))
        return true;
    return check_copy_size(copy_is_linear(copy) ? "size" : "width", copy->width, violation) &&
           check_copy_size("height", copy->height, violation) &&
           check_copy_size("depth", copy->depth, violation) &&
           check_copy_side(copy, "source", copy->source_pitch, copy->source_rows, violation) &&
           check_copy_side(copy, "destination", copy->destination_pitch, copy->destination_rows, violation);
}

bool call_validate(const struct call *call, struct violation *violation)
{
    if (text_starts_with(call->unmodelled, "unknown"))
        return true;
    if (call->kind == CALL_GEMM)
        return validate_gemm(call, violation);
    if (call->kind == CALL_CONV)
        return validate_conv(call, violation);
    return call->kind != CALL_COPY || validate_copy(call, violation);
}
