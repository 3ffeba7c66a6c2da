/* Inside the reader: what format 1 stored in another way, since it had no typed entries. */
#ifndef RECORD_LOG_FORMAT1_H
#define RECORD_LOG_FORMAT1_H

#include "record/log/captured.h"
#include "record/log/facts.h"
#include "record/log/rings.h"

/* A shape that was not in the dictionary was a line of text beside the ring. Null if it has been overwritten.
 */
const char *format1_spilled_line(const struct ring *ring, uint32_t shape);

/* Captured calls and side operands were facts of an incident, as hexadecimal words. */
struct graph_call *format1_read_captured(const struct log *log, const struct facts *facts, size_t *count);
/* Makes entries of them, for the log's calls and for the captured ones. */
void format1_read_sides(struct log *log, const struct facts *facts, struct graph_call *captured,
                        size_t captured_count);

#endif
