#include "probes/machine/kernel_driver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/log/facts.h"

#define XIDS_KEPT 8
#define KERNEL_RECORDS_MAX 200000

/* The open and the closed module word the line differently. In both it is the first dotted number. */
bool kernel_module_release(const char *line, struct text *release)
{
    for (const char *word = line; *word; word += strspn(word, " \t\n")) {
        size_t length = strcspn(word, " \t\n");
        if (strspn(word, "0123456789.") == length && memchr(word, '.', length)) {
            text_add_bytes(release, word, length);
            return true;
        }
        word += length;
    }
    return false;
}

static void add_kernel_module(struct text *facts)
{
    FILE *file = fopen("/proc/driver/nvidia/version", "re");
    if (!file) {
        if (errno == ENOENT)
            fact_add_text(facts, FACT_KERNEL_MODULE, "");
        return;
    }
    char line[256], buffer[32];
    struct text release = TEXT_OVER(buffer);
    if (fgets(line, sizeof line, file) && kernel_module_release(line, &release))
        fact_add_text(facts, FACT_KERNEL_MODULE, buffer);
    fclose(file);
}

/* "... faulted @ 0x7fd7_90743000. Fault is of type FAULT_PDE ACCESS_TYPE_VIRT_READ". A process's name comes
 * earlier in the line, and may be anything. */
static void read_page(const char *text, struct xid_line *xid)
{
    static const char opening[] = " faulted @ 0x";
    const char *found = NULL;
    for (const char *at = text; (at = strstr(at, opening)); at++)
        found = at;
    if (!found)
        return;
    char *end;
    uint64_t page = strtoull(found + strlen(opening), &end, 16);
    if (*end == '_')
        page = page << 32 | strtoull(end + 1, &end, 16);
    xid->has_page = page <= INT64_MAX && text_starts_with(end, ". Fault is of type");
    xid->page = (int64_t)page;
    xid->was_written = strstr(end, "_WRITE") || strstr(end, "_ATOMIC");
}

/* "4,1203,8812345678,-;NVRM: Xid (PCI:0000:3b:00): 79, pid=..."; old drivers leave out "PCI:", and under MIG
 * the address is followed by " GPU-I:05". */
bool xid_parse(const char *record, struct xid_line *xid)
{
    static const char opening[] = ";NVRM: Xid (";
    const char *at = strchr(record, ';'), *sequence = strchr(record, ',');
    const char *time = sequence ? strchr(sequence + 1, ',') : NULL;
    if (!at || !time || time > at || !text_starts_with(at, opening))
        return false;
    at += strlen(opening);
    if (text_starts_with(at, "PCI:"))
        at += strlen("PCI:");
    size_t length = strspn(at, "0123456789abcdef:");
    const char *number = strstr(at, "): ");
    if (!length || length >= sizeof xid->pci || !number)
        return false;
    *xid = (struct xid_line){.number = (int)strtol(number + strlen("): "), NULL, 10),
                             .microseconds = strtoll(time + 1, NULL, 10)};
    memcpy(xid->pci, at, length);
    xid->names_slice = text_starts_with(at + length, " GPU-I:");
    const char *pid = strstr(number, " pid=");
    if (pid)
        xid->pid = (int)strtol(pid + strlen(" pid="), NULL, 10);
    read_page(number, xid);
    return xid->number > 0;
}

void xid_add_facts(struct text *facts, int index, const struct xid_line *line, int64_t seconds_now)
{
    fact_add_at(facts, FACT_XID, index, line->number);
    fact_add_text_at(facts, FACT_XID_PCI, index, line->pci);
    fact_add_at(facts, FACT_XID_PID, index, line->pid);
    fact_add_at(facts, FACT_XID_SLICE, index, line->names_slice);
    fact_add_at(facts, FACT_XID_AGE, index, seconds_now - line->microseconds / 1000000);
    if (line->has_page) {
        fact_add_at(facts, FACT_XID_PAGE, index, line->page);
        fact_add_at(facts, FACT_XID_WRITE, index, line->was_written);
    }
}

/* Most machines let only root read the kernel's log. */
static void add_xids(struct text *facts)
{
    int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (log < 0)
        return;
    struct xid_line latest[XIDS_KEPT], xid;
    char record[8192];
    int count = 0;
    for (int i = 0; i < KERNEL_RECORDS_MAX; i++) {
        ssize_t length = read(log, record, sizeof record - 1);
        /* EPIPE says only that some records were overwritten. */
        if (length == 0 || (length < 0 && errno != EPIPE))
            break;
        record[length > 0 ? length : 0] = '\0';
        if (xid_parse(record, &xid))
            latest[count++ % XIDS_KEPT] = xid;
    }
    close(log);
    for (int i = 0; i < count && i < XIDS_KEPT; i++)
        xid_add_facts(facts, i, &latest[(count - 1 - i) % XIDS_KEPT], clock_now() / SECOND);
}

void kernel_driver_probe(struct text *facts)
{
    add_kernel_module(facts);
    add_xids(facts);
}
