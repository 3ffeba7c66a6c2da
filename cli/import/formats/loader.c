/* The dynamic loader's complaints about NVIDIA's libraries, and the frameworks' reports of them. */
#include "cli/import/formats.h"

/* The file name of one of NVIDIA's libraries, as one field. Those of TensorRT and CUPTI are left out: few
 * jobs need them. */
#define LIBRARY                                                                                                                         \
    "( libcuda\\.so\\.1 | libnvidia-ml\\.so\\.1 | (?:lib)? (?: cudnn | cublas | cudart | cufft | curand | cusolver | cusparse | nvrtc " \
    "| nvJitLink | nvcuda ) [\\w\\n]{0,40}+ \\. (?: dll | so (?: \\. \\d{1,6}+ ){0,3}+ ) )"

enum absence { ABSENCE_FATAL, ABSENCE_WARNED_OF };

static bool is_driver(const struct word *name)
{
    return strcasestr(name->text, "cuda.") || strcasestr(name->text, "nvidia-ml");
}

static bool read_absence(struct reading *reading, const struct format *format, struct match *match)
{
    struct word name = field_name(match, 1);
    enum message_kind kind = MESSAGE_LIBRARY_NOT_LOADED;
    if (is_driver(&name))
        kind = MESSAGE_DRIVER_NOT_LOADED;
    else if (format->detail == ABSENCE_WARNED_OF)
        kind = MESSAGE_LIBRARY_WARNED_OF;
    else if (strcasestr(name.text, "cudnn"))
        kind = MESSAGE_CUDNN_NOT_LOADED;
    reading_message(reading, kind, name.text, "");
    return true;
}

static bool read_missing_symbol(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct word name = field_name(match, 1);
    if (is_driver(&name))
        return false;
    reading_message(reading, MESSAGE_SYMBOL_MISSING, name.text, "");
    return true;
}

static bool read_missing_function(struct reading *reading, const struct format *format, struct match *match)
{
    reading_message(reading, format->detail, field_word(match, 1).text, "");
    return true;
}

/* "FILE: REASON". The row has matched only the start of the file's name. */
static bool read_reason(struct reading *reading, const struct format *format, struct match *match)
{
    match->at = match->start;
    if (follows(match, LIBRARY " : undefined symbol"))
        return read_missing_symbol(reading, format, match);
    return follows(match,
                   LIBRARY " (?: : (?: cannot open shared object | wrong ELF class | invalid ELF header "
                           "| file too short ) | (?: => | is | was | \\.\\*\\[0-9\\] )? not found )") &&
           read_absence(reading, format, match);
}

/* Any job that imports TensorFlow may print this and go on, so the loader's reason must not count again. */
static bool read_warning(struct reading *reading, const struct format *format, struct match *match)
{
    follows(match, "; dlerror: " LIBRARY " : cannot open shared object");
    return read_absence(reading, format, match);
}

/* A part that lacks a symbol is there, and the loader's reason tells what is wrong. */
static bool read_cudnn_part(struct reading *reading, const struct format *format, struct match *match)
{
    return ahead(match, 400, "undefined symbol") || read_message(reading, format, match);
}

/* A library that has a reason after it is left to that. */
#define THE_FILE " (?:shared)? (?: library | module | dll )? :? " LIBRARY " (?! .{0,200}? undefined symbol )"

/* clang-format off */
const struct format loader_formats[] = {
    {"Could not (?: load dynamic | dlopen ) library " LIBRARY, read_warning, ABSENCE_WARNED_OF, NULL},
    {"Could not load library (?:lib)? cudnn_", read_cudnn_part, MESSAGE_CUDNN_PART_NOT_LOADED, NULL},
    {"Unable to load any of \\{libcudnn", read_message, MESSAGE_CUDNN_PART_NOT_LOADED, NULL},
    {"Could not locate cudnn_", read_message, MESSAGE_CUDNN_PART_NOT_FOUND, NULL},
    {"Could not locate zlibwapi", read_message, MESSAGE_ZLIB_NOT_FOUND, NULL},
    {"libcu", read_reason, ABSENCE_FATAL, NULL},
    {"libnv", read_reason, ABSENCE_FATAL, NULL},
    {"cu (?= [a-z_]{3,24}+ 64_ )", read_reason, ABSENCE_FATAL, NULL},
    {"Could not (?:find|load|open|locate)" THE_FILE, read_absence, ABSENCE_FATAL, NULL},
    {"Cannot (?:find|load|open)" THE_FILE, read_absence, ABSENCE_FATAL, NULL},
    {"Failed to (?:load|open|dlopen)" THE_FILE, read_absence, ABSENCE_FATAL, NULL},
    {"Unable to (?:load|open|dlopen)" THE_FILE, read_absence, ABSENCE_FATAL, NULL},
    {"LoadLibrary failed with error 126 .{1,400}? (onnxruntime_providers_cuda\\.dll)", read_message, MESSAGE_DEPENDENCY_NOT_LOADED, NULL},
    {"version " LIBRARY " not found", read_message, MESSAGE_VERSION_MISSING, NULL},
    /* Where a framework's own library lacks the symbol, the symbol's version names the one that should have it. */
    {"undefined symbol: [\\w\\s]{0,400}+ , version " LIBRARY, read_missing_symbol, 0, NULL},
    {"undefined symbol: (?-i: (?= ( (?: cublas | cudnn | cusolver | cusparse | cuda | nccl | __nvJitLink ) [A-Z] \\w{1,50}+ ) ) )", read_missing_function, MESSAGE_FUNCTION_MISSING, NULL},
    {"undefined symbol: (?-i: (?= ( cu [A-Z] \\w{1,50}+ ) ) )", read_missing_function, MESSAGE_DRIVER_FUNCTION_MISSING, NULL},
    {"not defined in file " LIBRARY, read_missing_symbol, 0, NULL},
    {0},
};
/* clang-format on */
