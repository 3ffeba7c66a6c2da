#ifndef CLI_IMPORT_LOGBOOK_H
#define CLI_IMPORT_LOGBOOK_H

#include "cli/import/reading.h"

/* Notes a call in the log that `writer` keeps. One that breaks an argument rule is also told as a failure. */
void logbook_add(struct reading *reading, enum library_kind writer, const struct failure *call);

/* Gives a failure that has no sizes those of the latest call in its library's log, if the two agree. */
void logbook_complete(const struct logbook *logbook, struct failure *failure);

/* Once all is read: drops the calls that are listed as failures, and puts the latest first. */
void logbook_settle(struct reading *reading);

#endif
