/* CUDA could not start at all, so every call fails whatever its arguments. */
#include <string.h>

#include "verdict/analysis/versions.h"
#include "verdict/rules/rules.h"
#include "verdict/tables/tables.h"

#define NVML_VERSION_MISMATCH 18

/* cuDNN's and cuBLASLt's descriptors work with no driver. */
static bool needs_driver(const struct triage *triage)
{
    if (triage->class == CLASS_DESCRIBE)
        return false;
    return !is_math_library(triage->library) || triage->class == CLASS_CREATE ||
           fact_is(triage->facts, FACT_HANDLE, "live");
}

/* Whether the driver gave this code to the call, or to the process's last attempt to start it. */
static bool start_gave(const struct triage *triage, int code)
{
    return has_code(triage, code) || fact_value(triage->facts, FACT_START_STATUS) == code ||
           fact_value(triage->facts, FACT_DRIVER_CUDA_STATUS) == code;
}

static void cite(const struct triage *triage, int code, const char *meaning)
{
    BECAUSE(triage, "start-status", "CUDA gave %s (%d): %s", status_of_driver(code).name, code, meaning);
}

static bool stub_driver(const struct triage *triage)
{
    const struct library_entry *driver = versions_find(triage->log, LIBRARY_DRIVER, NULL);
    bool says_so = start_gave(triage, CODE_STUB_LIBRARY);
    if (!says_so &&
        !(driver && strstr(driver->path, "/stubs/") && fact_value(triage->facts, FACT_DEVICE_COUNT) <= 0))
        return false;
    if (says_so)
        cite(triage, CODE_STUB_LIBRARY, "the driver is only a stub, meant for linking");
    if (driver)
        BECAUSE(triage, "driver-path", "the driver that was loaded is %s", driver->path);
    return conclude(triage, CAUSE_STUB_DRIVER, BLAME_CULPRIT, says_so ? CONFIRMED : LIKELY);
}

static bool no_driver(const struct triage *triage)
{
    int code = triage->status.cuda_code;
    bool says_so = code == CODE_INSUFFICIENT_DRIVER || code == CODE_SHARED_OBJECT_INIT_FAILED;
    bool fits =
        says_so || triage->status.meaning == MEANING_NOT_INITIALIZED || triage->library == LIBRARY_DRIVER;
    int64_t findable = fact_value(triage->facts, FACT_DRIVER_FINDABLE);
    if (fact_value(triage->facts, FACT_DRIVER_LOADED) != 0 || findable == 1 || !fits)
        return false;
    BECAUSE(triage, "driver-not-loaded", "the driver's library, libcuda.so.1, %s",
            findable ? "was never loaded" : "is nowhere on the library path");
    const char *module = fact_text(triage->facts, FACT_KERNEL_MODULE);
    if (module && *module)
        BECAUSE(triage, "kernel-module",
                "NVIDIA's kernel module %s is running, so only the library is out of reach", module);
    else if (module)
        BECAUSE(triage, "no-kernel-module", "no NVIDIA kernel module is to be seen either");
    if (findable == 0)
        return conclude(triage, CAUSE_NO_DRIVER, BLAME_CULPRIT, says_so ? CONFIRMED : LIKELY);
    /* NVML comes with the driver. */
    bool has_nvml = fact_value(triage->facts, FACT_NVML_STATUS) == 0;
    return conclude(triage, CAUSE_NO_DRIVER, BLAME_CULPRIT, says_so && !has_nvml ? LIKELY : POSSIBLE);
}

static bool no_device(const struct triage *triage)
{
    if (start_gave(triage, CODE_NO_DEVICE))
        cite(triage, CODE_NO_DEVICE, "the driver loaded, but found no GPU that it may use");
    else if (fact_value(triage->facts, FACT_DEVICE_COUNT) == 0)
        BECAUSE(triage, "device-count", "the driver counts no GPU");
    else
        return false;
    const char *visible = fact_text(triage->facts, FACT_VISIBLE_DEVICES);
    int64_t installed = fact_value(triage->facts, FACT_NVML_DEVICES);
    if (visible)
        BECAUSE(triage, "visible-devices", "CUDA_VISIBLE_DEVICES is set to \"%s\"", visible);
    if (installed > 0)
        BECAUSE(triage, "installed-devices", "the machine has %" PRId64 " GPU%s", installed,
                installed > 1 ? "s" : "");
    else if (fact_is(triage->facts, FACT_KERNEL_MODULE, ""))
        BECAUSE(triage, "no-kernel-module", "no NVIDIA kernel module is to be seen");
    return conclude(triage, CAUSE_NO_DEVICE, BLAME_CULPRIT, CONFIRMED);
}

