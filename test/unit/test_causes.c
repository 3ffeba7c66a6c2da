/* A stored incident for each verdict that no job in the other tests brings about. `make test-causes` lists
 * the ones that are missing. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/reference/parsed_call.h"
#include "verdict/verdict.h"

#define SYNC "cudaDeviceSynchronize libcudart.so.12 other"
#define SGEMM "cublasSgemm_v2 libcublas.so.12 gemm m=8 n=8 k=8"
#define CONV "cudnnConvolutionForward libcudnn.so.9 conv x=1x4x16x16 w=4x4x3x3 "
#define HEALTHY "context.health 0\ngpu.capability 80\ngpu.free 8000000000\ngpu.total 16000000000\n"
#define REPLAYED(outcome) \
    "replay.outcome " outcome "\nreplay.library libcublas.so.12\nreplay.status 13\nreplay.free 8000000000\n"
#define A_IS(memory) "operand.address[0] 1048576\noperand.memory[0] " memory "\n"

#define BLOCK (UINT64_C(1) << 40)
#define SIZE (UINT64_C(1) << 36)
#define LIVE_BLOCK                                            \
    {                                                         \
        .address = BLOCK, .size = SIZE, .kind = MEMORY_DEVICE \
    }
enum { STARTED_AT = 1, QUEUED_AT, FAILED_AT };

enum { CUBLAS_NOT_INITIALIZED = 1, CUBLAS_INVALID_VALUE = 7, CUBLAS_FAILED = 13, CUBLAS_NOT_SUPPORTED = 15 };
enum { MPS_CLIENT_TERMINATED = 810 };
enum { CUDNN_BAD_PARAM = 2000, CUDNN_SIZE_INSUFFICIENT = 2006, CUDNN_NOT_SUPPORTED = 3000 };

static const struct stored_case {
    const char *name;
    const char *verdict; /* cause, confidence and role */
    const char *evidence;
    const char *call;
    int status;
    const char *facts;
    uint64_t a;         /* the first operand in each record; the others are at BLOCK */
    const char *queued; /* a call that succeeded just before */
    struct ledger_entry ledger[2];
    struct library_entry libraries[2];
} cases[] = {
    {"an operand points to nothing", "bad-argument likely culprit", "operand-wild", SGEMM, CUBLAS_FAILED,
     .facts = A_IS("nothing")},
    {"no change cures a replayed call", "library-failure likely culprit", "replay-failed", SGEMM,
     CUBLAS_FAILED, .facts = REPLAYED("failed")},
    {"a replay gives wrong numbers", "wrong-result confirmed culprit", "replay-failed", SGEMM, 0,
     .facts = REPLAYED("wrong-result")},
    {"a replay of a call that was invalid is not run", "bad-argument confirmed culprit", NULL, SGEMM, 0,
     .facts = "reference.outcome invalid\nreplay.outcome not-run\n"},
    {"a replay does not meet the limit that a rule suspected", "unknown possible unknown", "replay-worked",
     SGEMM " batch=100000", CUBLAS_NOT_SUPPORTED, .facts = "call saved\n" REPLAYED("worked")},
    {"an operand is on another GPU", "wrong-device likely culprit", "operand-device", SGEMM, CUBLAS_FAILED,
     .facts = A_IS("device") "operand.device[0] 1\npeer_access 0\n"},
    {"an operand is a slice of a null buffer", "null-pointer likely culprit", "operand-null", SGEMM,
     CUBLAS_FAILED, .facts = "operand.address[0] 4096\n"},
    {"queued work reaches into an unmapped chunk", "freed-buffer likely victim", "operand-unmapped", SYNC,
     CODE_ILLEGAL_ADDRESS, .queued = SGEMM, .a = BLOCK + SIZE - 64,
     .ledger = {{.address = BLOCK, .size = SIZE, .kind = MEMORY_MAPPED},
                {.address = BLOCK + SIZE, .size = SIZE, .kind = MEMORY_MAPPED, .freed_seq = STARTED_AT}}},

    {"cuDNN says that a size is insufficient", "workspace-too-small likely culprit", "workspace-suspect",
     CONV "algo=1 workspace=64", CUDNN_SIZE_INSUFFICIENT, .facts = ""},
    {"an FFT is refused with some workspace", "workspace-too-small possible culprit", "workspace-suspect",
     CONV "algo=4 workspace=64", CUDNN_BAD_PARAM, .facts = ""},
    {"a descriptor is null", "bad-argument likely culprit", "descriptor-null",
     "cudnnAddTensor libcudnn.so.9 other unmodelled=null-descriptor", CUDNN_BAD_PARAM, .facts = ""},
    {"a plan has no engine", "bad-argument likely culprit", "plan-empty",
     "cudnnBackendExecute libcudnn.so.9 other", CUDNN_BAD_PARAM, .facts = "descriptor empty-plan\n"},
    {"CUDA refuses an argument", "bad-argument possible culprit", "argument-refused",
     "cudaHostRegister libcudart.so.12 other", CODE_INVALID_VALUE, .facts = ""},
    {"FP8 with a bad size, on a GPU that may lack it", "misaligned likely culprit", "ld-misaligned",
     "cublasLtMatmul libcublasLt.so.12 gemm m=20 n=16 k=16 type=f8e4m3 typec=f16", CUBLAS_NOT_SUPPORTED,
     .facts = ""},
    {"bf16 on cuBLAS 10", "type-unsupported likely culprit", "type-release",
     "cublasGemmEx libcublas.so.10 gemm m=8 n=8 k=8 type=bf16", CUBLAS_NOT_SUPPORTED, .facts = HEALTHY},

    {"an old dummy driver gives no status of its own", "stub-driver likely culprit", "driver-path",
     "cuInit libcuda.so.1 other", -1, .libraries = {{"/cuda/lib64/stubs/libcuda.so", "libcuda.so.1", "", 0}}},
    {"the driver counts no GPU", "no-device confirmed culprit", "device-count",
     "cublasCreate_v2 libcublas.so.12 other", CUBLAS_NOT_INITIALIZED, .facts = "driver.devices 0\n"},
    {"a library's kernel has no code for the GPU", "no-kernel-image possible culprit", "no-kernel-image",
     SGEMM, CUBLAS_FAILED,
     .facts = "inner.function cuLaunchKernel\ninner.library libcuda.so.1\ninner.status 209\n"},

    {"a handle is made during a capture", "capture-violation likely culprit", "created-in-capture",
     "cublasCreate_v2 libcublas.so.12 other", CUBLAS_NOT_INITIALIZED, .facts = "captures 1\n"},
    {"a null handle whose creation's incident is gone", "unknown possible victim", "handle-never-made", SGEMM,
     CUBLAS_NOT_INITIALIZED, .facts = "handle null\nhandle.failed_creation 1\n"},
    {"a thread has no context", "bad-handle likely culprit", "no-context",
     "cuCtxSynchronize libcuda.so.1 other", CODE_INVALID_CONTEXT, .facts = ""},
    {"a handle is another GPU's", "wrong-device possible culprit", "handle-device", SGEMM, CUBLAS_FAILED,
     .facts = "handle live\nhandle.device 0\ndevice 1\n"},

    {"only a product of 2^32 elements had run", "size-limit possible victim", "element-count", SYNC,
     CODE_ILLEGAL_ADDRESS, .queued = "cublasSgemm_v2 libcublas.so.12 gemm m=65536 n=65536 k=8", .a = BLOCK,
     .ledger = {LIVE_BLOCK}},
    {"only a batch of pointers had run", "misaligned possible victim", "pointer-array", SYNC,
     CODE_MISALIGNED_ADDRESS, .a = BLOCK, .ledger = {LIVE_BLOCK},
     .queued = "cublasSgemmBatched libcublas.so.12 gemm m=8 n=8 k=8 batch=4 batching=pointers"},
    {"MPS ended the context", "unknown possible victim", "context-dead", SYNC, MPS_CLIENT_TERMINATED,
     .facts = ""},
    {"a release that fails on long vectors", "known-library-defect likely culprit", "known-defect",
     "cublasSgemm_v2 libcublas.so.11 gemm m=2000000 n=1 k=8", CUBLAS_FAILED, .facts = HEALTHY,
     .libraries = {{"/c/libcublas.so.11", "libcublas.so.11", "11.4.1", 0}}},

    {"the job's algorithm is refused", "algorithm-unsupported possible culprit", "algorithm-refused",
     CONV "algo=1", CUDNN_NOT_SUPPORTED, .facts = ""},
    {"cuBLASLt offers no algorithm", "algorithm-unsupported possible culprit", "refused-search",
     "cublasLtMatmulAlgoGetHeuristic libcublasLt.so.12 gemm m=8 n=8 k=8", CUBLAS_NOT_SUPPORTED, .facts = ""},
    {"the numbers are wrong", "wrong-result likely culprit", "wrong-count", SGEMM,
     .facts = "status 0\nverify.outcome wrong-result\nverify.wrong 3\nverify.compared 64\n"},
    {"the result overflows", "numeric-overflow confirmed culprit", "result-too-large", SGEMM,
     .facts = "status 0\nverify.outcome overflow\n"},

    {"an allocation would have fitted", "out-of-memory possible culprit", "free-memory",
     "cudaMalloc libcudart.so.12 other bytes=5000", CODE_OUT_OF_MEMORY, .facts = HEALTHY},
    {"an allocation fails, and the driver says no more", "out-of-memory possible culprit", "allocation-size",
     "cudaMalloc libcudart.so.12 other bytes=5000", CODE_OUT_OF_MEMORY, .facts = ""},
    {"pinned memory runs out", "out-of-memory likely culprit", "pinned-memory",
     "cudaMallocHost libcudart.so.12 other bytes=5000", CODE_OUT_OF_MEMORY, .facts = HEALTHY},
    {"the driver was never loaded", "no-driver confirmed culprit", NULL,
     "cudaGetDeviceCount libcudart.so.12 other", CODE_INSUFFICIENT_DRIVER,
     .facts = "driver.loaded 0\ndriver.findable 0\n"},
    {"the loaded library lacks a function", "mixed-libraries confirmed culprit", "symbol-missing", SGEMM,
     .facts = "status 0\nsymbol.user /job/plugin.so\nsymbol.library /old/libcublas.so.12\n"},
    {"the CPU faults on the source of a copy", "bad-argument likely culprit", "operand-on-gpu",
     "cudaMemcpy libcudart.so.12 copy bytes=64 kind=h2d", STATUS_NEVER_RETURNED, .facts = "signal 11\n",
     .a = BLOCK, .ledger = {LIVE_BLOCK}},
};

