/* Finds the library that belongs to this command, for LD_PRELOAD. */
#ifndef CLI_RUN_PRELOAD_H
#define CLI_RUN_PRELOAD_H

#include <stdbool.h>

/* Adds the library to LD_PRELOAD. Says why if it cannot. */
bool preload_set(void);

/* Takes it out again, wherever it came from. */
void preload_remove(void);

/* `cutriage --library`. Returns the exit status. */
int preload_print_library(void);

#endif
