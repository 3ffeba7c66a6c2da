#include "shim/frameworks/python.h"

uint32_t python_stack_now(void)
{
    return 0;
}
