/* Lays out a bundle's contents in a folder. */
#ifndef CLI_BUNDLE_STAGE_H
#define CLI_BUNDLE_STAGE_H

#include "cli/report/sources.h"

struct staging {
    /* Set by the caller. */
    const char *folder;
    const char *job; /* null for any */
    bool with_data;

    size_t processes, incidents, data_files; /* the last whether or not they went in */
};

/* What cannot be read is complained of and left out, and marks the sources incomplete. */
void bundle_stage(struct staging *staging, struct sources *sources);

#endif
