/* What the driver and cuDNN said about a failure. It is only quoted: no rule depends on their wording. */
#ifndef CLI_RENDER_VENDOR_MESSAGES_H
#define CLI_RENDER_VENDOR_MESSAGES_H

#include <jansson.h>
#include <stdio.h>

#include "record/log/incident.h"

/* It leaves out lines that only repeat the call's status. */
void screen_vendor_messages(FILE *out, const struct incident *incident);
json_t *json_vendor_messages(const struct incident *incident);

#endif
