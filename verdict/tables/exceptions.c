#include "verdict/tables/exceptions.h"

#include "record/text.h"
#include "record/vendor/status.h"

/* clang-format off */
static const struct exception exceptions[] = {
    {4,  CODE_ILLEGAL_INSTRUCTION,   "met an illegal instruction"},
    {5,  CODE_ILLEGAL_ADDRESS,       "reached outside its shared or local memory"},
    {6,  CODE_MISALIGNED_ADDRESS,    "used a misaligned address"},
    {7,  CODE_INVALID_ADDRESS_SPACE, "used an address of the wrong kind of memory"},
    {8,  CODE_INVALID_PC,            "jumped to a bad address"},
    {9,  CODE_HARDWARE_STACK_ERROR,  "overflowed its stack"},
    {10, CODE_ILLEGAL_ADDRESS,       "read or wrote outside its memory"},
    {12, CODE_ASSERT,                "failed an assertion"},
    {14, CODE_ILLEGAL_ADDRESS,       "read or wrote outside its memory"},
    {17, CODE_ILLEGAL_ADDRESS,       "reached outside the shared memory of its cluster"},
    {18, CODE_LAUNCH_FAILED,         "used a block of its cluster that was not there"},
    {19, CODE_HARDWARE_STACK_ERROR,  "overwrote its stack"},
    {20, CODE_ILLEGAL_ADDRESS,       "reached outside its tensor memory"},
    {21, CODE_TENSOR_MEMORY_LEAK,    "ended without freeing its tensor memory"},
    {23, CODE_INVALID_PC,            "jumped to a misaligned address"},
    {24, CODE_INVALID_PC,            "jumped to a bad address"},
    {25, CODE_ILLEGAL_INSTRUCTION,   "used a misaligned register"},
    {26, CODE_ILLEGAL_INSTRUCTION,   "met an illegal instruction"},
    {27, CODE_ILLEGAL_INSTRUCTION,   "gave an instruction an illegal parameter"},
    {28, CODE_ILLEGAL_INSTRUCTION,   "used a register that it does not have"},
    {29, CODE_ILLEGAL_ADDRESS,       "read outside its constant memory"},
    {30, CODE_ILLEGAL_ADDRESS,       "read or wrote outside its memory"},
    {35, CODE_HARDWARE_STACK_ERROR,  "overflowed its stack"},
};
/* clang-format on */

const struct exception *exception_find(int64_t number)
{
    static const struct exception other = {0, CODE_LAUNCH_FAILED, "stopped with an exception"};
    for (size_t i = 0; i < COUNT_OF(exceptions); i++)
        if (exceptions[i].number == number)
            return &exceptions[i];
    return &other;
}
