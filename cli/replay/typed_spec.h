/* A SPEC as people type it, or paste it from a framework's message: "gemm M=1_024, N=12, K=8,
 * dtype=torch.float16". It is rewritten in the plain form, which is all that logs hold and that spec_parse
 * reads. */
#ifndef CLI_REPLAY_TYPED_SPEC_H
#define CLI_REPLAY_TYPED_SPEC_H

#include "record/call/spec.h"

/* If it succeeds, `message` may hold a hint about sizes that seem to be in another order. */
bool typed_spec_parse(const char *typed, struct call *call, struct text *message);

#endif
