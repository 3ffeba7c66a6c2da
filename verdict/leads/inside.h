/* What the files of leads/ share. */
#ifndef VERDICT_LEADS_INSIDE_H
#define VERDICT_LEADS_INSIDE_H

#include "verdict/leads/leads.h"
#include "verdict/tables/statuses.h"

/* A cause keeps its first place, and the first of its surest reasons. */
void lead_add(struct leads *leads, enum cause cause, enum confidence confidence, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void lead_add_verdict(struct leads *leads, const struct verdict *verdict, enum confidence most);

/* False if the text gives no sizes. */
bool text_call_model(const struct text_call *call, struct call *model);
/* Of its inputs. TYPE_NONE unless the text states it. */
int64_t text_call_type(const struct text_call *call);
/* Null if it is not hooked, or not named. */
const struct function *text_call_function(const struct text_call *call);
bool text_call_makes_handle(const struct text_call *call);
bool text_call_may_be(const struct text_call *call, enum call_kind kind);
/* It reached a library above CUDA itself, whose statuses say little. */
bool text_call_is_a_librarys(const struct text_call *call);
/* It made a handle, or its status says that the library could not start. */
bool text_call_failed_to_start(const struct text_call *call);
bool text_call_was_refused(const struct text_call *call);
struct candidates text_call_candidates(const struct text_call *call);

/* What the rules conclude from the call, as from an incident with few facts. */
void lead_by_rules(struct leads *leads, const struct text_facts *text, const struct text_call *told);
void lead_by_defects(struct leads *leads, const struct text_facts *text, const struct text_call *call);
bool text_rules_out(const struct text_facts *text, const struct text_call *call, enum cause cause);

#endif
