/* Finds the members of each communicator among the processes. */
#ifndef VERDICT_RANKS_TEAMS_H
#define VERDICT_RANKS_TEAMS_H

#include "verdict/ranks/group.h"

/* Sets each membership's `team`, and each process's `leader`: the latest to start of all the processes that
 * communicators link it with. */
void teams_form(struct obstack *memory, struct rank_list processes);

#endif
