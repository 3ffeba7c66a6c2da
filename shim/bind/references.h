/* An object's references that the loader has bound to our exports, read from its relocations. */
#ifndef SHIM_BIND_REFERENCES_H
#define SHIM_BIND_REFERENCES_H

#include "shim/bind/objects.h"

struct reference {
    const ElfW(Sym) * symbol;
    const char *name;
    uintptr_t slot; /* where the loader stored the address */
    intptr_t addend;
    uint32_t gate;
};

/* Start with only `user` set. */
struct reference_cursor {
    const struct object *user;
    size_t table, position;
};

/* False after the last. A lazy reference is not bound until its first call. */
bool references_next(struct reference_cursor *cursor, struct reference *reference);

/* Binds it to another address, which may be null. It stays as it is if its page cannot be written to. */
void reference_rebind(const struct object *user, const struct reference *reference, const void *address);

#endif
