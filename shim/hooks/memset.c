/* cudaMemset3D takes a cudaPitchedPtr by value, whose first member is the address. */
#include "shim/hooks/handler.h"

static uint64_t find_address(struct event *event)
{
    const uint64_t *pitched = event_large_struct(event, ROLE_A);
    if (pitched)
        event->operands[OPERAND_A] = pitched[0];
    return 0;
}

static void locate(const struct event *event, uint64_t *addresses)
{
    addresses[OPERAND_A] = event->operands[OPERAND_A];
}

const struct handler memset_3d_handler = {.identify = find_address, .locate = locate};
