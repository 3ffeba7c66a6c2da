/* CUDA could not start at all, so every call fails whatever its arguments. */
#include <string.h>

#include "verdict/analysis/versions.h"
#include "verdict/rules/rules.h"
#include "verdict/tables/statuses.h"

#define NVML_VERSION_MISMATCH 18

/* Whether the driver gave this code to the call, or to the process's last attempt to start it. */
static bool start_gave(const struct triage *triage, int code)
{
    return has_code(triage, code) || fact_value(triage->facts, FACT_START_STATUS) == code ||
           fact_value(triage->facts, FACT_DRIVER_CUDA_STATUS) == code;
}

static bool start_has_failed(const struct triage *triage)
{
    return fact_value(triage->facts, FACT_START_STATUS) > 0;
}

static bool blame_code(const struct triage *triage, int code)
{
    struct status status = status_of_driver(code);
    const struct status_sense *sense = status_sense(status);
    BECAUSE(triage, "start-status", "CUDA gave %s (%d): %s", status.name, code, sense->meaning);
    return conclude(triage, sense->cause, BLAME_CULPRIT, sense->confidence);
}

/* The toolkit's dummy libcuda came first on the library path. An old one has no status of its own. */
static bool stub_driver(const struct triage *triage)
{
    const struct library_entry *driver = versions_find(triage->log, LIBRARY_DRIVER, NULL);
    bool lies_among_stubs = driver && strstr(driver->path, "/stubs/");
    if (start_gave(triage, CODE_STUB_LIBRARY))
        blame_code(triage, CODE_STUB_LIBRARY);
    else if (lies_among_stubs && fact_value(triage->facts, FACT_DEVICE_COUNT) <= 0)
        conclude(triage, CAUSE_STUB_DRIVER, BLAME_CULPRIT, LIKELY);
    else
        return false;
    if (driver)
        BECAUSE(triage, "driver-path", "the driver that was loaded is %s", driver->path);
    return true;
}

static void cite_kernel_module(const struct triage *triage)
{
    const char *module = fact_text(triage->facts, FACT_KERNEL_MODULE);
    if (module && *module)
        BECAUSE(triage, "kernel-module",
                "NVIDIA's kernel module %s is running, so only the library is out of reach", module);
    else if (module)
        BECAUSE(triage, "no-kernel-module", "no NVIDIA kernel module is to be seen either");
}

/* The process never loaded libcuda: the machine has no driver, or the container was not given it. */
static bool no_driver(const struct triage *triage)
{
    int code = triage->status.cuda_code;
    bool says_so = code == CODE_INSUFFICIENT_DRIVER || code == CODE_SHARED_OBJECT_INIT_FAILED;
    /* NCCL and cuFFT have no status of their own for it. */
    bool may_start_cuda = triage->class == CLASS_CREATE || triage->class == CLASS_STATUS_ONLY;
    bool could_not_create = may_start_cuda && triage->status.meaning == MEANING_FAILED;
    bool fits = says_so || could_not_create || triage->status.meaning == MEANING_NOT_INITIALIZED ||
                triage->library == LIBRARY_DRIVER;
    int64_t findable = fact_value(triage->facts, FACT_DRIVER_FINDABLE);
    if (fact_value(triage->facts, FACT_DRIVER_LOADED) != 0 || findable == 1 || !fits)
        return false;

    bool was_sought = findable == 0;
    BECAUSE(triage, "driver-not-loaded", "the driver's library, libcuda.so.1, %s",
            was_sought ? "is nowhere on the library path" : "was never loaded");
    cite_kernel_module(triage);
    if (was_sought)
        return conclude(triage, CAUSE_NO_DRIVER, BLAME_CULPRIT, says_so ? CONFIRMED : LIKELY);
    /* NVML comes with the driver. */
    bool has_nvml = fact_value(triage->facts, FACT_NVML_STATUS) == 0;
    return conclude(triage, CAUSE_NO_DRIVER, BLAME_CULPRIT, says_so && !has_nvml ? LIKELY : POSSIBLE);
}

/* The driver works, but the machine has no GPU or hides them all from this process. */
static bool no_device(const struct triage *triage)
{
    if (start_gave(triage, CODE_NO_DEVICE)) {
        blame_code(triage, CODE_NO_DEVICE);
    } else if (fact_value(triage->facts, FACT_DEVICE_COUNT) == 0) {
        BECAUSE(triage, "device-count", "the driver counts no GPU");
        conclude(triage, CAUSE_NO_DEVICE, BLAME_CULPRIT, CONFIRMED);
    } else {
        return false;
    }
    const char *visible = fact_text(triage->facts, FACT_VISIBLE_DEVICES);
    int64_t installed = fact_value(triage->facts, FACT_NVML_DEVICES);
    if (visible)
        BECAUSE(triage, "visible-devices", "CUDA_VISIBLE_DEVICES is set to \"%s\"", visible);
    if (installed > 0)
        BECAUSE(triage, "installed-devices", "the machine has %" PRId64 " GPU%s", installed,
                installed > 1 ? "s" : "");
    else if (fact_is(triage->facts, FACT_KERNEL_MODULE, ""))
        BECAUSE(triage, "no-kernel-module", "no NVIDIA kernel module is to be seen");
    return true;
}

