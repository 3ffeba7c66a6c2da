/* What the machine says of the GPU, apart from the job's own calls. */
#include "verdict/rules/rules.h"
#include "verdict/tables/tables.h"

/* An older one belongs to some other failure. */
#define XID_RECENT_SECONDS 120
#define NVML_GPU_IS_LOST 15

/* A neighbour's Xid is not ours. */
static const struct xid *recent_xid(const struct triage *triage, int index)
{
    const char *ours = fact_text(triage->facts, FACT_GPU_PCI);
    bool is_ours = ours ? fact_is_at(triage->facts, FACT_XID_PCI, index, ours)
                        : fact_value(triage->facts, FACT_NVML_DEVICES) == 1;
    int64_t age = fact_at(triage->facts, FACT_XID_AGE, index);
    bool is_recent =
        age != FACT_UNKNOWN && age <= XID_RECENT_SECONDS && fact_value(triage->facts, FACT_NVML_LATE) != 1;
    return is_ours && is_recent ? xid_find(fact_at(triage->facts, FACT_XID, index)) : NULL;
}

static const struct xid *find_xid(const struct triage *triage, enum xid_blame blame)
{
    for (int i = 0; fact_text_at(triage->facts, FACT_XID, i); i++) {
        const struct xid *xid = recent_xid(triage, i);
        if (xid && xid->blame == blame)
            return xid;
    }
    return NULL;
}

static void cite_xid(const struct triage *triage, const struct xid *xid)
{
    if (xid)
        BECAUSE(triage, "xid", "the system's log has Xid %d for this GPU: %s", xid->number, xid->meaning);
}

/* With no count from before, errors may be old ones. */
static void cite_ecc(const struct triage *triage)
{
    int64_t errors = fact_value(triage->facts, FACT_NVML_ECC);
    if (errors > 0)
        BECAUSE(triage, "ecc-errors",
                "the GPU has counted %" PRId64 " uncorrectable memory error%s since its driver was loaded",
                errors, errors > 1 ? "s" : "");
}

bool rule_broken_gpu(const struct triage *triage)
{
    int64_t lost = fact_value(triage->facts, FACT_NVML_LOST);
    const struct xid *xid = find_xid(triage, XID_HARDWARE);
    xid = xid ? xid : find_xid(triage, XID_FIRMWARE);
    if ((lost <= 0 && !xid) || is_refusal(triage) || triage->status.meaning == MEANING_NO_MEMORY ||
        has_code(triage, CODE_CONTAINED))
        return false;
    if (lost > 0)
        BECAUSE(triage, "gpu-lost", "NVIDIA's management library says that the GPU %s",
                lost == NVML_GPU_IS_LOST ? "can no longer be reached: it has fallen off the bus"
                                         : "needs a reset");
    cite_xid(triage, xid);
    cite_ecc(triage);
    bool is_hardware = lost > 0 || xid->blame == XID_HARDWARE;
    return conclude(triage, CAUSE_HARDWARE_FAULT, BLAME_VICTIM,
                    is_hardware && !context_is_healthy(triage) ? LIKELY : POSSIBLE);
}

static bool shows(const struct triage *triage, int code)
{
    return has_code(triage, code) || fact_value(triage->facts, FACT_HEALTH) == code;
}

/* Every laptop has slept at some time, so an older sleep counts only where CUDA cannot even start. */
bool rule_machine_suspended(const struct triage *triage)
{
    int64_t meanwhile = fact_value(triage->facts, FACT_SUSPENDED_MEANWHILE);
    if (meanwhile > 0 && (shows(triage, CODE_LAUNCH_FAILED) || shows(triage, CODE_UNKNOWN))) {
        BECAUSE(triage, "suspended", "the machine was suspended for %" PRId64 " s while the job was running",
                meanwhile);
        return conclude(triage, CAUSE_MACHINE_SUSPENDED, BLAME_VICTIM, LIKELY);
    }
    if (fact_value(triage->facts, FACT_SUSPENDED) <= 0 ||
        fact_value(triage->facts, FACT_START_STATUS) != CODE_UNKNOWN)
        return false;
    BECAUSE(
        triage, "suspended",
        "the driver would not start and gave no reason, and the machine has been suspended since it was switched on");
    return conclude(triage, CAUSE_MACHINE_SUSPENDED, BLAME_VICTIM, POSSIBLE);
}

void add_hardware_leads(const struct triage *triage)
{
    cite_xid(triage, find_xid(triage, XID_APPLICATION));
    cite_ecc(triage);
    if (fact_value(triage->facts, FACT_SUSPENDED) > 0 &&
        (shows(triage, CODE_LAUNCH_FAILED) || shows(triage, CODE_UNKNOWN)))
        BECAUSE(
            triage, "suspended",
            "the machine has been suspended since it was switched on, which can also cause this; a reboot would tell");
}
