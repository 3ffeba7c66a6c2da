#include "shim/bind/references.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shim/arch/arch.h"
#include "shim/host/fork.h"

static bool read_reference(const struct object *user, const ElfW(Rela) * relocation,
                           struct reference *reference)
{
    if (!relocation_stores_address(ELF64_R_TYPE(relocation->r_info)))
        return false;
    uintptr_t slot = user->base + relocation->r_offset, address;
    memcpy(&address, (const void *)slot, sizeof address);
    address -= relocation->r_addend;
    if (address < (uintptr_t)exports_start || address >= (uintptr_t)exports_end)
        return false;
    const ElfW(Sym) *symbol = &user->symbols[ELF64_R_SYM(relocation->r_info)];
    *reference = (struct reference){
        .symbol = symbol,
        .name = user->strings + symbol->st_name,
        .slot = slot,
        .addend = relocation->r_addend,
        .gate = gate_of_stub((const void *)address),
    };
    return true;
}

bool references_next(struct reference_cursor *cursor, struct reference *reference)
{
    const struct object *user = cursor->user;
    if (!user->symbols)
        return false;
    for (; cursor->table < RELOCATION_TABLES; cursor->table++, cursor->position = 0) {
        struct relocations table = object_relocations(user, cursor->table);
        while (cursor->position < table.count)
            if (read_reference(user, &table.items[cursor->position++], reference))
                return true;
    }
    return false;
}

/* Another thread may call through the slot at once. */
static void store(const struct reference *reference, const void *address)
{
    __atomic_store_n((uintptr_t *)reference->slot, (uintptr_t)address + reference->addend, __ATOMIC_RELEASE);
}

void reference_rebind(const struct object *user, const struct reference *reference, const void *address)
{
    if (!object_has_writable(user, reference->slot) || reference->slot % sizeof address)
        return;
    uintptr_t page_size = (uintptr_t)getpagesize(), page = reference->slot & -page_size;
    /* The loader rounds both ends down. */
    bool is_sealed = page + page_size > user->sealed_start && page + page_size <= user->sealed_end;
    if (!is_sealed) {
        store(reference, address);
        return;
    }
    /* Without the lock, one thread could seal the page again just before another writes to it. */
    struct lock *lock = &fork_page_open()->unseal_lock;
    lock_take(lock);
    if (mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) == 0) {
        store(reference, address);
        mprotect((void *)page, page_size, PROT_READ);
    }
    lock_release(lock);
}
