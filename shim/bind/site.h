/* A site is one hooked function at one real address. cuDNN's dispatcher and its sub-library, or two cuBLAS
 * majors, have sites of their own. Sites are never freed. */
#ifndef SHIM_BIND_SITE_H
#define SHIM_BIND_SITE_H

#include "record/vendor/function.h"
#include "shim/arch/arch.h"
#include "shim/bind/objects.h"

enum role {
#define ROLE(name, ...) ROLE_##name,
#include "record/vendor/roles.def"
#undef ROLE
    ROLE_COUNT
};

#define SITE_MAX_KEYS 20

/* Calls that return to [start, start + size) go to `site`. A size of 0 switches it off. */
struct route {
    uintptr_t start, size;
    const struct site *site;
    struct route *next;
};

struct failure_tally {
    uint64_t statuses; /* a bit for each, by its hash */
    uint64_t count;
};

/* Chosen at binding, so that modes cost nothing while they are off. */
enum site_path { PATH_LOGGED, PATH_UNLOGGED, PATH_WITH_MODES, PATH_AFTER_INNER_CALLS };

struct event;

/* A framework does enough between two calls to empty the processor's first cache, so a call costs about as
 * much as the cache lines that it reads. What is needed for every call is therefore copied here from the
 * function's row and its handler, and a call that is not logged needs little more than the first line. */
struct site {
    struct route first_route; /* see site_new_route */
    const void *target;
    void (*after)(const struct event *event); /* the handler's */
    uint8_t path;                             /* enum site_path */
    uint8_t stack_slots;
    bool runs_after_when_nested;
    bool success_matters; /* though it is not logged: it may solve a failure, or offer nothing */
    uint8_t variant;
    bool is_wide;
    uint8_t default_stream;
    bool may_have_sides;            /* whatever the handle's pointer mode */
    uint8_t narrow_keys, key_count; /* the 32-bit ones come first */

    uint64_t (*identify)(struct event *event); /* the handler's */
    uint64_t seed;                             /* of the keys of its shapes */
    int8_t key_slots[SITE_MAX_KEYS];
    int8_t slots[ROLE_COUNT]; /* in a frame; FRAME_ZERO for a role that the function lacks */

    const struct handler *handler;
    uint64_t solves; /* see function_solves; for a call that is not logged */
    const struct function *function;
    struct library_id library_id;
    struct vendor_library *_Atomic library; /* null where the target is another interposer's */
    char soname[SONAME_SIZE];
    int abi_major;
    const void *thunk;
    struct failure_tally failures; /* only of a derived row */
    struct site *next;
} __attribute__((aligned(64)));

#define IS_AT(type, field, offset) _Static_assert(offsetof(struct type, field) == (offset), "see arch.h")
IS_AT(route, start, ROUTE_START);
IS_AT(route, size, ROUTE_SIZE);
IS_AT(route, site, ROUTE_SITE);
IS_AT(route, next, ROUTE_NEXT);
IS_AT(site, target, SITE_TARGET);
IS_AT(site, stack_slots, SITE_STACK_SLOTS);
#undef IS_AT

#define GATE_COUNT (THUNK_COUNT + FUNCTION_COUNT * VERSIONS_PER_FUNCTION)
HIDDEN extern struct route *gates[GATE_COUNT];

struct hook_export {
    const struct function *function;
    const char *soname;  /* of the release that it stands for */
    const char *version; /* that its callers ask for; null if the library has none */
};

/* For any gate but a thunk's. */
struct hook_export export_of_gate(uint32_t gate);

struct binding {
    const struct function *function;
    const void *target;
    const struct object *object; /* that defines the function for the vendor; null if none does */
    const char *soname;          /* that statuses are decoded by */
    const char *abi;             /* the soname that the caller was built against */
};

/* These need the bind lock. They return null when memory, or the thunks, run out. */
struct site *site_for(const struct objects *objects, const struct binding *binding);
const void *site_thunk(struct site *site);
/* A route to the site, with its other members zero. Most sites have only one, which lies in the site itself.
 */
struct route *site_new_route(const struct site *site);

/* The soname to decode a definition's statuses by; null if it is no vendor's, or of an unknown major. */
const char *vendor_soname(const struct function *function, const struct object *object,
                          const char *symbol_version);

/* Null unless the function has a thunk for that address already. It needs no lock. */
const void *site_known_thunk(const struct function *function, const void *target);

/* How many look-ups went unwrapped for want of a thunk. */
uint64_t sites_unwrapped(void);

static inline bool site_has(const struct site *site, enum role role)
{
    return site->slots[role] != FRAME_ZERO;
}

#endif
