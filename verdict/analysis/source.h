/* Which frame of a Python stack is the user's own line. The frames last as long as their log. */
#ifndef VERDICT_ANALYSIS_SOURCE_H
#define VERDICT_ANALYSIS_SOURCE_H

#include "record/log/incident.h"
#include "record/log/python_stacks.h"

/* The innermost frame outside the framework and the standard library; null if there is none. Another
 * installed package counts only for its models' code, or where nothing else is the user's. */
const struct python_frame *source_of_stack(struct python_stack stack);

/* The same for a stored id. Work on the autograd thread that has no such frame gets the backward() line. */
const struct python_frame *source_of_id(const struct log *log, uint32_t id);
const struct python_frame *source_of_call(const struct log *log, const struct logged_call *call);

/* Whether that line is the backward() that started the work, and not a line that made the call. */
bool source_is_backward(const struct log *log, uint32_t id);

/* Compares the file and the line. Null equals only null. */
bool source_equal(const struct python_frame *a, const struct python_frame *b);

#endif
