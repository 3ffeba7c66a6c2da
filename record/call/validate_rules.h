/* The rules for each kind of call. Each check returns true when its rules hold, so checks chain with &&. */
#ifndef RECORD_CALL_VALIDATE_RULES_H
#define RECORD_CALL_VALIDATE_RULES_H

#include "record/call/validate.h"

/* Fills in the violation and returns false. */
bool violate(struct violation *violation, enum violation_kind kind, const char *rule, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

bool validate_gemm(const struct call *call, struct violation *violation);
bool validate_conv(const struct call *call, struct violation *violation);

#endif
