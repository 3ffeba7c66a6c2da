#include "verdict/analysis/xids.h"

/* An older one belongs to some other failure. */
#define XID_RECENT_SECONDS 120

bool xid_is_of_our_gpu(const struct facts *facts, int index)
{
    const char *our_address = fact_text(facts, FACT_GPU_PCI);
    if (our_address)
        return fact_is_at(facts, FACT_XID_PCI, index, our_address);
    return fact_value(facts, FACT_NVML_DEVICES) == 1;
}

/* If the machine was asked late, the age does not count from the failure. */
bool xid_is_recent(const struct facts *facts, int index)
{
    int64_t age = fact_at(facts, FACT_XID_AGE, index);
    return age != FACT_UNKNOWN && age <= XID_RECENT_SECONDS && fact_value(facts, FACT_NVML_LATE) != 1;
}

bool xid_names_other_process(const struct incident *incident, int index)
{
    int64_t pid = fact_at(&incident->facts, FACT_XID_PID, index);
    return pid > 0 && pid != incident->log.header.identity.pid;
}
