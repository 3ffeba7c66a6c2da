#include "cli/render/collective.h"

#include <inttypes.h>

#include "cli/cli.h"
#include "record/log/collectives.h"

/* As text, since many readers of JSON round a number of 64 bits. */
static json_t *json_communicator(uint64_t id)
{
    char text[2 * sizeof id + 1];
    snprintf(text, sizeof text, "%016" PRIx64, id);
    return json_text(id ? text : NULL);
}

static json_t *json_collective(const struct collective_entry *entry)
{
    json_t *json = must(json_object());
    SET(json, "kind", json_text(collective_kind_name(entry->kind)));
    SET(json, "number", entry->number ? json_count(entry->number) : json_null());
    SET(json, "count", json_count(entry->count));
    SET(json, "type", json_text(collective_type_name(entry->type)));
    if (entry->reduction != NO_REDUCTION)
        SET(json, "op", json_text(collective_reduction_name(entry->reduction)));
    if (entry->root != NO_RANK)
        SET(json, is_transfer(entry->kind) ? "peer" : "root", json_integer(entry->root));
    SET(json, "grouped", json_boolean(entry->flags & COLLECTIVE_GROUPED));
    SET(json, "captured", json_boolean(entry->flags & COLLECTIVE_CAPTURED));
    return json;
}

void json_add_collective(json_t *json, const struct logged_call *call)
{
    struct collective_entry collective;
    struct membership_entry membership;
    if (entries_read(call->entries, ENTRY_COLLECTIVE, &collective, sizeof collective)) {
        SET(json, "communicator", json_communicator(collective.communicator));
        SET(json, "collective", json_collective(&collective));
    } else if (entries_read(call->entries, ENTRY_COMMUNICATOR, &membership, sizeof membership)) {
        SET(json, "communicator", json_communicator(membership.communicator));
        SET(json, "membership",
            membership.size ? json_pack("{s:i, s:i}", "rank", membership.rank, "size", membership.size)
                            : json_null());
    }
}
