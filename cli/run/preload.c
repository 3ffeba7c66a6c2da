#include "cli/run/preload.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report/sources.h"
#include "record/log/folders.h"

#define LIBRARY "libcutriage.so"
/* The loader splits LD_PRELOAD at spaces and colons and expands $, with no way to escape them. */
#define NOT_PRELOADABLE " :$"

static char *find_library(void)
{
    static const char *const places[] = {LIBRARY, "../lib/" LIBRARY, "../lib64/" LIBRARY};
    char *program = realpath("/proc/self/exe", NULL), *library = NULL;
    if (!program)
        return NULL;
    const char *folder = dirname(program);
    for (size_t i = 0; !library && i < COUNT_OF(places); i++) {
        char *candidate = path_join(folder, places[i]);
        library = realpath(candidate, NULL);
        free(candidate);
    }
    free(program);
    return library;
}

/* A link in the temporary folder stands in for a path that cannot be preloaded. */
static char *with_plain_name(char *library)
{
    if (!strpbrk(library, NOT_PRELOADABLE))
        return library;
    char *folder = log_folder_temporary(), name[64];
    snprintf(name, sizeof name, ".libcutriage-%016" PRIx64 ".so", hash_string(0, library));
    char *link = path_join(folder, name);
    mkdir(folder, 0700);
    if (strpbrk(link, NOT_PRELOADABLE) || !folder_is_private(folder) ||
        (symlink(library, link) != 0 && errno != EEXIST)) {
        free(link);
        link = NULL;
    }
    free(folder);
    free(library);
    return link;
}

/* We go first, so that another wrapper of dlsym cannot hide the job's look-ups. A sanitizer insists on that
 * place itself. */
static char *add_to_preload(const char *library, const char *existing)
{
    if (!existing || !*existing)
        return must(strdup(library));
    if (strstr(existing, "libasan") || strstr(existing, "libtsan") || strstr(existing, "libclang_rt."))
        return format_text("%s:%s", existing, library);
    return format_text("%s:%s", library, existing);
}

/* A program built with AddressSanitizer refuses to start behind any preload, for fear that it replaces
 * malloc. Ours does not. The job's own options come last, and so win. */
static void reassure_address_sanitizer(void)
{
    const char *existing = getenv("ASAN_OPTIONS");
    char *options = format_text("verify_asan_link_order=0:%s", existing ? existing : "");
    setenv("ASAN_OPTIONS", options, 1);
    free(options);
}

bool preload_set(void)
{
    const char *existing = getenv("LD_PRELOAD");
    if (existing && strstr(existing, "libcutriage"))
        return true;
    char *library = find_library();
    if (library)
        library = with_plain_name(library);
    if (!library)
        return !complain("cannot preload " LIBRARY
                         " from beside this program or ../lib, so the job runs unwatched");
    char *preload = add_to_preload(library, existing);
    setenv("LD_PRELOAD", preload, 1);
    reassure_address_sanitizer();
    free(preload);
    free(library);
    return true;
}

void preload_remove(void)
{
    char *existing = must(strdup(getenv("LD_PRELOAD") ?: "")), *rest = existing;
    size_t room = strlen(existing) + 1;
    struct text kept = text_over(must(malloc(room)), room);
    for (const char *library; (library = strsep(&rest, " :"));)
        if (*library && !strstr(library, "libcutriage"))
            text_printf(&kept, "%s%s", kept.length ? ":" : "", library);
    if (kept.length)
        setenv("LD_PRELOAD", kept.data, 1);
    else
        unsetenv("LD_PRELOAD");
    free(kept.data);
    free(existing);
}

/* The link that `run` makes would not do here: this path is kept in settings, and used on other machines. */
int preload_print_library(void)
{
    char *library = find_library();
    if (!library)
        return complain("cannot find " LIBRARY " beside this program or in ../lib; install cutriage again");
    int status = EXIT_DONE;
    if (strpbrk(library, NOT_PRELOADABLE))
        status = complain("LD_PRELOAD cannot hold a path with a space, a colon or a $, as %s is; "
                          "use `cutriage run`, or install cutriage in another folder",
                          library);
    else
        puts(library);
    free(library);
    return status;
}
