/* The job's allocations and frees, numbered like its calls. */
#ifndef SHIM_RECORDER_LEDGER_H
#define SHIM_RECORDER_LEDGER_H

#include "record/log/format.h"

void ledger_allocate(uint64_t address, uint64_t size, enum memory_kind kind);

/* Counts the allocations so far. Taken before a free, it tells the block that was freed from one that
 * another thread has since been given at the same address. */
uint64_t ledger_generation(void);

/* Whether the address lies between the lowest block and the highest, live or freed. It takes no lock. */
bool ledger_spans(uint64_t address);

/* A length covers several mapped chunks; 0 frees the one block. */
void ledger_free(uint64_t address, uint64_t length, uint64_t generation);
/* These free what goes with a context when it ends: a device's primary one, or one that the job created. */
void ledger_free_primary_context(int device, uint64_t generation);
void ledger_free_created_context(uint64_t context, uint64_t generation);

#endif
