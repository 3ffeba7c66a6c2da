/* The words among a kernel's parameters that may be addresses, as ENTRY_KERNEL_POINTERS holds them. The
 * driver gives a parameter's size but no type, so any of them may be a number. The other bytes are not kept:
 * some kernels take 4 KiB, which would push the entries of the calls before them out of the ring. */
#ifndef RECORD_LOG_KERNEL_POINTERS_H
#define RECORD_LOG_KERNEL_POINTERS_H

#include <stdbool.h>
#include <stdint.h>

#define KERNEL_POINTERS_MAX 48
#define KERNEL_PARAMETERS_MAX 64
#define KERNEL_ADDRESS_BITS 57

struct kernel_pointer {
    uint64_t address;
    unsigned parameter; /* from 0 */
    /* Such a struct has slots that are not in use, and they hold whatever was on the stack. */
    bool is_in_large_struct;
};

static inline uint64_t kernel_pointer_pack(struct kernel_pointer pointer)
{
    uint64_t tag = pointer.parameter + (uint64_t)pointer.is_in_large_struct * KERNEL_PARAMETERS_MAX;
    return tag << KERNEL_ADDRESS_BITS | pointer.address;
}

static inline struct kernel_pointer kernel_pointer_unpack(uint64_t word)
{
    unsigned tag = (unsigned)(word >> KERNEL_ADDRESS_BITS);
    return (struct kernel_pointer){
        .address = word & ((UINT64_C(1) << KERNEL_ADDRESS_BITS) - 1),
        .parameter = tag % KERNEL_PARAMETERS_MAX,
        .is_in_large_struct = tag >= KERNEL_PARAMETERS_MAX,
    };
}

#endif
