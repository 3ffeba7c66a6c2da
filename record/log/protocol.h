/* What the helper asks of the shim, over the socket that is its standard input.
 * The two are built together, so this is no stored format; a helper of another release is refused. */
#ifndef RECORD_LOG_PROTOCOL_H
#define RECORD_LOG_PROTOCOL_H

#include <stdint.h>

/* cutriage HELPER_COMMAND incident FOLDER MILLISECONDS
 * cutriage HELPER_COMMAND exit FOLDER MILLISECONDS
 * cutriage HELPER_COMMAND verify ADDRESS MILLISECONDS, with the address of a struct check_order */
#define HELPER_COMMAND "helper-1"

/* Set by `cutriage run`, in hexadecimal, so that it can tell its own processes' logs from others. */
#define RUN_VARIABLE "CUTRIAGE_RUN_ID"

#define REQUEST_MAX_SIZE (4 << 20)

enum request_kind {
    REQUEST_READ_DEVICE, /* answered by a byte, 1 or 0, and after a 1 by the data */
    REQUEST_READ_HOST,
    REQUEST_READ_RESULT, /* as it is now, where READ_DEVICE gives a verified call's output as it was before */
    REQUEST_CHECKED,     /* `size` bytes of facts follow; `address` is an enum check */
    REQUEST_PRINT,       /* `size` bytes for the job's stderr follow; `address` is the incident's number */
    REQUEST_DONE,
};

struct request {
    uint64_t kind;
    uint64_t address;
    uint64_t size;
};

#endif
