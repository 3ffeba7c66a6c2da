#include "shim/frameworks/loaded.h"

#include <errno.h>
#include <string.h>

#include "record/log/facts.h"
#include "record/vendor/frameworks.h"
#include "shim/bind/objects.h"

static bool is_loaded(const struct objects *objects, const struct framework *framework)
{
    for (size_t i = 0; i < objects->count; i++) {
        const char *path = i ? objects->items[i].path : program_invocation_short_name;
        for (int sign = 0; sign < FRAMEWORK_SIGNS && framework->signs[sign]; sign++)
            if (strstr(path, framework->signs[sign]))
                return true;
    }
    return false;
}

/* The folder of packages that holds the framework's. The helper reads the version there. */
static void add_folder(struct text *facts, int index, const struct objects *objects, const char *package)
{
    char buffer[64], folder[512];
    struct text part = TEXT_OVER(buffer);
    text_printf(&part, "-packages/%s/", package);
    for (const struct object *object = objects->items; object < objects->items + objects->count; object++) {
        const char *found = strstr(object->path, part.data);
        if (!found)
            continue;
        struct text text = TEXT_OVER(folder);
        text_add_bytes(&text, object->path, (size_t)(found - object->path) + strlen("-packages"));
        if (!text.truncated)
            fact_add_text_at(facts, FACT_FRAMEWORK_FOLDER, index, folder);
        return;
    }
}

static void add_frameworks(const struct objects *objects, void *facts)
{
    int count = 0;
    for (const struct framework *framework = frameworks; framework < frameworks + FRAMEWORK_COUNT;
         framework++) {
        if (!is_loaded(objects, framework))
            continue;
        fact_add_text_at(facts, FACT_FRAMEWORK, count, framework->name);
        if (framework->package)
            add_folder(facts, count, objects, framework->package);
        count++;
    }
}

void frameworks_add_facts(struct text *facts)
{
    objects_visit(add_frameworks, facts);
}
