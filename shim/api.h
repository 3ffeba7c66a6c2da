/* What the Python package calls, through ctypes. The two are released together, so this is no public
 * interface. */
#ifndef SHIM_API_H
#define SHIM_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

/* See attach_obstacle. */
const char *cutriage_api_obstacle(void);

/* Brings this process's log folder up to date, and returns its path. With `create`, a process that has made
 * no GPU call gets an empty log. Null if there is no folder. */
const char *cutriage_api_log_folder(bool create);

/* While they are held, this process prints no verdicts: a notebook or a test runner shows them instead. */
void cutriage_api_hold_verdicts(bool is_held);

/* The number of an incident that has been opened or repeated since it was last given. 0 if there is none, and
 * whenever no verdicts are held or wanted. */
uint32_t cutriage_api_next_news(void);

/* The incident has been dealt with. It is not printed at exit, and if the same call fails again, in another
 * cell or test, that gets an incident and facts of its own. */
void cutriage_api_settle(uint32_t number);

#pragma GCC visibility pop

#endif
