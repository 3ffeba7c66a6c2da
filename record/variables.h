/* The CUTRIAGE_ variables that users set. `run` refuses a time, size or count that it cannot read. The shim
 * must not stop a job, so it only warns. */
#ifndef RECORD_VARIABLES_H
#define RECORD_VARIABLES_H

#include "record/text.h"

/* `otherwise` is for one that is not set. A word that means neither is on, as release 0.1 promised. */
bool variable_is_on(const char *name, bool otherwise);

/* Adds CUTRIAGE_DIR, with ~ as a shell would have read it. False if it is not set. */
bool variable_add_log_folder(struct text *path);

/* False if a time, size or count cannot be read. `complaint` then names the first, and says what it takes. */
bool variables_check(struct text *complaint);

/* The same for switches too, and it adds what becomes of the value. */
bool variables_check_all(struct text *warning);

#endif
