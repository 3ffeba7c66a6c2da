#include "shim/evidence/frame_rules.h"

#include <link.h>

#include "shim/host/fork.h"

/* The numbers are those of DWARF and of the Linux Standard Base's chapter on exception frames. */
enum {
    FORMAT_POINTER = 0x00,
    FORMAT_UDATA4 = 0x03,
    FORMAT_UDATA8 = 0x04,
    FORMAT_SDATA4 = 0x0b,
    FORMAT_SDATA8 = 0x0c,
    FORMAT_MASK = 0x0f,
    RELATIVE_TO_INDEX = 0x30,
};

enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_AARCH64_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
    /* These three carry an operand in their low bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_MASK = 0x3f,
};

enum { OP_DEREF = 0x06, OP_BREG0 = 0x70, OP_BREG31 = 0x8f };

#define ENTRY_SIZE_LIMIT (1 << 20)
#define REMEMBERED_STATES 2

/* Once it has failed, it gives zeros. */
struct cursor {
    const struct memory_reader *memory;
    uint64_t at, end;
    bool failed;
    uint64_t window_start, window_size;
    uint8_t window[128];
};

static uint8_t next_byte(struct cursor *cursor)
{
    cursor->failed |= cursor->at >= cursor->end;
    if (!cursor->failed && cursor->at - cursor->window_start >= cursor->window_size) {
        cursor->window_start = cursor->at;
        cursor->window_size = cursor->end - cursor->at;
        if (cursor->window_size > sizeof cursor->window)
            cursor->window_size = sizeof cursor->window;
        cursor->failed = !memory_reader_copy(cursor->memory, cursor->window, cursor->at, cursor->window_size);
    }
    return cursor->failed ? 0 : cursor->window[cursor->at++ - cursor->window_start];
}

static uint64_t next_fixed(struct cursor *cursor, int bytes)
{
    uint64_t value = 0;
    for (int i = 0; i < bytes; i++)
        value |= (uint64_t)next_byte(cursor) << (8 * i);
    return value;
}

/* LEB128: seven bits to a byte, and the top bit says that more follow. */
static uint64_t next_variable(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 56; shift += 7) {
        uint8_t byte = next_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && byte & 0x40)
            value |= UINT64_MAX << (shift + 7);
        return value;
    }
    cursor->failed = true;
    return 0;
}

static uint64_t next_unsigned(struct cursor *cursor)
{
    return next_variable(cursor, false);
}

/* In two's complement, so that a product with nonsense wraps and is not undefined. */
static uint64_t next_signed(struct cursor *cursor)
{
    return next_variable(cursor, true);
}

/* Only lengths are wanted in this form, so what an address is relative to does not matter. */
static uint64_t next_encoded(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & FORMAT_MASK) {
    case FORMAT_UDATA4:
    case FORMAT_SDATA4:
        return next_fixed(cursor, 4);
    case FORMAT_POINTER:
    case FORMAT_UDATA8:
    case FORMAT_SDATA8:
        return next_fixed(cursor, 8);
    default:
        cursor->failed = true;
        return 0;
    }
}

/* An entry begins with its length. */
static void open_entry(struct cursor *cursor, uint64_t address)
{
    cursor->at = address;
    cursor->end = address + 4;
    uint64_t length = next_fixed(cursor, 4);
    cursor->failed |= length > ENTRY_SIZE_LIMIT;
    cursor->end += length;
}

struct index_search {
    uint64_t instruction;
    uint64_t index; /* the object's .eh_frame_hdr */
};

static int check_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct index_search *search = context;
    uint64_t index = 0;
    bool holds_instruction = false;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uint64_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            index = start;
        if (segment->p_type == PT_LOAD && search->instruction - start < segment->p_memsz)
            holds_instruction = true;
    }
    if (holds_instruction)
        search->index = index;
    return holds_instruction;
}

