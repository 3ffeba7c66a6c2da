/* The handles of cuBLAS, cuBLASLt and cuDNN. */
#ifndef SHIM_HOOKS_HANDLE_H
#define SHIM_HOOKS_HANDLE_H

#include "shim/hooks/handler.h"
#include "shim/hooks/shadow.h"

SHARED_SHADOW_MAP(handles, struct handle, 8);

/* The value of FACT_HANDLE. */
const char *handle_state(uint64_t address);

#endif
