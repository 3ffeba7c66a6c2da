/* CUTRIAGE_VERIFY: what the shim asks the helper to check, and what can come of it. */
#ifndef RECORD_LOG_CHECKS_H
#define RECORD_LOG_CHECKS_H

#include "record/call/call.h"
#include "record/log/format.h"

enum check {
#define CHECK(name, ...) CHECK_##name,
#include "record/log/checks.def"
#undef CHECK
    CHECK_COUNT,
    CHECK_FIRST_UNVERIFIED = CHECK_TOO_LOOSE,
};

_Static_assert(CHECK_COUNT <= CHECKS_CAPACITY, "stored layout");

#define CHECK_FACTS_SIZE 2048
#define KEPT_RANGES_MAX 256

struct address_range {
    uint64_t start, size;
};

/* The helper reads this from the job's memory. Like record/log/protocol.h, it is no stored format. */
struct check_order {
    struct call call;
    uint64_t addresses[OPERAND_COUNT];
    /* Where the call adds to its own output and only a part of that was copied first: which part. */
    bool is_partly_kept;
    int kept_count;
    struct address_range kept[KEPT_RANGES_MAX];
};

#endif
