/* Inside the judge. A rule looks at the case, and either gives a verdict with its evidence or leaves the
 * verdict untouched. rules.def has their order. */
#ifndef VERDICT_RULES_RULES_H
#define VERDICT_RULES_RULES_H

#include <inttypes.h>

#include "verdict/verdict.h"

#define MIB (INT64_C(1) << 20)
#define GIB (INT64_C(1) << 30)

/* An incident, with what most rules want already worked out. */
struct trial {
    const struct incident *incident;
    const struct facts *facts;
    const struct log *log;
    const struct logged_call *call;
    const struct call *model;
    struct status status;
    enum function_class class;
    enum library_kind library;
    struct verdict *verdict;
};

#define BECAUSE(trial, id, ...) note_add(&(trial)->verdict->evidence, id, __VA_ARGS__)

/* Always true, so that a rule can return it. */
bool conclude(const struct trial *trial, enum cause cause, enum blame role, enum confidence confidence);

/* The driver's code, if the call itself or a driver call inside it gave one that `matches`; else CODE_NONE.
 * `where` gets the function that gave it. */
int find_code(const struct trial *trial, bool (*matches)(struct status status), const char **where);
bool has_code(const struct trial *trial, int code);

bool is_math_library(enum library_kind library);
bool is_computation(const struct call *model);
bool context_is_healthy(const struct trial *trial);
bool reference_is_ok(const struct trial *trial);

/* A status that objects to what the call was given, as against one that says that it went wrong. */
bool is_refusal(const struct trial *trial);
bool is_lt_call(const struct trial *trial);
bool is_backend_call(const struct trial *trial);
/* 0 if it is not known. */
int64_t gpu_capability(const struct trial *trial);
/* Of the library that a call went to. */
struct version library_version(const struct trial *trial, const struct shape *shape);
bool library_has_computed(const struct trial *trial);
/* The operand with more elements than an int can count, or OPERAND_COUNT. */
enum operand oversized_operand(const struct call *model, int64_t *elements);

static inline enum confidence at_most(enum confidence limit, enum confidence confidence)
{
    return confidence < limit ? confidence : limit;
}

#define RULE(name) bool rule_##name(const struct trial *trial);
#include "verdict/rules/rules.def"
#undef RULE

/* Concludes from an operand, or from the failed allocation that explains it. */
struct finding;
bool blame_operand(const struct trial *trial, const struct finding *finding, enum blame role);
/* If one is off the 16 bytes that fast kernels load at once. */
bool blame_unaligned_operand(const struct trial *trial);

/* The first known defect of this call's library that it triggers, with one of these symptoms. */
struct defect;
const struct defect *find_defect(const struct trial *trial, const struct shape *shape, unsigned symptoms);
bool blame_defect(const struct trial *trial, const struct shape *shape, const struct defect *defect,
                  enum blame role, enum confidence confidence);
unsigned symptom_of(const struct trial *trial);

/* Evidence that decides nothing. */
void add_defect_leads(const struct trial *trial, unsigned symptoms);
void add_installation_leads(const struct trial *trial);
void add_hardware_leads(const struct trial *trial);
void add_ignored_errors(const struct trial *trial);

/* Firms up or softens what the rules gave, by what a replay found. */
void weigh_replay(const struct trial *trial);
/* What the facts speak against, whatever the verdict. */
void add_ruled_out(const struct trial *trial);
/* For an unknown cause: which facts are missing. */
void add_gaps(const struct trial *trial);
void add_advice(const struct trial *trial);
/* What marks or waits showed, and the command to run next. It comes last. */
void add_pinpointing(const struct trial *trial);

#endif
