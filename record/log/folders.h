/* Where logs go when CUTRIAGE_DIR does not say, or cannot be used. */
#ifndef RECORD_LOG_FOLDERS_H
#define RECORD_LOG_FOLDERS_H

#include "record/text.h"

#define DEFAULT_LOG_FOLDER "cutriage-logs"

/* Where the live files go when the log folder is unsafe to map, in order of choice. */
#define LIVE_PLACES 3
extern const struct live_place {
    const char *folder, *prefix; /* of a process's own folder there */
    uint64_t room_needed;
} live_places[LIVE_PLACES];

/* TMPDIR/cutriage-UID. `tmpdir` may be null or empty. */
void folder_add_temporary(struct text *path, const char *tmpdir);

/* Whether it is this user's own directory, not a link, and closed to others. */
bool folder_is_private(const char *path);

#endif