static uint64_t find_index(uint64_t instruction)
{
    struct index_search search = {.instruction = instruction};
    /* A child that inherited the loader's list lock would hang in its first dlopen. */
    fork_hold_off();
    dl_iterate_phdr(check_object, &search);
    fork_allow();
    return search.index;
}

/* A function, and its frame description entry. */
struct function_entry {
    uint64_t start, entry;
};

/* The last function that starts at or before the instruction. Every linker writes the index in this form. */
static bool find_function(const struct memory_reader *memory, uint64_t instruction,
                          struct function_entry *found)
{
    struct {
        uint8_t version, frames_encoding, count_encoding, row_encoding;
        int32_t frames;
        uint32_t count;
    } header;
    uint64_t index = find_index(instruction);
    if (!index || !memory_reader_copy(memory, &header, index, sizeof header))
        return false;
    if (header.version != 1 || (header.frames_encoding & FORMAT_MASK) != FORMAT_SDATA4 ||
        header.count_encoding != FORMAT_UDATA4 || header.row_encoding != (RELATIVE_TO_INDEX | FORMAT_SDATA4))
        return false;

    *found = (struct function_entry){0};
    for (uint64_t low = 0, high = header.count; low < high;) {
        struct {
            int32_t start, entry;
        } row;
        uint64_t middle = (low + high) / 2;
        if (!memory_reader_copy(memory, &row, index + sizeof header + middle * sizeof row, sizeof row))
            return false;
        if (index + row.start > instruction) {
            high = middle;
        } else {
            *found = (struct function_entry){index + row.start, index + row.entry};
            low = middle + 1;
        }
    }
    return found->entry != 0;
}

/* The rules are the result of a small program: first a part that many functions share, then their own. */
struct machine {
    struct cursor cursor;
    uint64_t code_factor, data_factor;
    uint8_t address_encoding;
    bool has_augmentation;
    uint64_t location;
    struct frame_rules *rules;
    struct frame_rules initial, remembered[REMEMBERED_STATES];
    int remembered_count;
};

static void read_augmentation(struct machine *machine, const char *letters)
{
    struct cursor *cursor = &machine->cursor;
    machine->has_augmentation = letters[0] == 'z';
    if (!machine->has_augmentation) {
        cursor->failed |= letters[0] != '\0';
        return;
    }
    uint64_t length = next_unsigned(cursor);
    uint64_t end = cursor->at + length;
    for (letters++; *letters; letters++) {
        if (*letters == 'R')
            machine->address_encoding = next_byte(cursor);
        else if (*letters == 'S')
            machine->rules->is_signal_frame = true;
        else if (*letters == 'P')
            next_encoded(cursor, next_byte(cursor));
        else if (*letters == 'L')
            next_byte(cursor);
    }
    cursor->at = end;
}

/* Leaves the cursor at the shared part's program. */
static void read_common_entry(struct machine *machine, uint64_t address)
{
    struct cursor *cursor = &machine->cursor;
    char letters[8] = "";
    open_entry(cursor, address);
    uint64_t id = next_fixed(cursor, 4);
    uint8_t version = next_byte(cursor);
    for (size_t i = 0; i < sizeof letters - 1; i++) {
        letters[i] = (char)next_byte(cursor);
        if (!letters[i])
            break;
    }
    machine->code_factor = next_unsigned(cursor);
    machine->data_factor = next_signed(cursor);
    uint64_t return_column = next_unsigned(cursor);
    cursor->failed |= id != 0 || (version != 1 && version != 3) || return_column != DWARF_RETURN_ADDRESS;
    read_augmentation(machine, letters);
}

static struct rule make_rule(enum rule_kind kind, uint64_t base, uint64_t offset)
{
    if (base > BASE_FRAME_ADDRESS)
        return (struct rule){.kind = RULE_UNSUPPORTED};
    return (struct rule){(uint8_t)kind, (uint8_t)base, (int32_t)offset};
}

/* Vector registers never lead to a caller, and are left out. */
static void set_rule(struct machine *machine, uint64_t number, struct rule rule)
{
    if (number < DWARF_REGISTERS)
        machine->rules->registers[number] = rule;
}

