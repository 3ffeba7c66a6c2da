#include "probes/machine/packages.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "record/vendor/frameworks.h"

#define VERSION_SIZE 64

/* An installer leaves NAME-VERSION.dist-info, or NAME-VERSION-py3.12.egg-info. */
static bool read_version(const char *entry, const struct framework *framework, char version[VERSION_SIZE])
{
    for (int i = 0; i < FRAMEWORK_DISTRIBUTIONS && framework->distributions[i]; i++) {
        char pattern[64];
        snprintf(pattern, sizeof pattern, "%s-[0-9]*.*-info", framework->distributions[i]);
        if (fnmatch(pattern, entry, 0) != 0)
            continue;
        const char *start = strchr(entry, '-') + 1, *ending = strrchr(entry, '.');
        snprintf(version, VERSION_SIZE, "%.*s", (int)(ending - start), start);
        version[strcspn(version, "-")] = '\0';
        return true;
    }
    return false;
}

/* False unless exactly one version is installed: a broken upgrade may leave two. */
static bool find_version(const char *folder, const struct framework *framework, char found[VERSION_SIZE])
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    bool is_ambiguous = false;
    char version[VERSION_SIZE];
    found[0] = '\0';
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!read_version(entry->d_name, framework, version))
            continue;
        is_ambiguous |= found[0] && strcmp(found, version) != 0;
        text_copy(found, VERSION_SIZE, version);
    }
    closedir(listing);
    return found[0] && !is_ambiguous;
}

void packages_probe(struct text *lines, const struct facts *facts)
{
    const char *name;
    for (int i = 0; (name = fact_text_at(facts, FACT_FRAMEWORK, i)); i++) {
        const struct framework *framework = framework_find(name);
        const char *folder = fact_text_at(facts, FACT_FRAMEWORK_FOLDER, i);
        char version[VERSION_SIZE];
        if (framework && folder && find_version(folder, framework, version))
            fact_add_text_at(lines, FACT_FRAMEWORK_VERSION, i, version);
    }
}
