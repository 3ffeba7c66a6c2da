/* The job's streams, and whether it has started CUDA. */
#ifndef SHIM_HOOKS_CONTEXT_H
#define SHIM_HOOKS_CONTEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "record/vendor/status.h"

/* Whether we saw it made and not destroyed. The driver may crash on any other. */
bool stream_is_live(uint64_t stream);

/* Both outlive a fork. */
extern _Atomic pid_t cuda_started_by;     /* 0 until a process has started CUDA */
extern _Atomic int32_t cuda_start_status; /* the driver's answer to the last attempt, or CODE_NONE */
/* Whether any GPU was ever given access to another's memory. */
extern _Atomic bool cuda_peer_access;
/* Counts the calls that may have ended a context. */
extern _Atomic unsigned cuda_context_ends;

void cuda_note_started(void);

#endif