static struct logged_call call_of(const struct stored_case *stored, const struct shape *shape, uint64_t seq)
{
    return (struct logged_call){.shape = shape, .seq = seq, .record.operands = {stored->a, BLOCK, BLOCK}};
}

static void judge_stored(const struct stored_case *stored, struct verdict *verdict)
{
    struct incident incident = {0};
    struct log *log = &incident.log;
    log->ledger = (struct ledger_entry *)stored->ledger;
    while (log->ledger_count < COUNT_OF(stored->ledger) && stored->ledger[log->ledger_count].kind)
        log->ledger_count++;
    log->libraries = (struct library_entry *)stored->libraries;
    while (log->library_count < COUNT_OF(stored->libraries) && stored->libraries[log->library_count].path[0])
        log->library_count++;

    struct shape shapes[2] = {0};
    struct logged_call calls[] = {call_of(stored, &shapes[0], STARTED_AT),
                                  call_of(stored, &shapes[1], QUEUED_AT)};
    if (stored->queued) {
        assert_true(shape_parse(&shapes[0], SYNC));
        assert_true(shape_parse(&shapes[1], stored->queued));
        log->calls = calls;
        log->call_count = log->total_calls = COUNT_OF(calls);
    }
    assert_true(shape_parse(&incident.shape, stored->call));
    assert_true(facts_parse(&incident.facts, stored->facts ? stored->facts : ""));
    shape_model(&incident.shape, &incident.model);
    incident.call = call_of(stored, &incident.shape, FAILED_AT);
    incident.call.record.status = stored->status;
    judge(&incident, verdict);
    facts_free(&incident.facts);
    free(incident.shape.api);
    free(shapes[0].api);
    free(shapes[1].api);
}

static bool cites(const struct verdict *verdict, const char *id)
{
    for (size_t i = 0; i < verdict->evidence.count; i++)
        if (strcmp(verdict->evidence.items[i].id, id) == 0)
            return true;
    return false;
}

static void has_its_verdict(void **state)
{
    const struct stored_case *stored = *state;
    static struct verdict verdict;
    judge_stored(stored, &verdict);
    char found[128];
    snprintf(found, sizeof found, "%s %s %s", cause_name(verdict.cause), confidence_name(verdict.confidence),
             role_name(verdict.role));
    assert_string_equal(found, stored->verdict);
    if (stored->evidence && !cites(&verdict, stored->evidence))
        fail_msg("the evidence lacks %s", stored->evidence);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(cases)];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        tests[i] = (struct CMUnitTest){cases[i].name, has_its_verdict, .initial_state = (void *)&cases[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