/* Returns whether the driver's halves are shown to differ by mistake. */
static bool cite_mismatch(const struct triage *triage)
{
    const struct library_entry *driver = versions_find(triage->log, LIBRARY_DRIVER, NULL);
    const char *module = fact_text(triage->facts, FACT_KERNEL_MODULE);
    bool both_are_known = driver && driver->version[0] && module && *module;
    bool nvml_agrees = fact_value(triage->facts, FACT_NVML_STATUS) == NVML_VERSION_MISMATCH;
    if (both_are_known && strcmp(driver->version, module) != 0) {
        BECAUSE(triage, "driver-versions",
                "the driver's library is %s (%s), and the running kernel module is %s", driver->version,
                driver->path, module);
        /* A forward-compatibility package is meant to be newer than the module. */
        return nvml_agrees || !strstr(driver->path, "compat");
    }
    if (nvml_agrees)
        BECAUSE(
            triage, "nvml-mismatch",
            "NVIDIA's management library says that the driver's files and its running kernel module differ");
    return nvml_agrees;
}

/* The driver refused to start with a status that has only one meaning. */
static bool driver_says_why(const struct triage *triage)
{
    static const int codes[] = {CODE_DRIVER_MISMATCH, CODE_COMPAT_NOT_SUPPORTED, CODE_SYSTEM_NOT_READY,
                                CODE_DEVICES_UNAVAILABLE};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (!start_gave(triage, codes[i]))
            continue;
        blame_code(triage, codes[i]);
        if (triage->verdict->cause == CAUSE_DRIVER_MISMATCH)
            cite_mismatch(triage);
        return true;
    }
    return false;
}

/* CODE_NONE unless CUDA complained of the driver's age. It gives status 35 for a missing driver too. */
static int complaint_of_age(const struct triage *triage)
{
    bool has_driver = fact_value(triage->facts, FACT_DRIVER_LOADED) == 1 ||
                      fact_value(triage->facts, FACT_DRIVER_FINDABLE) == 1;
    if (has_code(triage, CODE_UNSUPPORTED_PTX))
        return CODE_UNSUPPORTED_PTX;
    if (has_code(triage, CODE_NEEDS_NEWER_DRIVER))
        return CODE_NEEDS_NEWER_DRIVER;
    if (has_code(triage, CODE_INSUFFICIENT_DRIVER) && has_driver)
        return CODE_INSUFFICIENT_DRIVER;
    return CODE_NONE;
}

/* CUDA refuses the driver, or a library makes no handle on a driver that is below its toolkit's minimum. */
static bool driver_too_old(const struct triage *triage)
{
    int code = complaint_of_age(triage);
    if (code == CODE_NONE) {
        if (triage->class != CLASS_CREATE || !cite_old_driver(triage))
            return false;
        return conclude(triage, CAUSE_DRIVER_TOO_OLD, BLAME_CULPRIT, LIKELY);
    }
    blame_code(triage, code);
    if (cite_old_driver(triage))
        triage->verdict->confidence = CONFIRMED;
    return true;
}

/* The driver was upgraded and the machine not restarted. A process that started before that goes on working.
 */
static bool driver_mismatch(const struct triage *triage)
{
    bool never_started = start_has_failed(triage) || triage->class == CLASS_START;
    if (!never_started || !cite_mismatch(triage))
        return false;
    return conclude(triage, CAUSE_DRIVER_MISMATCH, BLAME_CULPRIT, LIKELY);
}

static bool may_be_the_drivers_fault(const struct triage *triage)
{
    /* cuDNN's and cuBLASLt's descriptors work with no driver. */
    if (triage->class == CLASS_DESCRIBE)
        return false;
    if (!is_math_library(triage->library) || triage->class == CLASS_CREATE)
        return true;
    /* A call on a null handle says nothing of the driver, unless that is known not to have started. */
    return fact_is(triage->facts, FACT_HANDLE, "live") || start_has_failed(triage);
}

/* The driver is missing, unusable or refused, so any call would have failed. */
bool rule_no_start(const struct triage *triage)
{
    if (!may_be_the_drivers_fault(triage))
        return false;
    return stub_driver(triage) || no_driver(triage) || no_device(triage) || driver_says_why(triage) ||
           driver_too_old(triage) || driver_mismatch(triage);
}
