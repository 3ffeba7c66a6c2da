/* Reads the loaded objects' DWARF call frame information (.eh_frame), which says for each instruction where
 * the caller's registers are. The tables are copied through the kernel too, so a broken one does no harm. */
#ifndef SHIM_EVIDENCE_FRAME_RULES_H
#define SHIM_EVIDENCE_FRAME_RULES_H

#include "shim/arch/arch.h"
#include "shim/host/io.h"

enum rule_kind {
    RULE_UNCHANGED,
    RULE_UNDEFINED, /* of the return address: this is the outermost frame */
    RULE_UNSUPPORTED,
    RULE_SUM,    /* base + offset */
    RULE_STORED, /* the word at base + offset */
};

/* A base is a register, or the frame address: the stack pointer as the caller had it. */
#define BASE_FRAME_ADDRESS DWARF_REGISTERS

struct rule {
    uint8_t kind;
    uint8_t base;
    int32_t offset;
};

struct frame_rules {
    struct rule frame_address;
    struct rule registers[DWARF_REGISTERS];
    bool is_signal_frame; /* a handler returns here, and the caller is the code that was interrupted */
};

/* False if no table covers the instruction, as in generated code. It allocates nothing. */
bool frame_rules_find(struct frame_rules *rules, const struct memory_reader *memory, uint64_t instruction);

#endif
