/* Replaces the folders of Python files. What tells a framework's file from the user's stays, so that a
 * report finds the same lines in the bundle. */
#ifndef CLI_BUNDLE_PYTHON_H
#define CLI_BUNDLE_PYTHON_H

#include "cli/bundle/aliases.h"
#include "record/log/tables.h"

/* Stacks keep their ids. One that cannot be read is wiped. */
void python_mask_tables(struct aliases *aliases, struct tables *tables);

#endif
