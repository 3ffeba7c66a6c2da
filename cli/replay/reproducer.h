/* A replay as a program for somebody else to run. */
#ifndef CLI_REPLAY_REPRODUCER_H
#define CLI_REPLAY_REPRODUCER_H

#include "cli/replay/replay.h"

enum language { LANGUAGE_NONE, LANGUAGE_C, LANGUAGE_PYTHON };

/* Why the call cannot be written in that language; null if it can. */
const char *reproducer_obstacle(const struct plan *plan, enum language language);

/* To be freed; null if there is an obstacle. Says on stderr if the program may not show the failure. */
char *reproducer_write(const struct replay *replay, enum language language);

#endif
