/* What is left of a crash: a kernel's assertion, compute-sanitizer's report, a core dump's progress, an Xid,
 * a signal's backtrace. */
#include <signal.h>

#include "cli/import/formats.h"
#include "cli/render/short_name.h"
#include "verdict/tables/exceptions.h"
#include "verdict/tables/statuses.h"

#define REPORT_REACH 2000
#define BACKTRACE_REACH 3000
#define NEXT_FRAME_REACH 600

/* PyTorch's two commonest have rows of their own, which say what they mean. */
#define INDEX_ASSERTION "Assertion (?: srcIndex < srcSelectDimSize | ind >= 0 && ind < ind_dim_size )"
#define LABEL_ASSERTION "Assertion (?: t >= 0 && t | cur_target >= 0 && cur_target ) < n_classes"

static bool read_assertion(struct reading *reading, const struct format *format, struct match *match)
{
    if (ahead(match, 0, INDEX_ASSERTION " | " LABEL_ASSERTION) ||
        !follows(match, "Assertion (.{1,400}?) failed"))
        return false;
    reading_message(reading, format->detail, field_quotation(match, 1).text, "");
    return true;
}

/* "at [0xOFFSET in] [TYPE] KERNEL(PARAMETERS)[+0xOFFSET] [in FILE:LINE] by thread" */
static struct quotation read_faulting_kernel(struct match *match)
{
    struct quotation kernel = {"a kernel"};
    if (!follows(match, "at (?: 0x[\\da-f\\n]++ in )? (?: [^(<]{1,200}? : \\d++ : )? ([\\w:\\n]{1,200}?)"
                        "(?= [<(+] | by thread )"))
        return kernel;
    struct text text = TEXT_OVER(kernel.text);
    struct quotation declaration = field_quotation(match, 1);
    const char *after_type = strrchr(declaration.text, ' ');
    text_printf(&text, "the kernel %s", after_type ? after_type + 1 : declaration.text);
    if (ahead(match, REPORT_REACH,
              "by thread | in (?: [^()]{0,300} / )? ([\\w.-]{1,60} : \\d++) by thread") &&
        has_field(match, 1))
        text_printf(&text, " (%s)", field_name(match, 1).text);
    return kernel;
}

/* Past the end by less than the buffer's own size is an overrun. Further on, the buffer is only the nearest.
 */
static void read_nearest_allocation(struct reading *reading, struct match *match)
{
    if (!follows(
            match,
            "and is ([\\d,\\n]{1,12}+) bytes after the nearest allocation at \\w+? of size ([\\d,\\n]{1,18}+)"))
        return;
    int64_t beyond = field_number(match, 1), size = field_number(match, 2);
    if (beyond <= size)
        reading_message(reading, MESSAGE_SANITIZER_OVERRUN, size_text(beyond).string, size_text(size).string);
}

static bool read_bad_access(struct reading *reading, const struct format *format, struct match *match)
{
    struct word access;
    snprintf(access.text, sizeof access.text, "%.8s of %" PRId64 " bytes in %.8s memory",
             field_name(match, 2).text, field_number(match, 3), field_name(match, 1).text);
    reading_message(reading, format->detail, read_faulting_kernel(match).text, access.text);
    if (!seek(
            match, REPORT_REACH,
            "Invalid __ | (?: Address | Access (?:at|to) ) 0x ([\\da-f\\n]++) is (?: (misaligned) | out of bounds )") ||
        !has_field(match, 1))
        return true;
    struct word address = field_name(match, 1);
    bool is_in_first_page = strlen(address.text + strspn(address.text, "0")) <= strlen("fff");
    if (has_field(match, 2))
        reading_message(reading, MESSAGE_SANITIZER_MISALIGNED, address.text, "");
    else if (is_in_first_page && strstr(access.text, "global"))
        reading_message(reading, MESSAGE_SANITIZER_NULL, address.text, "");
    else
        read_nearest_allocation(reading, match);
    return true;
}

static bool read_api_error(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct failure failure = {0};
    if (!status_follows(match, &failure))
        return false;
    if (seek(match, 200, "on CUDA API call to " NAME "\\."))
        failure_set_api(&failure, field_name(match, 1).text);
    reading_tell(reading, &failure);
    return true;
}

/* "#0 0x7462c3bac620 _Z4blurPf". The field runs on from the address into the name, and whatever words follow.
 */
#define DUMP_FRAME "\\# \\d{1,2}+ \\s?+ 0x ( [\\w\\s$]{5,1500}+ )"
#define NEXT_DUMP_FRAME_REACH 80

static bool read_name_in_frame(const struct match *match, struct text *name)
{
    int word = 0;
    for (const char *at = match->fields[1].start; at < match->fields[1].end; at++) {
        word += window_gap_before(match->window, at) >= GAP_SPACE;
        if (word == 1 && *at != ' ' && *at != '\n')
            text_add_char(name, *at);
    }
    return name->length > 0;
}

static struct quotation read_dumped_kernel(struct match *match)
{
    struct quotation kernel = {"a kernel"};
    for (size_t reach = REPORT_REACH;
         ahead(match, reach, DUMP_FRAME " | Detected an exception") && has_field(match, 1);
         reach = NEXT_DUMP_FRAME_REACH) {
        char buffer[1536];
        struct text name = TEXT_OVER(buffer);
        match->at = match->fields[0].end;
        if (!read_name_in_frame(match, &name))
            continue;
        struct text text = TEXT_OVER(kernel.text);
        text_add(&text, "the kernel ");
        short_name_add(&text, buffer);
    }
    return kernel;
}

