/* Steps that call CUDA from unusual stacks, and leave calls in unusual ways. */
#include "test/scenarios/common/job.h"
#include "test/scenarios/steps/steps.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

/* The largest page of any processor. */
enum { PAGE = 65536, WAIT_MICROSECONDS = 200000 };

#define NOT_INLINED __attribute__((noinline))

static NOT_INLINED void fail_a_gemm(void)
{
    printf("status %d\n", invalid_gemm(4));
}

/* With a page at each end that cannot be read. */
static char *guarded_stack(size_t size)
{
    char *mapping = mmap(NULL, size + 2 * (size_t)PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require("mmap", mapping == MAP_FAILED || mprotect(mapping + PAGE, size, PROT_READ | PROT_WRITE));
    return mapping + PAGE;
}

static void fail_in_coroutine(int kib)
{
    static ucontext_t scheduler, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = guarded_stack((size_t)kib << 10), .ss_size = (size_t)kib << 10};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, fail_a_gemm, 0);
    swapcontext(&scheduler, &coroutine);
}

/* A frame's two words are the caller's frame pointer and the return address. */
static NOT_INLINED void fail_with_word_damaged(int word, uintptr_t damage)
{
    volatile uintptr_t *frame = __builtin_frame_address(0);
    uintptr_t kept = frame[word];
    frame[word] = damage;
    fail_a_gemm();
    frame[word] = kept;
}

/* It asks for its own frame address, so that the way to its caller leads through the frame pointer. */
static NOT_INLINED void fail_under_damaged_frame(int kind)
{
    uintptr_t hole = (uintptr_t)guarded_stack(PAGE) + PAGE;
    const uintptr_t damages[] = {hole, 0xfeedfacefeedface, 1, (uintptr_t)__builtin_frame_address(0) - 64};
    fail_with_word_damaged(kind % 2, damages[kind / 2 % 4]);
    puts("mended");
}

static void set_timer(int microseconds)
{
    struct itimerval timer = {.it_value = {microseconds / 1000000, microseconds % 1000000}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

static void on_alarm(void (*handler)(int))
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK | SA_RESTART}, NULL);
}

static void use_signal_stack(int kib)
{
    size_t size = (size_t)kib << 10;
    require("sigaltstack", sigaltstack(&(stack_t){.ss_sp = guarded_stack(size), .ss_size = size}, NULL));
}

static sigjmp_buf prompt;

static void jump_to_prompt(int unused)
{
    (void)unused;
    siglongjmp(prompt, 1);
}

/* For use with a wait that hangs. */
static void jump_out_of_wait(int unused)
{
    (void)unused;
    on_alarm(jump_to_prompt);
    if (sigsetjmp(prompt, 1) == 0) {
        set_timer(WAIT_MICROSECONDS);
        cudaDeviceSynchronize();
    }
    puts("jumped");
}

/* For use where the failure holds the job up for longer than this. */
static void jump_out_of_failure(int milliseconds)
{
    on_alarm(jump_to_prompt);
    if (sigsetjmp(prompt, 1) == 0) {
        set_timer(milliseconds * 1000);
        invalid_gemm(9);
        pause();
    }
    puts("jumped");
}

/* The room is left as it was, so the frames of a call that was jumped out of still lie in it. */
static NOT_INLINED void fail_deeper(int kib)
{
    char *volatile room = __builtin_alloca((size_t)kib << 10);
    fail_a_gemm();
    (void)room;
}

static void throw_out_of_wait(int unused)
{
    (void)unused;
    on_alarm(throw_interruption);
    set_timer(WAIT_MICROSECONDS);
    wait_until_thrown_out();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    puts("caught");
}

static void copy_badly(void *unused)
{
    (void)unused;
    char byte = 0;
    printf("status %d\n", cudaMemcpy(&byte, &byte, 1, cudaMemcpyDefault + 3));
}

static void *wait_until_cancelled(void *unused)
{
    pthread_cleanup_push(copy_badly, NULL);
    cudaDeviceSynchronize();
    pthread_cleanup_pop(0);
    return unused;
}

static void cancel_a_wait(int unused)
{
    (void)unused;
    pthread_t thread;
    require("pthread_create", pthread_create(&thread, NULL, wait_until_cancelled, NULL));
    usleep(WAIT_MICROSECONDS);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
}

/* The first alarm returns to the wait, and the second fails and ends the job. */
static NOT_INLINED void save_checkpoint(int unused)
{
    (void)unused;
    static int alarms;
    if (alarms++) {
        fail_a_gemm();
        exit(1);
    }
    printf("status %d\n", valid_gemm(7));
    set_timer(WAIT_MICROSECONDS);
}

static NOT_INLINED void call_during_wait(int unused)
{
    (void)unused;
    on_alarm(save_checkpoint);
    set_timer(WAIT_MICROSECONDS);
    cudaDeviceSynchronize();
    puts("the wait ended");
}

/* A sandbox that allows no new process or thread. With 1 an attempt kills the job, and with 0 it fails. */
static void forbid_processes(int kills)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, kills ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    require("seccomp",
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

/* Tries each name of a list with colons, as frameworks try each version. */
static void seek_libraries(int unused)
{
    (void)unused;
    for (char *names = getenv("SOUGHT"), *name; (name = strsep(&names, ":"));) {
        void *library = dlopen(name, RTLD_LAZY);
        puts(library ? "loaded" : dlerror());
        if (library)
            dlclose(library);
    }
}

static void abort_at_exit(int unused)
{
    (void)unused;
    require("atexit", atexit(abort));
}

static bool aborts_in_destructor;

static __attribute__((destructor)) void destruct(void)
{
    if (aborts_in_destructor)
        abort();
}

static void abort_in_destructor(int unused)
{
    (void)unused;
    aborts_in_destructor = true;
}

/* Counts the private mappings that a fork leaves out. */
static void say_pages_kept_from_children(int unused)
{
    (void)unused;
    char line[512];
    int count = 0;
    bool is_anonymous = false;
    FILE *mappings = fopen("/proc/self/smaps", "re");
    require("smaps", !mappings);
    while (fgets(line, sizeof line, mappings)) {
        if (strstr(line, " rw-"))
            is_anonymous = !strchr(line, '/');
        count += is_anonymous && strstr(line, "VmFlags:") && strstr(line, " dc");
    }
    fclose(mappings);
    fprintf(stderr, "%d kept from children\n", count);
}

const struct step host_steps[] = {
    {"fail-in-coroutine", fail_in_coroutine},
    {"fail-under-damaged-frame", fail_under_damaged_frame},
    {"signal-stack", use_signal_stack},
    {"jump-out-of-wait", jump_out_of_wait},
    {"jump-out-of-failure", jump_out_of_failure},
    {"throw-out-of-wait", throw_out_of_wait},
    {"cancel-a-wait", cancel_a_wait},
    {"fail-deeper", fail_deeper},
    {"call-during-wait", call_during_wait},
    {"forbid-processes", forbid_processes},
    {"seek", seek_libraries},
    {"abort-at-exit", abort_at_exit},
    {"abort-in-destructor", abort_in_destructor},
    {"kept-from-children", say_pages_kept_from_children},
    {NULL, NULL},
};
