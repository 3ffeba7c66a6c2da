/* Follows the loader's search for a name, as it would go if the shim were not there. */
#ifndef SHIM_BIND_SCOPE_H
#define SHIM_BIND_SCOPE_H

#include "shim/bind/objects.h"

struct scope_search {
    const char *name;
    const char *version; /* may be null */
    uintptr_t user;      /* an address in the object that refers to it */
    /* Only the loader knows what is in the global scope. These are its answers without and with the version.
     */
    const void *global[2];
};

/* Fills in `global`. It clears dlerror, and must not be called inside objects_visit. */
void scope_ask_loader(struct scope_search *search);

/* The global scope's definer, or else that of the user's own scope. Null if neither has one. */
const struct object *scope_find(const struct objects *objects, const struct scope_search *search);

/* The first object after `previous`, in load order, that defines the name, whatever its scope. */
const struct object *scope_next_definer(const struct objects *objects, const struct object *previous,
                                        const struct scope_search *search);

#endif
