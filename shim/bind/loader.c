#include "shim/bind/loader.h"

#include <dlfcn.h>
#include <errno.h>

#include "shim/arch/arch.h"
#include "shim/bind/exports.h"
#include "shim/failure/sought.h"
#include "shim/frameworks/python.h"
#include "shim/host/fork.h"
#include "shim/host/glibc.h"

unsigned loader_closes;
dlsym_function *next_dlsym, *next_versioned_dlsym;
bool shim_is_attached;
static dlsym_function *libc_dlsym;
/* For a library that was opened, RTLD_NEXT would search only what that library needs. */
static void *scope_after_shim = RTLD_NEXT;

static void find_whether_versioned_comes_first(const struct objects *objects, void *comes_first)
{
    *(bool *)comes_first = object_define(objects->shim, "dlsym", NODE_NAME(GLIBC_FIRST_NODE)).version != NULL;
}

/* An allocator or a sanitizer may get here while it starts, so as little as possible is called. */
void loader_find_dlsym(void)
{
    if (__atomic_load_n(&next_dlsym, __ATOMIC_ACQUIRE))
        return;
    if (!libc_is_glibc()) {
        libc_dlsym = next_versioned_dlsym = objects_define_after_shim("dlsym").address;
        __atomic_store_n(&next_dlsym, libc_dlsym, __ATOMIC_RELEASE);
        return;
    }
    libc_dlsym = dlvsym(RTLD_NEXT, "dlsym", NODE_NAME(GLIBC_FIRST_NODE));
    dlsym_function *next = libc_dlsym(RTLD_NEXT, "dlsym");
    next_versioned_dlsym = libc_dlsym;
    __atomic_store_n(&next_dlsym, next, __ATOMIC_RELEASE);

    /* Whoever asks dlvsym wants glibc's own. But an ordinary reference takes whichever of our two names the
     * linker happened to put first, and must still reach a wrapper behind us. */
    bool comes_first = false;
    if (next != libc_dlsym)
        objects_visit(find_whether_versioned_comes_first, &comes_first);
    if (comes_first)
        next_versioned_dlsym = next;
}

void loader_note_attached(void *global_scope)
{
    loader_find_dlsym();
    scope_after_shim = global_scope;
    shim_is_attached = true;
    next_dlsym = loader_next("dlsym");
}

void *loader_next(const char *name)
{
    if (!shim_is_attached)
        return loader_lookup(RTLD_NEXT, name, NULL);
    /* The global scope might answer with the program's own PLT entry, which now leads to us. */
    fork_hold_off();
    void *address = objects_define_first(name).address;
    fork_allow();
    return address;
}

void *loader_lookup(void *handle, const char *name, const char *version)
{
    loader_find_dlsym();
    if (handle == RTLD_NEXT)
        handle = scope_after_shim;
    void *address = version ? dlvsym(handle, name, version) : libc_dlsym(handle, name);
    if (!address)
        (void)dlerror();
    return address;
}

dlopen_function *shim_dlopen(const char *path, int flags)
{
    static dlopen_function *_Atomic next_dlopen;
    int saved_errno = errno;
    if (!next_dlopen)
        next_dlopen = loader_next("dlopen");
    if (libc_is_glibc())
        sought_note(path, flags);
    python_before_dlopen();
    errno = saved_errno;
    return next_dlopen;
}

struct visit {
    void (*function)(const struct objects *objects, void *context);
    void *context;
};

static void lock_and_visit(const struct objects *objects, void *context)
{
    const struct visit *visit = context;
    struct lock *lock = &fork_page_open()->bind_lock;
    lock_take(lock);
    visit->function(objects, visit->context);
    lock_release(lock);
}

void loader_visit_locked(void (*visit)(const struct objects *objects, void *context), void *context)
{
    objects_visit(lock_and_visit, &(struct visit){visit, context});
}
