#include "cli/render/checks.h"

#include <inttypes.h>

#include "cli/cli.h"
#include "cli/render/screen.h"

static const struct {
    const char *name, *text;
} outcomes[CHECK_COUNT] = {
#define CHECK(id, name, text) {name, text},
#include "record/log/checks.def"
#undef CHECK
};

void checks_print(FILE *out, const uint64_t *counts)
{
    const char *label = "verify";
    for (enum check i = 0; i < CHECK_COUNT; i++)
        if (counts[i])
            screen_row(out, &label, "%" PRIu64 " call%s %s%s", counts[i], plural(counts[i], "s"),
                       i < CHECK_FIRST_UNVERIFIED ? "" : "NOT verified: ", outcomes[i].text);
}

json_t *checks_json(const uint64_t *counts)
{
    json_t *json = must(json_object());
    bool any = false;
    for (enum check i = 0; i < CHECK_COUNT; i++) {
        json_object_set_new(json, outcomes[i].name, json_integer(clamp_to_int64(counts[i])));
        any |= counts[i] != 0;
    }
    if (any)
        return json;
    json_decref(json);
    return json_null();
}
