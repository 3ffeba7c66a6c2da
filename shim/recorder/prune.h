/* Holds the log folder to CUTRIAGE_KEEP. */
#ifndef SHIM_RECORDER_PRUNE_H
#define SHIM_RECORDER_PRUNE_H

/* Looks at the folders beside this process's own. Removes, oldest first, only this user's folders of
 * finished processes that recovered from any failure, and that hold nothing but our files. Call it under a
 * guard. */
void prune_beside(const char *own_folder, const char *own_host);

#endif