/* A forward-compatibility package is meant to be newer than the module. */
static bool cite_mismatch(const struct triage *triage)
{
    const struct library_entry *driver = versions_find(triage->log, LIBRARY_DRIVER, NULL);
    const char *module = fact_text(triage->facts, FACT_KERNEL_MODULE);
    bool differ = driver && driver->version[0] && module && *module && strcmp(driver->version, module) != 0;
    bool nvml_agrees = fact_value(triage->facts, FACT_NVML_STATUS) == NVML_VERSION_MISMATCH;
    if (differ)
        BECAUSE(triage, "driver-versions",
                "the driver's library is %s (%s), and the running kernel module is %s", driver->version,
                driver->path, module);
    else if (nvml_agrees)
        BECAUSE(
            triage, "nvml-mismatch",
            "NVIDIA's management library says that the driver's files and its running kernel module differ");
    return nvml_agrees || (differ && !strstr(driver->path, "compat"));
}

/* A process that started before an upgrade goes on working. */
static bool driver_mismatch(const struct triage *triage)
{
    bool never_started = fact_value(triage->facts, FACT_START_STATUS) > 0 || triage->class == CLASS_START;
    return never_started && cite_mismatch(triage) &&
           conclude(triage, CAUSE_DRIVER_MISMATCH, BLAME_CULPRIT, LIKELY);
}

static bool by_code_alone(const struct triage *triage)
{
    static const struct {
        int code;
        enum cause cause;
        enum confidence confidence;
        const char *meaning;
    } codes[] = {
        {CODE_DRIVER_MISMATCH, CAUSE_DRIVER_MISMATCH, CONFIRMED,
         "the driver's library and its kernel module do not match"},
        {CODE_COMPAT_NOT_SUPPORTED, CAUSE_DRIVER_MISMATCH, CONFIRMED,
         "the driver's library is newer than its kernel module, which this GPU does not allow"},
        {CODE_SYSTEM_NOT_READY, CAUSE_FABRIC_NOT_READY, LIKELY,
         "a service that the driver needs is not running"},
        {CODE_DEVICES_UNAVAILABLE, CAUSE_DEVICE_BUSY, LIKELY, "the GPU is busy or unavailable"},
    };
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (start_gave(triage, codes[i].code)) {
            cite(triage, codes[i].code, codes[i].meaning);
            if (codes[i].cause == CAUSE_DRIVER_MISMATCH)
                cite_mismatch(triage);
            return conclude(triage, codes[i].cause, BLAME_CULPRIT, codes[i].confidence);
        }
    return false;
}

/* From CUDA 11 a runtime may be newer than the driver within one major. */
static bool cite_old_driver(const struct triage *triage)
{
    int64_t driver = fact_value(triage->facts, FACT_DRIVER_CUDA);
    struct version toolkit = versions_toolkit(triage->log, triage->call->shape);
    int64_t needed =
        (int64_t)toolkit.major * 1000 + (toolkit.major < 11 && toolkit.minor > 0 ? toolkit.minor * 10 : 0);
    if (driver > 0 && driver < needed) {
        BECAUSE(triage, "driver-version",
                "the driver supports CUDA up to %" PRId64 ".%" PRId64 ", and this program needs %" PRId64
                ".%" PRId64,
                driver / 1000, driver % 1000 / 10, needed / 1000, needed % 1000 / 10);
        return true;
    }
    const struct release *release = release_find(toolkit);
    const char *installed = versions_driver_release(triage->incident);
    if (!release || !installed || driver > needed ||
        version_compare(version_parse(installed), version_parse(release->least_driver)) >= 0)
        return false;
    BECAUSE(triage, "driver-release", "the driver is %s, and this program's CUDA needs %s or later",
            installed, release->least_driver);
    return true;
}

static bool driver_too_old(const struct triage *triage)
{
    bool is_loaded = fact_value(triage->facts, FACT_DRIVER_LOADED) == 1;
    bool refused = has_code(triage, CODE_INSUFFICIENT_DRIVER) &&
                   (is_loaded || fact_value(triage->facts, FACT_DRIVER_FINDABLE) == 1);
    bool says_so =
        refused || has_code(triage, CODE_NEEDS_NEWER_DRIVER) || has_code(triage, CODE_UNSUPPORTED_PTX);
    if (has_code(triage, CODE_UNSUPPORTED_PTX))
        BECAUSE(triage, "start-status",
                "the driver has to compile a kernel's PTX, which is from a newer CUDA than it knows");
    else if (says_so)
        BECAUSE(triage, "start-status", "there is a driver, and CUDA refused it as too old");
    bool is_older = (says_so || triage->class == CLASS_CREATE) && cite_old_driver(triage);
    return (says_so || is_older) &&
           conclude(triage, CAUSE_DRIVER_TOO_OLD, BLAME_CULPRIT, says_so && is_older ? CONFIRMED : LIKELY);
}

bool rule_no_start(const struct triage *triage)
{
    /* A call on a null handle says nothing of the driver, unless that is known not to have started. */
    if (!needs_driver(triage) &&
        (triage->class == CLASS_DESCRIBE || fact_value(triage->facts, FACT_START_STATUS) <= 0))
        return false;
    return stub_driver(triage) || no_driver(triage) || no_device(triage) || by_code_alone(triage) ||
           driver_too_old(triage) || driver_mismatch(triage);
}
