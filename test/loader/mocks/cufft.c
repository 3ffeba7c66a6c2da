#include "test/loader/mocks/mock.h"

int cufftPlan1d(int *plan, int length, int type, int batch)
{
    *plan = 1;
    say("plan %d %d %d", length, type, batch);
    return planned_status();
}
