/* What the kernel says about the driver and the GPUs, with no CUDA call. */
#ifndef PROBES_MACHINE_KERNEL_DRIVER_H
#define PROBES_MACHINE_KERNEL_DRIVER_H

#include "record/text.h"

void kernel_driver_probe(struct text *facts);

/* Finds the release in the first line of /proc/driver/nvidia/version. False if it has none. */
bool kernel_module_release(const char *line, struct text *release);

struct xid_line {
    int number;
    char pci[16]; /* 0000:3b:00 */
    int pid;      /* 0 if it names none */
    bool names_slice;
    bool has_page, was_written;
    int64_t page;         /* of the address that an Xid 31 is about */
    int64_t microseconds; /* since the machine started */
};

/* Reads one record of /dev/kmsg. False if it is no Xid. */
bool xid_parse(const char *record, struct xid_line *xid);
void xid_add_facts(struct text *facts, int index, const struct xid_line *line, int64_t seconds_now);

#endif
