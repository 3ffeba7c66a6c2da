/* What the machine says of the GPU, apart from the job's own calls. */
#include "verdict/analysis/xids.h"
#include "verdict/rules/rules.h"
#include "verdict/tables/statuses.h"
#include "verdict/tables/tables.h"

#define XID_CONTAINED_ERROR 94
#define NVML_GPU_IS_LOST 15

static bool is_programs_fault(struct status status)
{
    enum cause cause = status_sense(status)->cause;
    return cause == CAUSE_EARLIER_MEMORY_FAULT || cause == CAUSE_EARLIER_ASSERT;
}

static bool job_has_own_fault(const struct triage *triage)
{
    const char *where;
    int64_t health = fact_value(triage->facts, FACT_HEALTH);
    if (health != FACT_UNKNOWN && is_programs_fault(status_of_driver((int32_t)health)))
        return true;
    return find_code(triage, is_programs_fault, &where) != CODE_NONE;
}

/* A broken GPU stops every process, whichever the Xid names. But some errors stay within one process or
 * slice, and a bad address or a failed check in our own work has a cause already. */
static bool xid_is_a_neighbours(const struct triage *triage, int index)
{
    if (!xid_names_other_process(triage->incident, index))
        return false;
    return fact_at(triage->facts, FACT_XID, index) == XID_CONTAINED_ERROR ||
           fact_at(triage->facts, FACT_XID_SLICE, index) == 1 || job_has_own_fault(triage);
}

static const struct xid *find_xid(const struct triage *triage, enum xid_blame blame)
{
    const struct facts *facts = triage->facts;
    for (int i = 0; fact_text_at(facts, FACT_XID, i); i++) {
        const struct xid *xid = xid_find(fact_at(facts, FACT_XID, i));
        if (xid && xid->blame == blame && xid_is_of_our_gpu(facts, i) && xid_is_recent(facts, i) &&
            !xid_is_a_neighbours(triage, i))
            return xid;
    }
    return NULL;
}

static void cite_xid(const struct triage *triage, const struct xid *xid)
{
    if (xid)
        BECAUSE(triage, "xid", "the system's log has Xid %d for this GPU: %s", xid->number, xid->meaning);
}

static void cite_neighbours_xid(const struct triage *triage)
{
    const struct facts *facts = triage->facts;
    for (int i = 0; fact_text_at(facts, FACT_XID, i); i++) {
        const struct xid *xid = xid_find(fact_at(facts, FACT_XID, i));
        if (!xid || xid->blame == XID_NOTHING || !xid_is_of_our_gpu(facts, i) || !xid_is_recent(facts, i) ||
            !xid_is_a_neighbours(triage, i))
            continue;
        BECAUSE(triage, "xid-of-other-process",
                "the system's log has Xid %d for this GPU (%s), but for process %" PRId64
                ", which is another one unless this job is in a container",
                xid->number, xid->meaning, fact_at(facts, FACT_XID_PID, i));
        return;
    }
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

/* A broken GPU neither refuses arguments nor runs out of memory, and a contained error is another GPU's. */
static bool status_fits_broken_gpu(const struct triage *triage)
{
    return !is_refusal(triage) && triage->status.meaning != MEANING_NO_MEMORY &&
           !has_code(triage, CODE_CONTAINED);
}

/* NVML has lost the GPU, or the kernel's log has a fresh Xid that blames its hardware or firmware. */
bool rule_broken_gpu(const struct triage *triage)
{
    int64_t lost = fact_value(triage->facts, FACT_NVML_LOST);
    const struct xid *xid = find_xid(triage, XID_HARDWARE);
    if (!xid)
        xid = find_xid(triage, XID_FIRMWARE);
    if ((lost <= 0 && !xid) || !status_fits_broken_gpu(triage))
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

static bool call_or_context_gave(const struct triage *triage, int code)
{
    return has_code(triage, code) || fact_value(triage->facts, FACT_HEALTH) == code;
}

/* What CUDA gives once a sleep has taken its state away. */
static bool status_fits_suspension(const struct triage *triage)
{
    return call_or_context_gave(triage, CODE_LAUNCH_FAILED) || call_or_context_gave(triage, CODE_UNKNOWN);
}

/* The machine slept while the job ran, or before it. Every laptop has slept at some time, so an older sleep
 * counts only where CUDA cannot even start. */
bool rule_machine_suspended(const struct triage *triage)
{
    int64_t meanwhile = fact_value(triage->facts, FACT_SUSPENDED_MEANWHILE);
    if (meanwhile > 0 && status_fits_suspension(triage)) {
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
    if (!cite_fault_page(triage))
        cite_xid(triage, find_xid(triage, XID_APPLICATION));
    cite_neighbours_xid(triage);
    cite_ecc(triage);
    if (fact_value(triage->facts, FACT_SUSPENDED) > 0 && status_fits_suspension(triage))
        BECAUSE(
            triage, "suspended",
            "the machine has been suspended since it was switched on, which can also cause this; a reboot would tell");
}
