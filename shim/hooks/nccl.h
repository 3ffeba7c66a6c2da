/* What NCCL's handlers share: communicator.c sees communicators made and ended, and collective.c their work.
 */
#ifndef SHIM_HOOKS_NCCL_H
#define SHIM_HOOKS_NCCL_H

#include "record/vendor/abi/nccl.h"
#include "shim/recorder/communicators.h"

/* A handler's first step leaves these for its second. */
struct nccl_thread {
    struct membership *membership; /* that the call works on, or makes */
    struct membership *parent;
    struct collective *collective; /* as it is stored; null if it is not */
    uint32_t group_depth;
    uint32_t grouped_work; /* collectives, sends and receives in the open group */
    bool grouped_setups;   /* it also makes communicators */
};

HIDDEN extern __thread struct nccl_thread nccl_thread __attribute__((tls_model("initial-exec")));

static inline bool nccl_accepted(int32_t status)
{
    return status == 0 || status == NCCL_IN_PROGRESS;
}

/* For a handle that is not known, or not known to be ready. NCCL may have finished it in the background. */
struct membership *communicator_look_again(uint64_t handle);

static inline struct membership *communicator_of(const struct process *process, uint64_t handle)
{
    struct membership *membership = membership_find(process, handle);
    if (__builtin_expect(membership && membership->entry->state != COMMUNICATOR_SETTING_UP, 1))
        return membership;
    return communicator_look_again(handle);
}

/* After the end of this thread's outermost group. */
void communicators_end_group(int32_t status);

/* The two steps of a collective, for a split. */
void collective_begin_split(struct membership *parent);
void collective_end(struct membership *membership, int32_t status);

#endif
