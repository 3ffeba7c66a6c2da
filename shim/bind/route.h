/* Finds what a linked caller would have reached without the shim. */
#ifndef SHIM_BIND_ROUTE_H
#define SHIM_BIND_ROUTE_H

#include "shim/bind/site.h"

/* Null if memory runs out. If nothing defines the function, this ends the process as the loader would. */
const struct site *route_resolve(uint32_t gate, uintptr_t caller);

/* Null if the caller has not been resolved yet. */
static inline const struct site *route_find(uint32_t gate, uintptr_t caller)
{
    for (const struct route *route = __atomic_load_n(&gates[gate], __ATOMIC_ACQUIRE); route;
         route = route->next)
        if (caller - route->start < __atomic_load_n(&route->size, __ATOMIC_RELAXED))
            return route->site;
    return NULL;
}

#endif
