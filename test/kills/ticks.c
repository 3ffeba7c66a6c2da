/* Makes COUNT calls from a timer's signal, which lands anywhere: in the job, in the library, or in what
 * stands between them. It is linked to stand-ins that take no lock, since a real library would deadlock. */
#include <cublas_v2.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

enum { M_OF_JOB = 4, M_OF_HANDLER = 5, M_OF_LAST = 6 };

static cublasHandle_t handle;
static volatile sig_atomic_t ticks, failures;

/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): calls from a handler are what is tested. */
static void multiply(int m)
{
    static float one = 1, matrix[64];
    if (cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, 1, 1, &one, matrix, m, matrix, 1, &one, matrix, m))
        failures++;
}

static void tick(int unused)
{
    (void)unused;
    multiply(M_OF_HANDLER);
    ticks++;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, NULL);
}

/* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */

int main(int argc, char **argv)
{
    if (argc != 2 || cublasCreate(&handle))
        return 2;
    long count = strtol(argv[1], NULL, 10);
    signal(SIGALRM, tick);
    raise(SIGALRM);
    while (ticks < count)
        multiply(M_OF_JOB);
    signal(SIGALRM, SIG_IGN);
    multiply(M_OF_LAST);
    printf("%d failed\n", (int)failures);
    return 0;
}
