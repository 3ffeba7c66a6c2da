#include "test/scenarios/steps/steps.h"

#include <cuda_runtime_api.h>

struct interruption {
};

void throw_interruption(int)
{
    throw interruption();
}

void wait_until_thrown_out(void)
{
    try {
        cudaDeviceSynchronize();
    } catch (const interruption &) {
        return;
    }
}
