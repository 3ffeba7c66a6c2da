/* The static libraries of elfutils 0.192, which Debian 13 has, were packed without their wrappers of tsearch
 * (sourceware bug 32293). These stand in, with no locks, since one thread reads ELF files. A tree begins with
 * its root. They are weak, in case a distribution has mended that release. */
#include <elfutils/version.h>
#include <search.h>
#include <stddef.h>

#if _ELFUTILS_VERSION == 192

#define STAND_IN(result, name, ...)                 \
    __attribute__((weak)) result name(__VA_ARGS__); \
    result name(__VA_ARGS__)

typedef int compare_keys(const void *, const void *);
typedef void free_key(void *);

STAND_IN(void, eu_search_tree_init, void **root)
{
    *root = NULL;
}

STAND_IN(void *, eu_tsearch, const void *key, void **root, compare_keys *compare)
{
    return tsearch(key, root, compare);
}

STAND_IN(void *, eu_tfind, const void *key, void **root, compare_keys *compare)
{
    return tfind(key, root, compare);
}

STAND_IN(void *, eu_tdelete, const void *key, void **root, compare_keys *compare)
{
    return tdelete(key, root, compare);
}

STAND_IN(void, eu_tdestroy, void **root, free_key *release)
{
    tdestroy(*root, release);
    *root = NULL;
}

STAND_IN(void, eu_search_tree_fini, void **root, free_key *release)
{
    eu_tdestroy(root, release);
}

#endif
