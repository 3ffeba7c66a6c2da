/*
 * Device memory accounting between processes. Each one holds a read lock on an empty file: the lock's offset
 * encodes the run, the GPU and a slot, and its length is one more than the pages in use. The kernel drops
 * the lock at death or exec and does not pass it to a child, so there is never anything to clean up.
 */
#include "core/sim.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum {
    PAGE_BITS = 28,
    SLOT_BITS = 8,
    GPU_BITS = 4,
    RUN_BITS = 22,
    /* Leaves room in a list of holders for this process and for --other-process. */
    SLOTS = SIM_MAX_PROCESSES - 2,
    /* Above the kernel's limit, so never the id of a live process. */
    OTHER_PID = 4242424,
};

static const off_t slot_length = (off_t)1 << PAGE_BITS;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int file = -1;
static struct account {
    off_t slot;
    size_t bytes;
} accounts[SIM_MAX_GPUS];

static void forget_parent(void)
{
    pthread_mutex_init(&mutex, NULL);
    memset(accounts, 0, sizeof accounts);
}

__attribute__((constructor)) static void survive_fork(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
}

static void begin(void)
{
    pthread_mutex_lock(&mutex);
    if (file < 0 && sim_settings.ledger)
        file = open(sim_settings.ledger, O_RDONLY | O_CLOEXEC);
}

static off_t first_slot(int gpu)
{
    off_t run = sim_settings.run % (1 << RUN_BITS) + 1;
    return ((run << GPU_BITS) + gpu) << (SLOT_BITS + PAGE_BITS);
}

static void set_lock(short type, off_t start, off_t length)
{
    fcntl(file, F_SETLK, &(struct flock){.l_type = type, .l_start = start, .l_len = length});
}

static bool find_foreign_lock(off_t start, off_t end, struct flock *found)
{
    *found = (struct flock){.l_type = F_WRLCK, .l_start = start, .l_len = end - start};
    return start < end && !fcntl(file, F_GETLK, found) && found->l_type != F_UNLCK;
}

static off_t claim_slot(int gpu)
{
    for (int i = 0; i < SLOTS; i++) {
        off_t slot = first_slot(gpu) + (getpid() + i) % SLOTS * slot_length;
        struct flock rival;
        set_lock(F_RDLCK, slot, 1);
        if (!find_foreign_lock(slot, slot + slot_length, &rival))
            return slot;
        set_lock(F_UNLCK, slot, 1);
    }
    return 0;
}

static void publish(int gpu, size_t bytes)
{
    struct account *account = &accounts[gpu];
    account->bytes = bytes;
    account->slot = account->slot ?: claim_slot(gpu);
    if (!account->slot)
        return;
    off_t length = (off_t)(bytes / SIM_PAGE) + 1;
    set_lock(F_RDLCK, account->slot, length);
    set_lock(F_UNLCK, account->slot + length, slot_length - length);
}

static size_t list_holders(int gpu, struct sim_holder *holders)
{
    size_t count = 0;
    if (accounts[gpu].bytes)
        holders[count++] = (struct sim_holder){getpid(), accounts[gpu].bytes};
    if (sim_settings.other_process)
        holders[count++] = (struct sim_holder){OTHER_PID, sim_settings.other_process};
    struct flock lock;
    off_t start = first_slot(gpu), end = start + SLOTS * slot_length;
    while (find_foreign_lock(start, end, &lock)) {
        /* The kernel reports any one lock in the range, so narrow down to the lowest. */
        for (struct flock lower; find_foreign_lock(start, lock.l_start, &lower);)
            lock = lower;
        if (lock.l_len > 1)
            holders[count++] = (struct sim_holder){lock.l_pid, (size_t)(lock.l_len - 1) * SIM_PAGE};
        start = lock.l_start + slot_length;
    }
    return count;
}

static size_t used_bytes(int gpu)
{
    struct sim_holder holders[SIM_MAX_PROCESSES];
    size_t used = sim_settings.hidden_process;
    for (size_t i = list_holders(gpu, holders); i--;)
        used += holders[i].bytes;
    return used;
}

bool sim_ledger_charge(int gpu, size_t bytes)
{
    if (bytes > sim_settings.memory)
        return false;
    bytes = round_up(bytes, SIM_PAGE);
    begin();
    size_t before = accounts[gpu].bytes;
    bool fits = used_bytes(gpu) + bytes <= sim_settings.memory;
    if (fits) {
        /* Look again after publishing, so that two processes cannot both take the last of it. */
        publish(gpu, before + bytes);
        fits = used_bytes(gpu) <= sim_settings.memory;
        if (!fits)
            publish(gpu, before);
    }
    pthread_mutex_unlock(&mutex);
    return fits;
}

void sim_ledger_refund(int gpu, size_t bytes)
{
    begin();
    publish(gpu, accounts[gpu].bytes - round_up(bytes, SIM_PAGE));
    pthread_mutex_unlock(&mutex);
}

size_t sim_ledger_free(int gpu)
{
    begin();
    size_t used = used_bytes(gpu);
    pthread_mutex_unlock(&mutex);
    return used < sim_settings.memory ? (sim_settings.memory - used) / SIM_PAGE * SIM_PAGE : 0;
}

size_t sim_ledger_holders(int gpu, struct sim_holder holders[SIM_MAX_PROCESSES])
{
    begin();
    size_t count = list_holders(gpu, holders);
    pthread_mutex_unlock(&mutex);
    return count;
}
