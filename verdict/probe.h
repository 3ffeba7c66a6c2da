/* Jobs ask whether there is a GPU, and try algorithms to see which work. If such a call fails and is the
 * job's last, the log cannot tell whether the job ended because of it, so it is told and not blamed. */
#ifndef VERDICT_PROBE_H
#define VERDICT_PROBE_H

#include "record/log/incident.h"

enum probe {
    PROBE_NONE,
    PROBE_FOR_GPU,
    PROBE_OF_ALGORITHM,
};

enum probe probe_of(const struct incident *incident);

/* In place of the cause's headline, which would blame the call. */
const char *probe_headline(enum probe probe);

#endif
