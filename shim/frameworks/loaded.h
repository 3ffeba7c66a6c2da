/* Which frameworks the process has loaded, and where each is installed. */
#ifndef SHIM_FRAMEWORKS_LOADED_H
#define SHIM_FRAMEWORKS_LOADED_H

#include "record/text.h"

void frameworks_add_facts(struct text *facts);

#endif
