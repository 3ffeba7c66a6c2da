/* One run of the reference: its request, its clock and its outcome so far. */
#ifndef PROBES_REFERENCE_RUN_H
#define PROBES_REFERENCE_RUN_H

#include "probes/reference/reference.h"

#define NO_OPERAND (-1)

/* Rough speeds of a slow core. They size the tiles, and measure the work against a budget of operations. */
#define SECONDS_PER_MULTIPLY_ADD 1e-10
#define SECONDS_PER_LOAD 2e-9
#define SECONDS_PER_RESULT 2e-8
#define SECONDS_PER_STEP 1e-6

struct reference_run {
    const struct reference_request *request;
    const struct call *call;
    struct reference_result *result;
    double start;
    double deadline;  /* in seconds after the start; each phase sets its own */
    double estimated; /* the time that the work so far would take a slow core; the clock of a budget of
                         operations */
};

double reference_clock(void);
bool reference_is_late(const struct reference_run *run);

/* Sets the outcome and returns false, since most outcomes end the run. */
bool reference_conclude(struct reference_run *run, enum reference_outcome outcome, int operand,
                        const char *format, ...) __attribute__((format(printf, 4, 5)));
bool reference_has_failed(const struct reference_run *run);

bool reference_read(const struct reference_run *run, enum memory_space space, uint64_t address, void *buffer,
                    size_t size);
/* Concludes that the operand is unreadable, and returns false. */
bool reference_unreadable(struct reference_run *run, enum operand operand, uint64_t address, size_t size);

#endif
