/* What a text points to, and what it leaves out. */
#ifndef CLI_IMPORT_LEADS_H
#define CLI_IMPORT_LEADS_H

#include "cli/import/reading.h"
#include "verdict/leads/leads.h"

/* Gives the reading's facts to the judge. */
void leads_find(const struct reading *reading, struct leads *leads);

/* What the text does not tell, and what was assumed in its place. */
void leads_add_gaps(const struct reading *reading, struct notes *gaps);

#endif
