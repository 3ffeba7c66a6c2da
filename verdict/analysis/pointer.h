/* One pointer of a call, and the checks on it that need only the log. Each check returns whether it found
 * something wrong, and only then writes the finding. */
#ifndef VERDICT_ANALYSIS_POINTER_H
#define VERDICT_ANALYSIS_POINTER_H

#include "verdict/analysis/operands.h"

struct pointer {
    const struct logged_call *call;
    const struct call *model;
    enum operand operand;
    const char *name;
    uint64_t address;
    int64_t extent; /* as from call_extent */
    uint64_t seq;   /* when it was used */
};

struct pointer pointer_of(const struct logged_call *call, const struct call *model, enum operand operand,
                          uint64_t address);
bool pointer_must_be_on_device(const struct pointer *pointer);
/* A null scale or addend is no mistake: it asks for none. */
bool pointer_is_left_out(const struct pointer *pointer);
/* Where the memory that begins with its block ends, as far as the call needs it. */
uint64_t pointer_reach(const struct log *log, const struct pointer *pointer,
                       const struct ledger_entry *block);

/* Always true, so that a check can return it. */
bool finding_set(struct finding *finding, enum cause cause, enum confidence confidence, const char *id,
                 const char *format, ...) __attribute__((format(printf, 5, 6)));

bool check_null(const struct pointer *pointer, struct finding *finding);
bool check_alignment(const struct pointer *pointer, struct finding *finding);
bool check_freed(const struct log *log, const struct pointer *pointer, enum confidence confidence,
                 struct finding *finding);
bool check_just_past_block(const struct log *log, const struct pointer *pointer, struct finding *finding);
/* Whether the call needs more than there is up to `end`. */
bool check_overrun(const struct log *log, const struct pointer *pointer, uint64_t end,
                   enum confidence confidence, struct finding *finding);
/* All that the ledger can tell, for a pointer that the driver was not asked about. */
bool check_by_ledger(const struct incident *incident, const struct pointer *pointer, struct finding *finding);

#endif
