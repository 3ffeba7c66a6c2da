/* Lets a cmocka test write a call as a SPEC. */
#ifndef TEST_REFERENCE_PARSED_CALL_H
#define TEST_REFERENCE_PARSED_CALL_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "record/call/spec.h"

static inline struct call parsed_call(const char *spec)
{
    struct call call;
    char message[256];
    struct text error = TEXT_OVER(message);
    if (!spec_parse(spec, &call, &error))
        fail_msg("%s: %s", spec, message);
    return call;
}

#endif
