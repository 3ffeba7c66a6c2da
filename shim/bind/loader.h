/* The loader's own functions, behind our dlsym and dlclose. */
#ifndef SHIM_BIND_LOADER_H
#define SHIM_BIND_LOADER_H

#include "shim/bind/objects.h"

/* How often dlclose has returned. A function pointer that is older may be stale. */
extern unsigned loader_closes;

/* Sets next_dlsym, which may be another preload's wrapper. Like any dlsym, this clears dlerror. */
void loader_find_dlsym(void);

/* The library was opened with dlopen, and has joined the global scope, whose handle this is. See attach.h. */
void loader_note_attached(void *global_scope);

/* glibc's answer, with no error left behind. RTLD_NEXT means the global scope after the shim. Once attached
 * it means the whole of that scope, where a look-up with a version finds our own export. */
void *loader_lookup(void *handle, const char *name, const char *version);

/* The loader's function, or another preload's wrapper of it, to which ours passes a call on. */
void *loader_next(const char *name);

/* objects_visit with the bind lock held, which guards sites, routes and the list of libraries. */
void loader_visit_locked(void (*visit)(const struct objects *objects, void *context), void *context);

#endif
