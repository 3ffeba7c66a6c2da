/* Collectives, sends, receives and groups. Each is stored before NCCL gets it, since it may never return. */
#include "shim/frameworks/python.h"
#include "shim/hooks/capture.h"
#include "shim/hooks/nccl.h"
#include "shim/recorder/ring.h"

#define UNKNOWN_TYPE 0xff

__thread struct nccl_thread nccl_thread __attribute__((tls_model("initial-exec")));

static uint8_t reduction_of(const struct event *event)
{
    if (!event_has(event, ROLE_REDUCTION))
        return NO_REDUCTION;
    uint32_t reduction = (uint32_t)event_word(event, ROLE_REDUCTION);
    return reduction < NCCL_REDUCTION_COUNT ? (uint8_t)reduction : CUSTOM_REDUCTION;
}

/* It is written where it stays: to copy it just after its small fields were stored stalls the processor. */
static inline void start_collective(struct collective *collective, enum collective_kind kind)
{
    uint32_t python = python_stack_now();
    *collective = (struct collective){.tick = tick_now(),
                                      .python = python,
                                      .thread = this_thread.id,
                                      .root = NO_RANK,
                                      .status = STATUS_NEVER_RETURNED,
                                      .kind = kind,
                                      .reduction = NO_REDUCTION,
                                      .flags = nccl_thread.group_depth ? COLLECTIVE_GROUPED : 0};
}

static inline void read_collective(struct collective *collective, const struct event *event)
{
    start_collective(collective, event->site->variant);
    uint32_t type = (uint32_t)event_word(event, ROLE_TYPE);
    collective->count = event_word(event, ROLE_COUNT_IN);
    collective->stream = event->stream;
    collective->type = type < UNKNOWN_TYPE ? (uint8_t)type : UNKNOWN_TYPE;
    collective->reduction = reduction_of(event);
    if (event_has(event, ROLE_ROOT))
        collective->root = (int32_t)event_word(event, ROLE_ROOT);
}

/* A struct collective_entry, word by word for the same reason. */
static inline void add_entry(const struct membership *membership, const struct collective *collective)
{
    _Static_assert(offsetof(struct collective_entry, kind) == 28 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
                   "the last word is packed here");
    uint64_t bytes = collective->kind | collective->type << 8 | collective->reduction << 16 |
                     (uint64_t)collective->flags << 24;
    const uint64_t words[] = {membership ? membership->entry->id : 0, collective->number, collective->count,
                              (uint32_t)collective->root | bytes << 32};
    ring_add_small_entry(ENTRY_COLLECTIVE, words, COUNT_OF(words));
}

static inline struct collective *store_numbered(struct membership *membership, const struct event *event)
{
    struct collective *collective = membership_next_collective(membership);
    read_collective(collective, event);
    membership_add_collective(membership, collective);
    add_entry(membership, collective);
    return collective;
}

/* Null unless it is a send or a receive that is counted. */
static __attribute__((noinline)) struct collective *store_other(struct membership *membership,
                                                                const struct event *event, bool is_captured)
{
    struct collective collective, *stored = NULL;
    read_collective(&collective, event);
    if (is_captured) {
        collective.flags |= COLLECTIVE_CAPTURED;
        membership->entry->captured++;
    } else if (membership && is_transfer(collective.kind)) {
        stored = membership_add_transfer(membership, &collective);
    }
    add_entry(membership, &collective);
    return stored;
}

static HOT uint64_t begin(struct event *event)
{
    struct membership *membership =
        communicator_of(this_thread.process, event_word(event, ROLE_COMMUNICATOR));
    bool is_captured = membership && capture_includes(this_thread.process, event->stream);
    /* NCCL drops a collective of no elements, so other ranks need not make it. */
    bool is_numbered =
        membership && !is_captured && !is_transfer(event->site->variant) && event_word(event, ROLE_COUNT_IN);
    nccl_thread.membership = membership;
    nccl_thread.collective =
        is_numbered ? store_numbered(membership, event) : store_other(membership, event, is_captured);
    nccl_thread.grouped_work += nccl_thread.group_depth != 0;
    return 0;
}

void collective_begin_split(struct membership *parent)
{
    nccl_thread.collective = membership_next_collective(parent);
    start_collective(nccl_thread.collective, COLLECTIVE_SPLIT);
    membership_add_collective(parent, nccl_thread.collective);
}

void collective_end(struct membership *membership, int32_t status)
{
    struct collective *collective = nccl_thread.collective;
    if (collective)
        __atomic_store_n(&collective->status, status, __ATOMIC_RELAXED);
    if (nccl_accepted(status))
        return;
    bool was_refused = status == NCCL_INVALID_ARGUMENT || status == NCCL_INVALID_USAGE;
    if (!was_refused)
        membership_note_error(membership, status);
    else if (collective)
        membership_take_back(membership, collective);
}

/* The modes leave collectives alone, so the record may still have the mark of an older call. */
static inline void clear_mark(void)
{
    struct thread_file *file = (struct thread_file *)this_thread.file;
    file->ring[(file->header.ring.used - 1) % RING_CAPACITY].mark = MARK_NONE;
}

static HOT void end(const struct event *event)
{
    clear_mark();
    struct membership *membership = nccl_thread.membership;
    if (membership)
        collective_end(membership, event->status);
    if (nccl_thread.collective || !nccl_accepted(event->status))
        return;
    if (!membership)
        communicators_note_unmatched();
    else if (is_transfer(event->site->variant) && !capture_includes(this_thread.process, event->stream))
        membership->entry->flags |= COMMUNICATOR_PEERS_LOST;
}

static uint64_t begin_one_sided(struct event *event)
{
    (void)event;
    communicators_note_unmatched();
    return 0;
}

static void end_one_sided(const struct event *event)
{
    (void)event;
    clear_mark();
}

static void start_group(const struct event *event)
{
    if (!event->status && !nccl_thread.group_depth++)
        nccl_thread.grouped_work = 0;
}

/* NCCL leaves the group whatever the status. */
static void end_group(const struct event *event)
{
    if (nccl_thread.group_depth && !--nccl_thread.group_depth)
        communicators_end_group(event->status);
}

/* What the group held has its numbers, and will never run. */
static void drop_group(const struct event *event)
{
    if (nccl_thread.grouped_work)
        communicators_note_unmatched();
    end_group(event);
}

const struct handler collective_handler = {.identify = begin, .after = end};
const struct handler one_sided_handler = {.identify = begin_one_sided, .after = end_one_sided};
const struct handler nccl_group_start_handler = {.after = start_group};
const struct handler nccl_group_end_handler = {.after = end_group};
const struct handler nccl_group_drop_handler = {.after = drop_group};
