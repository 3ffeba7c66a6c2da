/* A job that does what its arguments say, in order: `steps start gemm=3 bad-gemm=4 sync exit=7`.
 * Unlike a framework it carries on after a failure. Each step takes a number, which defaults to 1. */
#ifndef SCENARIOS_STEPS_H
#define SCENARIOS_STEPS_H

struct step {
    const char *name;
    void (*run)(int number);
};

/* Each ends with an empty row. */
extern const struct step cuda_steps[];
extern const struct step process_steps[];
extern const struct step hazard_steps[];
extern const struct step host_steps[];
extern const struct step sequel_steps[];

/* Drops the coming steps, up to and with the next of that name. */
void skip_past(const char *name);

/* Each returns cublasSgemm's status. The invalid one's lda is too small. */
int valid_gemm(int m);
int invalid_gemm(int m);

#ifdef __cplusplus
extern "C" {
#endif
/* A signal handler that throws a C++ exception, and a wait for the GPU that catches it. */
void throw_interruption(int signal);
void wait_until_thrown_out(void);
#ifdef __cplusplus
}
#endif

#endif
