/* Inside the judge. A rule looks at the case, and either gives a verdict with its evidence or leaves the
 * verdict untouched. rules.def has their order. */
#ifndef VERDICT_RULES_RULES_H
#define VERDICT_RULES_RULES_H

#include <inttypes.h>

#include "verdict/verdict.h"

#define MIB (INT64_C(1) << 20)
#define GIB (INT64_C(1) << 30)

/* An incident, with what most rules want already worked out. */
struct triage {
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

#define BECAUSE(triage, id, ...) note_add(&(triage)->verdict->evidence, id, __VA_ARGS__)

/* Always true, so that a rule can return it. */
bool conclude(const struct triage *triage, enum cause cause, enum blame role, enum confidence confidence);

/* The driver's code, if the call itself or a driver call inside it gave one that `matches`; else CODE_NONE.
 * `where` gets the function that gave it. */
int find_code(const struct triage *triage, bool (*matches)(struct status status), const char **where);
bool has_code(const struct triage *triage, int code);

bool is_math_library(enum library_kind library);
bool is_computation(const struct call *model);
/* One that uses no feature that the model lacks, so that every argument can be checked. */
bool is_fully_modelled_computation(const struct call *model);
/* A batched product whose matrices are named by arrays of pointers, which lie on the GPU. */
bool is_pointer_batch(const struct call *model);
bool context_is_healthy(const struct triage *triage);
/* NaN or Inf, as in an attention mask, does not count against a call: no status depends on the numbers. */
bool cpu_computed_call(const struct triage *triage);

/* A status that objects to what the call was given, as against one that says that it went wrong. */
bool is_refusal(const struct triage *triage);
bool is_lt_call(const struct triage *triage);
bool is_backend_call(const struct triage *triage);
/* 0 if it is not known. */
int64_t gpu_capability(const struct triage *triage);
/* Of the library that a call went to. */
struct version library_version(const struct triage *triage, const struct shape *shape);
bool library_has_computed(const struct triage *triage);
/* The operand with more elements than an int can count, or OPERAND_COUNT. */
enum operand oversized_operand(const struct call *model, int64_t *elements);

static inline enum confidence at_most(enum confidence limit, enum confidence confidence)
{
    return confidence < limit ? confidence : limit;
}

#define RULE(name) bool rule_##name(const struct triage *triage);
#include "verdict/rules/rules.def"
#undef RULE

/* Says why a failed allocation did not fit. Always true. */
bool blame_allocation(const struct triage *triage, const struct logged_call *allocation, int64_t wanted);
/* Concludes from an operand, or from the failed allocation that explains it. */
struct finding;
bool blame_operand(const struct triage *triage, const struct finding *finding, enum blame role);
/* Lowers the confidence in a reason for a refusal if the GPU is not known, and may lack the call's type. */
enum confidence unless_gpu_lacks_type(const struct triage *triage, enum confidence confidence);
/* If one is off the 16 bytes that fast kernels load at once. */
bool blame_unaligned_operand(const struct triage *triage);

/* The first known defect of this call's library that it triggers, with one of these symptoms. */
struct defect;
const struct defect *find_defect(const struct triage *triage, const struct shape *shape, unsigned symptoms);
/* The same among those whose trigger is not known. That decides only for a symptom that is rare. */
const struct defect *find_defect_by_symptom(const struct triage *triage, unsigned symptoms);
bool blame_defect(const struct triage *triage, const struct shape *shape, const struct defect *defect,
                  enum blame role, enum confidence confidence);
unsigned symptom_of(const struct triage *triage);

/* Concludes from a pairing that is too old or too new. Always true. */
struct support;
bool blame_support(struct verdict *verdict, const struct support *support, enum confidence confidence);
/* Adds the evidence, if the driver is below the toolkit's minimum. */
bool cite_old_driver(const struct triage *triage);

/* The status that a core dump's exception stands for; CODE_NONE if there is no dump. */
int code_of_dump(const struct triage *triage);
/* Whether the process was stopped in or just after the one launch that can have faulted. The rest need the
 * suspects. */
bool dump_names_this_call(const struct triage *triage);
void cite_dump(const struct triage *triage);
/* Both are about the page in an Xid 31, and are false if it tells nothing. */
bool cite_fault_page(const struct triage *triage);
bool blame_fault_page(const struct triage *triage, enum blame role);

/* Evidence that decides nothing. */
void add_defect_leads(const struct triage *triage, unsigned symptoms);
void add_installation_leads(const struct triage *triage);
void add_hardware_leads(const struct triage *triage);
void add_ignored_errors(const struct triage *triage);
void add_tensors(const struct triage *triage);

/* What the rules alone make of an incident, with no regard to a replay: for a rule that builds on that. */
void diagnose(const struct incident *incident, struct verdict *verdict);
/* Takes over its headline, evidence, suspects and advice, for a rule that concludes the same cause. */
void adopt_reasons(const struct triage *triage, const struct verdict *other);
/* Stands in for the rules where there are facts from a replay. False if there are none. */
bool conclude_from_replay(const struct triage *triage);

/* NCCL allocates on threads of its own, so only its words link a refusal to the call. */
bool nccl_says_out_of_memory(const struct triage *triage);

/* What the facts speak against, whatever the verdict. */
void add_ruled_out(const struct triage *triage);
/* For an unknown cause: which facts are missing. */
void add_gaps(const struct triage *triage);
void add_advice(const struct triage *triage);
/* What marks or waits showed, and the command to run next. It comes last. */
void add_pinpointing(const struct triage *triage);
/* Whether that gives a whole command in place of this general advice. */
bool pinpointing_replaces(enum cause cause, const char *advice_id);

#endif
