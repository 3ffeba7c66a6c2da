/* Kernels that take positions from their data, and so fault or assert on bad data. */
#ifndef VERDICT_TABLES_INDEXING_H
#define VERDICT_TABLES_INDEXING_H

#include <stdbool.h>

/* By its name, mangled or not. This only orders suspects, so a wrong guess clears none. */
bool kernel_indexes(const char *name);

#endif
