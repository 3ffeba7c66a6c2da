/* Times, sizes and switches as people type them. Each function leaves its result alone if it fails. Case does
 * not matter, nor do blanks and quotes around the text, which files of variables often leave in. */
#ifndef RECORD_QUANTITY_H
#define RECORD_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

/* "10", "0.5", "30s", "500ms", "5 min" or "2h", up to a million seconds. */
bool seconds_parse(const char *text, int64_t *nanoseconds);

/* "500M", "1.5 GiB" or a number of bytes. The units are powers of 1024. */
bool size_parse(const char *text, int64_t *bytes);

/* "1", "true", "yes" or "on", and their opposites. Any number but 0 is on. */
bool switch_parse(const char *text, bool *is_on);

/* A whole number, of which "on" is 1 and "off" 0. It stops at INT32_MAX. */
bool count_parse(const char *text, uint32_t *count);

#endif
