/* Stand-ins that return at once, so that all of a call's time is the shim's. Built once for each library,
 * whose version script picks its own functions. Most ignore their arguments, and so declare none. */
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator. */
#define EXPORT(declaration)                                 \
    __attribute__((visibility("default"))) int declaration; \
    int declaration
/* NOLINTEND(bugprone-macro-parentheses) */

#define RETURNS_AT_ONCE(name) \
    EXPORT(name(void))        \
    {                         \
        return 0;             \
    }

#define CREATES(name, ...)           \
    EXPORT(name(__VA_ARGS__))        \
    {                                \
        return !(*out = malloc(64)); \
    }

#define DESTROYS(name)         \
    EXPORT(name(void *object)) \
    {                          \
        free(object);          \
        return 0;              \
    }

RETURNS_AT_ONCE(cudaMemcpyAsync)
RETURNS_AT_ONCE(cudaLaunchKernel)
RETURNS_AT_ONCE(__cudaRegisterFunction)
RETURNS_AT_ONCE(cudaGetErrorString)
CREATES(cudaMalloc, void **out)
DESTROYS(cudaFree)

CREATES(cublasCreate_v2, void **out)
RETURNS_AT_ONCE(cublasSgemm_v2)
RETURNS_AT_ONCE(cublasSetStream_v2)
RETURNS_AT_ONCE(cublasSetWorkspace_v2)
RETURNS_AT_ONCE(cublasSetMathMode)

CREATES(cublasLtMatmulDescCreate, void **out)
CREATES(cublasLtMatrixLayoutCreate, void **out)
DESTROYS(cublasLtMatmulDescDestroy)
DESTROYS(cublasLtMatrixLayoutDestroy)
RETURNS_AT_ONCE(cublasLtMatmulDescSetAttribute)
RETURNS_AT_ONCE(cublasLtMatmul)

/* A heuristic that offers nothing is an incident. */
EXPORT(cublasLtMatmulAlgoGetHeuristic(void *handle, void *matmul, void *a, void *b, void *c, void *d,
                                      void *preference, int wanted, void *results, int *found))
{
    (void)handle, (void)matmul, (void)a, (void)b, (void)c, (void)d, (void)preference, (void)results;
    *found = wanted;
    return 0;
}

CREATES(cudnnCreate, void **out)
CREATES(cudnnBackendCreateDescriptor, __attribute__((unused)) int type, void **out)
DESTROYS(cudnnBackendDestroyDescriptor)
RETURNS_AT_ONCE(cudnnSetStream)
RETURNS_AT_ONCE(cudnnBackendSetAttribute)
RETURNS_AT_ONCE(cudnnBackendFinalize)
RETURNS_AT_ONCE(cudnnBackendExecute)

CREATES(ncclCommInitAll, void **out)
RETURNS_AT_ONCE(ncclAllReduce)
