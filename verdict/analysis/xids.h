/* Whether a line of the kernel's log, by its index among the facts, can be about an incident. */
#ifndef VERDICT_ANALYSIS_XIDS_H
#define VERDICT_ANALYSIS_XIDS_H

#include "record/log/incident.h"

bool xid_is_of_our_gpu(const struct facts *facts, int index);
bool xid_is_recent(const struct facts *facts, int index);
/* In a container this is also true of our own Xids, since the kernel counts processes in another way. */
bool xid_names_other_process(const struct incident *incident, int index);

#endif