/* The driver's progress lines name the kernel, unless the warp had exited. The outermost frame is the kernel.
 */
static bool read_core_dump(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    const struct exception *exception = exception_find(field_number(match, 1));
    enum cause cause = status_sense(status_of_driver(exception->code))->cause;
    enum message_kind kind = MESSAGE_DUMPED_CRASH;
    if (cause == message_cause(MESSAGE_DUMPED_ASSERTION))
        kind = MESSAGE_DUMPED_ASSERTION;
    else if (cause == message_cause(MESSAGE_DUMPED_BAD_ADDRESS))
        kind = MESSAGE_DUMPED_BAD_ADDRESS;
    reading_message(reading, kind, read_dumped_kernel(match).text, exception->meaning);
    return true;
}

static bool read_xid(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    int64_t number = field_number(match, 1);
    for (size_t i = 0; i < reading->xid_count; i++)
        if (reading->xids[i] == number)
            return true;
    if (reading->xid_count < XIDS_MAX)
        reading->xids[reading->xid_count++] = number;
    return true;
}

/* A frame in one of NVIDIA's libraries, as gdb, UCX, glog, glibc and the kernel print them: by the function,
 * which is field 1, or by the file, which is field 2. */
#define STEM "(?: cublas | cudnn | cusolver )"
#define FRAME                                                                                         \
    "(?: 0x[\\da-f\\n]{4,17} (?: in | \\(unknown\\) | \\s\\d++ )? | \\.so[.\\d]*+ \\( ) (?-i: (" STEM \
    " [A-Z] \\w{1,56}+ ) )"                                                                           \
    "| (?| \\) (?:from|at) [^()]{0,200}? lib(" STEM ") \\w*+ \\.so"                                   \
    "    | lib(" STEM ") \\w*+ \\.so[.\\d]*+ (?= \\[ | \\( \\w*+ \\+ | \\+0x ) )"
#define ANOTHER_SIGNAL \
    "signal | (?-i:SIG[A-Z]{3}) | Segmentation fault | Floating point exception | segfault at | trap "

/* The process died inside a library if any frame is there. The outermost is the call that the program made.
 */
static bool read_backtrace(struct reading *reading, const struct format *format, struct match *match)
{
    struct failure failure = {.signal = format->detail ?: (int)field_number(match, 1)};
    size_t reach = BACKTRACE_REACH;
    for (; ahead(match, reach, FRAME " | " ANOTHER_SIGNAL); reach = NEXT_FRAME_REACH) {
        if (has_field(match, 1)) {
            failure = (struct failure){.signal = failure.signal};
            failure_set_api(&failure, field_word(match, 1).text);
            match->at = match->fields[1].start + strlen(failure.api.text);
        } else if (has_field(match, 2)) {
            failure.library = failure.library ?: library_of_function(field_name(match, 2).text);
            match->at = match->fields[0].end;
        } else {
            break;
        }
    }
    if (!failure.library)
        return false;
    reading_tell(reading, &failure);
    return true;
}

#define COORDINATES "[[(] [\\d,\\n]{5,40}+ [\\])]"

/* clang-format off */
const struct format crash_formats[] = {
    {"thread: " COORDINATES, read_assertion, MESSAGE_KERNEL_ASSERTION, NULL},
    {INDEX_ASSERTION, read_message, MESSAGE_INDEX_ASSERTION, NULL},
    {LABEL_ASSERTION, read_message, MESSAGE_LABEL_ASSERTION, NULL},

    {"Invalid __(global|shared|local|constant)__ (read|write|atomic) of size " NUMBER " (?:bytes)?", read_bad_access, MESSAGE_SANITIZER_BAD_ACCESS, NULL},
    {"Use-after-free on allocation of size", read_message, MESSAGE_SANITIZER_FREED, NULL},
    {"Barrier error detected\\. (?: Divergent | Invalid )", read_message, MESSAGE_SANITIZER_BARRIER, NULL},
    {"Program hit", read_api_error, 0, NULL},

    {"Detected an exception of type CUDBG_EXCEPTION_ [\\w\\n]{1,60}+ \\( " NUMBER " \\)", read_core_dump, 0, NULL},

    /* Databases have transactions called Xid, with an equals sign or a longer number, and network cards have an XID. */
    {"Xid \\( (?:PCI:)? [\\da-f:.\\n]{5,20}+ (?: GPU-I: [^)]{1,20}+ )? \\): " NUMBER, read_xid, 0, NULL},
    {"Xid (?-i: (?<=Xid|XID) ) (?:error)? :? (\\d{1,3}+) (?! [\\d:.]\\d | \\w{0,2} , IRQ )", read_xid, 0, NULL},
    {"has fallen off the bus", read_message, MESSAGE_OFF_THE_BUS, NULL},

    {"signal :? (4|7|8|11) (?!\\d)", read_backtrace, 0, NULL},
    {"SIGSEGV", read_backtrace, SIGSEGV, NULL},
    {"SIGFPE", read_backtrace, SIGFPE, NULL},
    {"SIGBUS", read_backtrace, SIGBUS, NULL},
    {"SIGILL", read_backtrace, SIGILL, NULL},
    {"Segmentation fault", read_backtrace, SIGSEGV, NULL},
    {"segfault at", read_backtrace, SIGSEGV, NULL},
    {"Floating point exception", read_backtrace, SIGFPE, NULL},
    {"trap divide error", read_backtrace, SIGFPE, NULL},
    {0},
};
/* clang-format on */
