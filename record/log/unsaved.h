/* In a flood of failures most are not saved. The latest is still listed, and is rebuilt from the log. */
#ifndef RECORD_LOG_UNSAVED_H
#define RECORD_LOG_UNSAVED_H

#include "record/log/incident.h"

/* Fills in the call and the facts of an incident whose `log` is the process's own. The driver was never asked
 * about it, so the facts are only what the log shows. False if the log no longer holds the call. */
bool unsaved_rebuild(struct incident *incident, const struct incident_entry *entry);

#endif
