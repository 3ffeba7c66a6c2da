/* Reads every call of a traced process, oldest first, in constant memory. */
#ifndef RECORD_LOG_TRACE_H
#define RECORD_LOG_TRACE_H

#include "record/log/log.h"

struct trace;

/* The log must be whole, and outlive the trace. Null if memory runs out. */
struct trace *trace_open(const struct log *log);

/* Good until the next call. Null at the end, and then `error` says so if a file was damaged. */
const struct logged_call *trace_next(struct trace *trace, struct text *error);

void trace_close(struct trace *trace);

#endif
