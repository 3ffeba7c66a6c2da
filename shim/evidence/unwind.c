#include "shim/evidence/unwind.h"

#include "shim/evidence/frame_rules.h"

/* A damaged stack may lead in a circle. */
#define STEP_LIMIT 256

/* A saved register is read only once a rule needs it, which few ever do. */
struct value {
    enum { VALUE_UNKNOWN, VALUE_KNOWN, VALUE_STORED_AT } state;
    uint64_t word;
};

struct walk {
    struct memory_reader memory;
    struct value registers[DWARF_REGISTERS + 1]; /* and the frame address */
    struct unwound_frame frame;
};

static bool resolve(const struct walk *walk, struct value value, uint64_t *word)
{
    *word = value.word;
    if (value.state == VALUE_STORED_AT)
        return memory_reader_copy(&walk->memory, word, value.word, sizeof *word);
    return value.state == VALUE_KNOWN;
}

static struct value apply(const struct walk *walk, struct rule rule, struct value unchanged)
{
    uint64_t base;
    if (rule.kind == RULE_UNCHANGED)
        return unchanged;
    if ((rule.kind != RULE_SUM && rule.kind != RULE_STORED) ||
        !resolve(walk, walk->registers[rule.base], &base))
        return (struct value){VALUE_UNKNOWN, 0};
    return (struct value){rule.kind == RULE_SUM ? VALUE_KNOWN : VALUE_STORED_AT, base + rule.offset};
}

/* Only a signal handler may have a stack of its own, and only a function that was interrupted may have put
 * nothing on the stack. */
static bool may_be_callers_stack(const struct unwound_frame *frame, const struct frame_rules *rules,
                                 uint64_t stack_pointer)
{
    if (rules->is_signal_frame || stack_pointer > frame->stack_pointer)
        return true;
    return frame->was_interrupted && stack_pointer == frame->stack_pointer;
}

static bool move_to_caller(struct walk *walk, const struct frame_rules *rules)
{
    const struct value unknown = {VALUE_UNKNOWN, 0};
    uint64_t frame_address, return_address, stack_pointer;
    walk->registers[BASE_FRAME_ADDRESS] = walk->registers[DWARF_INSTRUCTION_POINTER] = unknown;
    if (!resolve(walk, apply(walk, rules->frame_address, unknown), &frame_address))
        return false;
    walk->registers[BASE_FRAME_ADDRESS] = (struct value){VALUE_KNOWN, frame_address};

    struct value callers[DWARF_REGISTERS];
    for (int i = 0; i < DWARF_REGISTERS; i++)
        callers[i] = apply(walk, rules->registers[i], walk->registers[i]);
    if (rules->registers[DWARF_STACK_POINTER].kind == RULE_UNCHANGED)
        callers[DWARF_STACK_POINTER] = walk->registers[BASE_FRAME_ADDRESS];
    int next_instruction = DWARF_RETURN_ADDRESS;
    if (rules->is_signal_frame)
        next_instruction = DWARF_INSTRUCTION_POINTER;
    if (!resolve(walk, callers[next_instruction], &return_address) ||
        !resolve(walk, callers[DWARF_STACK_POINTER], &stack_pointer))
        return false;
    return_address = return_address_plain(return_address);
    if (!return_address || !may_be_callers_stack(&walk->frame, rules, stack_pointer))
        return false;

    for (int i = 0; i < DWARF_REGISTERS; i++)
        walk->registers[i] = callers[i];
    /* A call may be the last instruction of its function, so the address after it would not do. */
    walk->frame = (struct unwound_frame){.instruction = return_address - !rules->is_signal_frame,
                                         .stack_pointer = stack_pointer,
                                         .was_interrupted = rules->is_signal_frame};
    return true;
}

static enum unwind_end visit_callers(struct walk *walk, bool (*visit)(const struct unwound_frame *, void *),
                                     void *context)
{
    struct frame_rules rules;
    for (int steps = 0; steps < STEP_LIMIT; steps++) {
        if (!frame_rules_find(&rules, &walk->memory, walk->frame.instruction))
            break;
        if (rules.registers[DWARF_RETURN_ADDRESS].kind == RULE_UNDEFINED)
            return UNWIND_COMPLETE;
        if (!move_to_caller(walk, &rules))
            break;
        if (!visit(&walk->frame, context))
            return UNWIND_STOPPED;
    }
    return UNWIND_LOST;
}

enum unwind_end unwind_stack(bool (*visit)(const struct unwound_frame *frame, void *context), void *context)
{
    struct walk walk;
    if (!memory_reader_open(&walk.memory))
        return UNWIND_LOST;
    uint64_t here[DWARF_REGISTERS] = {0};
    registers_capture(here);
    for (int i = 0; i < DWARF_REGISTERS; i++)
        walk.registers[i] = (struct value){VALUE_KNOWN, here[i]};
    walk.frame = (struct unwound_frame){.instruction = here[DWARF_INSTRUCTION_POINTER],
                                        .stack_pointer = here[DWARF_STACK_POINTER]};
    enum unwind_end end = visit_callers(&walk, visit, context);
    memory_reader_close(&walk.memory);
    return end;
}
