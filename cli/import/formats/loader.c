/* The dynamic loader's complaints about NVIDIA's libraries, and the frameworks' reports of them. */
#include <ctype.h>

#include "cli/import/formats.h"

#define SYMBOL_REACH 400

/* The file name of one of NVIDIA's libraries. Those of TensorRT and CUPTI are left out: few jobs need them.
 */
static bool scan_library(const char **at, struct word *name)
{
    static const char *const stems[] = {"cudnn",    "cublas",   "cudart", "cufft",     "curand",
                                        "cusolver", "cusparse", "nvrtc",  "nvJitLink", "nvcuda"};
    const char *end = *at;
    bool is_known = scan(&end, "libcuda.so.1");
    if (!is_known) {
        scan(&end, "lib");
        for (size_t i = 0; i < COUNT_OF(stems) && !is_known; i++)
            is_known = scan(&end, stems[i]);
        if (!is_known || !(scan(&end, ".") || scan(&end, "%w.", name)) ||
            !(scan(&end, "so.%v", &(struct version){0}) || scan(&end, "so") || scan(&end, "dll")))
            return false;
    }
    struct text text = TEXT_OVER(name->text);
    for (; *at < end; ++*at)
        if (!scan_is_blank(**at))
            text_add_char(&text, **at);
    return true;
}

static bool is_driver(const struct word *name)
{
    return strcasestr(name->text, "cuda.");
}

/* Only cuDNN's absence has a cause of its own name, so that of the others is no more than a lead to it. */
static void lead_to_absence(struct reading *reading, const struct word *name, bool is_fatal)
{
    if (is_driver(name))
        reading_message(reading, MESSAGE_DRIVER_NOT_LOADED, name->text, "");
    else if (!is_fatal)
        reading_message(reading, MESSAGE_LIBRARY_WARNED_OF, name->text, "");
    else if (strcasestr(name->text, "cudnn"))
        reading_message(reading, MESSAGE_CUDNN_NOT_LOADED, name->text, "");
    else
        reading_message(reading, MESSAGE_LIBRARY_NOT_LOADED, name->text, "");
}

static bool lead_to_mixture(struct reading *reading, const struct word *name)
{
    if (is_driver(name))
        return false;
    reading_message(reading, MESSAGE_SYMBOL_MISSING, name->text, "");
    return true;
}

/* "FILE: REASON". The trigger is the start of the file's name. */
static bool read_reason(struct reading *reading, const struct format *format, const char **at)
{
    struct word name;
    *at = format_start(format, *at);
    if (!scan_library(at, &name))
        return false;
    if (scan(at, ": undefined symbol"))
        return lead_to_mixture(reading, &name);
    if (!scan(at, ": cannot open shared object"))
        return false;
    lead_to_absence(reading, &name, true);
    return true;
}

/* Where a framework's own library lacks the symbol, the symbol's version names the one that should have it.
 */
static bool read_symbol(struct reading *reading, const struct format *format, const char **at)
{
    struct word name;
    for (int left = SYMBOL_REACH; format->text && left; left--, ++*at)
        if (!isalnum((unsigned char)**at) && **at != '_' && !scan_is_blank(**at))
            break;
    return (!format->text || scan(at, format->text)) && scan_library(at, &name) &&
           lead_to_mixture(reading, &name);
}

/* Any job that imports TensorFlow may print this and go on, so the loader's reason must not count again. */
static bool read_warning(struct reading *reading, const struct format *format, const char **at)
{
    (void)format;
    struct word name;
    if (!scan_library(at, &name))
        return false;
    const char *reason = *at;
    if (scan(&reason, "; dlerror:") && scan_library(&reason, &name) &&
        scan(&reason, ": cannot open shared object"))
        *at = reason;
    lead_to_absence(reading, &name, false);
    return true;
}

/* A part that lacks a symbol is there, and the loader's reason tells the cause. */
static bool read_cudnn_part(struct reading *reading, const struct format *format, const char **at)
{
    (void)format;
    if (!ahead(*at, SYMBOL_REACH, "undefined symbol"))
        reading_message(reading, MESSAGE_CUDNN_PART_NOT_LOADED, "", "");
    return true;
}

const struct format loader_formats[] = {
    {"Could not load dynamic library", read_warning, 0, NULL},
    {"Could not dlopen library", read_warning, 0, NULL},
    {"Could not load library libcudnn_", read_cudnn_part, 0, NULL},
    {"Could not load library cudnn_", read_cudnn_part, 0, NULL},
    {"libcu", read_reason, 0, NULL},
    {"libnv", read_reason, 0, NULL},
    {"undefined symbol:", read_symbol, 0, ", version"},
    {"not defined in file", read_symbol, 0, NULL},
    {0},
};