static void set_stored(struct machine *machine, uint64_t number, uint64_t offset)
{
    set_rule(machine, number, make_rule(RULE_STORED, BASE_FRAME_ADDRESS, offset * machine->data_factor));
}

static void restore_rule(struct machine *machine, uint64_t number)
{
    if (number < DWARF_REGISTERS)
        set_rule(machine, number, machine->initial.registers[number]);
}

/* Signal frames and realigned stacks need expressions, but only these: a register plus an offset, and the
 * word that is stored there. */
static struct rule next_expression(struct cursor *cursor)
{
    uint64_t length = next_unsigned(cursor);
    uint64_t end = cursor->at + length;
    struct rule rule = {.kind = RULE_UNSUPPORTED};
    uint8_t operation = next_byte(cursor);
    if (operation >= OP_BREG0 && operation <= OP_BREG31 && operation < OP_BREG0 + DWARF_REGISTERS) {
        uint64_t offset = next_signed(cursor);
        if (cursor->at == end)
            rule = make_rule(RULE_SUM, operation - OP_BREG0, offset);
        else if (next_byte(cursor) == OP_DEREF && cursor->at == end)
            rule = make_rule(RULE_STORED, operation - OP_BREG0, offset);
    }
    cursor->at = end;
    cursor->failed |= length == 0;
    return rule;
}

/* For a register, an expression gives the address at which it is stored. */
static struct rule stored_at(struct rule address)
{
    address.kind = address.kind == RULE_SUM ? RULE_STORED : RULE_UNSUPPORTED;
    return address;
}

/* The operations whose first operand is the register that they are about. */
static void change_register(struct machine *machine, uint8_t operation)
{
    struct cursor *cursor = &machine->cursor;
    uint64_t number = next_unsigned(cursor);
    switch (operation) {
    case CFA_OFFSET_EXTENDED:
        set_stored(machine, number, next_unsigned(cursor));
        break;
    case CFA_OFFSET_EXTENDED_SF:
        set_stored(machine, number, next_signed(cursor));
        break;
    case CFA_RESTORE_EXTENDED:
        restore_rule(machine, number);
        break;
    case CFA_UNDEFINED:
        set_rule(machine, number, (struct rule){.kind = RULE_UNDEFINED});
        break;
    case CFA_SAME_VALUE:
        set_rule(machine, number, (struct rule){.kind = RULE_UNCHANGED});
        break;
    case CFA_REGISTER:
        set_rule(machine, number, make_rule(RULE_SUM, next_unsigned(cursor), 0));
        break;
    case CFA_EXPRESSION:
        set_rule(machine, number, stored_at(next_expression(cursor)));
        break;
    default:
        cursor->failed = true;
    }
}

static void change_frame_address(struct machine *machine, uint8_t operation)
{
    struct cursor *cursor = &machine->cursor;
    struct rule *rule = &machine->rules->frame_address;
    if (operation == CFA_DEF_CFA_EXPRESSION) {
        *rule = next_expression(cursor);
        return;
    }
    uint64_t base = rule->base, offset = (uint64_t)rule->offset;
    if (operation != CFA_DEF_CFA_OFFSET)
        base = next_unsigned(cursor);
    if (operation != CFA_DEF_CFA_REGISTER)
        offset = next_unsigned(cursor);
    *rule = make_rule(RULE_SUM, base, offset);
}

