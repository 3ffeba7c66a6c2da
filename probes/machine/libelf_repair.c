/* The static libelf of elfutils 0.192, which Debian 13 has, calls four functions that were left out of it.
 * They wrap libc's search trees, for a structure that begins with the tree's root. We use libelf from one
 * thread. */
#include <elfutils/version.h>
#include <search.h>
#include <stddef.h>

#if _ELFUTILS_VERSION == 192

#define SUPPLY(declaration) \
    declaration;            \
    __attribute__((weak)) declaration

SUPPLY(void eu_search_tree_init(void **root))
{
    *root = NULL;
}

SUPPLY(void eu_search_tree_fini(void **root, void (*free_node)(void *)))
{
    tdestroy(*root, free_node);
}

SUPPLY(void *eu_tsearch(const void *key, void **root, int (*compare)(const void *, const void *)))
{
    return tsearch(key, root, compare);
}

SUPPLY(void *eu_tdelete(const void *key, void **root, int (*compare)(const void *, const void *)))
{
    return tdelete(key, root, compare);
}

#endif
