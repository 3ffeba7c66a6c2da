#include "probes/reference/run.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

double reference_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

bool reference_is_late(const struct reference_run *run)
{
    if (run->request->operations)
        return run->estimated >= run->deadline;
    return reference_clock() - run->start >= run->deadline;
}

bool reference_conclude(struct reference_run *run, enum reference_outcome outcome, int operand,
                        const char *format, ...)
{
    run->result->outcome = outcome;
    run->result->operand = operand;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(run->result->detail, sizeof run->result->detail, format, arguments);
    va_end(arguments);
    return false;
}

bool reference_has_failed(const struct reference_run *run)
{
    return run->result->outcome != REFERENCE_OK && run->result->outcome != REFERENCE_NON_FINITE;
}

bool reference_read(const struct reference_run *run, enum memory_space space, uint64_t address, void *buffer,
                    size_t size)
{
    const struct memory_reader *reader = run->request->reader;
    return address <= UINT64_MAX - size && reader->read(reader->context, space, address, buffer, size);
}

bool reference_unreadable(struct reference_run *run, enum operand operand, uint64_t address, size_t size)
{
    return reference_conclude(run, REFERENCE_UNREADABLE, operand,
                              "%s could not be read (%zu bytes at 0x%" PRIx64 ")",
                              call_operand_name(run->call, operand), size, address);
}
