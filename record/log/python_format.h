/* The stored layout of Python stacks, in the extra file "python". */
#ifndef RECORD_LOG_PYTHON_FORMAT_H
#define RECORD_LOG_PYTHON_FORMAT_H

#include "record/log/entries.h"
#include "record/log/tables.h"

/* The first stacks are kept for ever, since graphs and allocations refer to them for days. Code that is made
 * at run time never stops adding stacks, so the later ones go into an array that wraps. */
enum python_table {
    PYTHON_KEPT_STACKS,   /* words */
    PYTHON_RECENT_STACKS, /* words; wraps, at a power of two */
    PYTHON_NAMES,         /* terminated UTF-8 strings: files and functions */
};

enum python_value {
    PYTHON_VALUE_STATE,   /* enum python_state */
    PYTHON_VALUE_VERSION, /* as PY_VERSION_HEX has it; 0 if it is not known */
};

enum python_state {
    PYTHON_ABSENT,
    PYTHON_RECORDED,
    PYTHON_UNKNOWN_INTERPRETER,
    PYTHON_DEBUG_BUILD,
    PYTHON_FAILED_CHECK,
};

/* A stack's id is 1 more than the position of its first word among the kept stacks. With this bit, the rest
 * is the low bits of that position among the recent ones. */
#define PYTHON_ID_RECENT 0x80000000U
#define PYTHON_RECENT_POSITION 0x3fffffffU

static inline uint32_t stored_stack_id(enum python_table table, uint64_t position)
{
    if (table == PYTHON_KEPT_STACKS)
        return (uint32_t)position + 1;
    return PYTHON_ID_RECENT | (position & PYTHON_RECENT_POSITION);
}

enum stored_stack_flag {
    STACK_IS_CUT = 1, /* its outer frames are left out */
};

/* It is followed by its frames, innermost first, and then by the names that PYTHON_NAMES had no room for. */
struct stored_stack {
    uint64_t checksum; /* which tells a stack that is half written, or overwritten */
    uint32_t backward; /* see struct python_stack */
    uint16_t words;    /* of it all */
    uint16_t frame_count : 12, flags : 4;
};

#define STORED_STACK_WORDS (sizeof(struct stored_stack) / sizeof(uint64_t))
#define STORED_STACK_WORDS_LIMIT 4096

/* A name is a position in PYTHON_NAMES or, with this bit, among the stack's own names. */
#define NAME_IS_OWN (1U << 19)
#define STORED_LINE_LIMIT ((1 << 24) - 1)

struct stored_frame {
    uint64_t file : 20, function : 20, line : 24;
};

static inline uint64_t stored_stack_checksum(uint32_t id, const uint64_t *words, size_t count)
{
    return hash_bytes(id, words + 1, (count - 1) * sizeof *words);
}

_Static_assert(sizeof(struct stored_stack) == 16, "stored layout");
_Static_assert(sizeof(struct stored_frame) == 8, "stored layout");

#endif