static void execute(struct machine *machine, uint8_t operation)
{
    struct cursor *cursor = &machine->cursor;
    uint8_t operand = operation & CFA_OPERAND_MASK;
    switch (operation) {
    case CFA_NOP:
    case CFA_AARCH64_NEGATE_RA_STATE: /* every return address is taken as signed */
        break;
    case CFA_ADVANCE_LOC ... CFA_ADVANCE_LOC + CFA_OPERAND_MASK:
        machine->location += operand * machine->code_factor;
        break;
    case CFA_ADVANCE_LOC1 ... CFA_ADVANCE_LOC4:
        machine->location += next_fixed(cursor, 1 << (operation - CFA_ADVANCE_LOC1)) * machine->code_factor;
        break;
    case CFA_OFFSET ... CFA_OFFSET + CFA_OPERAND_MASK:
        set_stored(machine, operand, next_unsigned(cursor));
        break;
    case CFA_RESTORE ... CFA_RESTORE + CFA_OPERAND_MASK:
        restore_rule(machine, operand);
        break;
    case CFA_DEF_CFA ... CFA_DEF_CFA_EXPRESSION:
        change_frame_address(machine, operation);
        break;
    case CFA_REMEMBER_STATE:
        cursor->failed |= machine->remembered_count == REMEMBERED_STATES;
        if (!cursor->failed)
            machine->remembered[machine->remembered_count++] = *machine->rules;
        break;
    case CFA_RESTORE_STATE:
        cursor->failed |= machine->remembered_count == 0;
        if (!cursor->failed)
            *machine->rules = machine->remembered[--machine->remembered_count];
        break;
    case CFA_GNU_ARGS_SIZE:
        next_unsigned(cursor);
        break;
    default:
        change_register(machine, operation);
    }
}

static void run_up_to(struct machine *machine, uint64_t instruction)
{
    struct cursor *cursor = &machine->cursor;
    while (!cursor->failed && cursor->at < cursor->end && machine->location <= instruction)
        execute(machine, next_byte(cursor));
}

static bool read_from_table(struct frame_rules *rules, const struct memory_reader *memory,
                            uint64_t instruction)
{
    struct function_entry function;
    if (!find_function(memory, instruction, &function))
        return false;
    *rules = (struct frame_rules){.frame_address.kind = RULE_UNSUPPORTED};
    struct machine machine = {.cursor.memory = memory, .location = function.start, .rules = rules};
    struct cursor *cursor = &machine.cursor;

    /* The function's entry says how far back the shared one is. */
    open_entry(cursor, function.entry);
    uint64_t common_entry = cursor->at;
    common_entry -= next_fixed(cursor, 4);
    uint64_t own_part = cursor->at, own_end = cursor->end;
    read_common_entry(&machine, common_entry);
    run_up_to(&machine, instruction);
    machine.initial = *rules;

    cursor->at = own_part;
    cursor->end = own_end;
    next_encoded(cursor, machine.address_encoding); /* the start, which the index has given */
    uint64_t function_size = next_encoded(cursor, machine.address_encoding);
    if (machine.has_augmentation) {
        uint64_t length = next_unsigned(cursor);
        cursor->at += length;
    }
    run_up_to(&machine, instruction);
    return !cursor->failed && instruction - function.start < function_size;
}

#ifdef SIGNAL_RETURN_CODE
/* Where the kernel's way back from a signal handler has no table, or in old kernels a wrong one, it is known
 * by its code. */
bool frame_rules_find(struct frame_rules *rules, const struct memory_reader *memory, uint64_t instruction)
{
    bool is_in_table = read_from_table(rules, memory, instruction);
    if (is_in_table && !rules->is_signal_frame)
        return true;
    uint64_t code;
    if (!memory_reader_copy(memory, &code, instruction + 1, sizeof code) || code != SIGNAL_RETURN_CODE)
        return is_in_table;
    *rules = (struct frame_rules){.frame_address = make_rule(RULE_SUM, DWARF_STACK_POINTER, 0),
                                  .is_signal_frame = true};
    for (size_t i = 0; i < DWARF_REGISTERS; i++)
        rules->registers[i] = make_rule(RULE_STORED, BASE_FRAME_ADDRESS, SIGNAL_REGISTERS_OFFSET + i * 8);
    return true;
}
#else
bool frame_rules_find(struct frame_rules *rules, const struct memory_reader *memory, uint64_t instruction)
{
    return read_from_table(rules, memory, instruction);
}
#endif
