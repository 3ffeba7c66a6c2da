/* Refers to NAME, which the mocks lack. test_missing.py builds it as a program and as a plug-in. */
#include <stdio.h>

#ifndef NAME
#define NAME cublasDestroy_v2
#endif

int NAME(void *handle);
void run_step(char **words);

#ifdef WEAK
#pragma weak cublasDestroy_v2
#pragma weak cuCtxSynchronize

static int (*const volatile stored)(void *) = NAME;

__attribute__((constructor)) static void probe(void)
{
    printf("weak: %s, %s\n", NAME ? "found" : "null", stored ? "found" : "null");
}
#endif

/* call, or anything else to do nothing */
void run_step(char **words)
{
    puts("begun");
    fflush(stdout);
    if (words[0] && words[0][0] == 'c')
        printf("status %d\n", NAME(NULL));
}

int main(int count, char **arguments)
{
    (void)count;
    run_step(arguments + 1);
    return 0;
}
