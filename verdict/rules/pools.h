/* What a shortage looks like from inside the job: its lines, and its framework's pool. For shortage.c. */
#ifndef VERDICT_RULES_POOLS_H
#define VERDICT_RULES_POOLS_H

#include "verdict/analysis/memory.h"

/* Fills in the verdict's `memory`. The others need that. `requested` is -1 if no allocation failed. */
void find_holdings(const struct triage *triage, const struct memory_picture *picture, int64_t requested);

/* The size that the job asked for and its line, and what PyTorch asked of CUDA for that. */
void cite_request(const struct triage *triage);

/* Concludes if PyTorch gave up on a request for which its pool had enough free, in pieces too small. */
bool blame_fragments(const struct triage *triage);

/* Concludes for a request that PyTorch refused by itself, though the GPU had room. Always true. */
bool blame_pool_limit(const struct triage *triage, const struct memory_picture *picture);

/* What grows, what is cached and what cannot be seen, with the advice that follows from those. */
void explain_own_memory(const struct triage *triage, const struct memory_picture *picture);

#endif
