#include "record/text.h"
#include "verdict/tables/tables.h"

/* clang-format off */
#define CATALOG {"NVIDIA's Xid catalog", true}

static const struct xid xids[] = {
    {8,   XID_NOTHING,     "the GPU stopped processing", CATALOG},
    {13,  XID_APPLICATION, "a kernel caused an exception", CATALOG},
    {31,  XID_APPLICATION, "a kernel used a bad address", CATALOG},
    {32,  XID_HARDWARE,    "commands were corrupted on their way over PCIe", CATALOG},
    {43,  XID_APPLICATION, "work was stopped after a software fault, and the GPU is healthy", CATALOG},
    {45,  XID_NOTHING,     "work was cleaned up after a kill or another error", CATALOG},
    {48,  XID_HARDWARE,    "the GPU's memory had a double-bit error", CATALOG},
    {62,  XID_FIRMWARE,    "the GPU's microcontroller halted", CATALOG},
    {63,  XID_NOTHING,     "a weak part of the GPU's memory was taken out of use", CATALOG},
    {64,  XID_HARDWARE,    "a weak part of the GPU's memory could not be taken out of use", CATALOG},
    {74,  XID_HARDWARE,    "a link between GPUs failed, perhaps at its far end", CATALOG},
    {79,  XID_HARDWARE,    "the GPU has fallen off the bus", CATALOG},
    {92,  XID_NOTHING,     "the GPU's memory had many errors that were corrected", CATALOG},
    {94,  XID_HARDWARE,    "the GPU's memory had an uncorrectable error, which was contained", CATALOG},
    {95,  XID_HARDWARE,    "the GPU's memory had an uncorrectable error, which was not contained", CATALOG},
    {109, XID_NOTHING,     "a switch between contexts timed out", CATALOG},
    {119, XID_FIRMWARE,    "the GPU's firmware did not answer", CATALOG},
    {120, XID_FIRMWARE,    "the GPU's firmware reported an error", CATALOG},
    {140, XID_HARDWARE,    "the GPU's memory had an error that it did not recover from", CATALOG},
    {144, XID_HARDWARE,    "a link between GPUs failed, perhaps at its far end", CATALOG},
    {154, XID_NOTHING,     "the driver named a way to recover from another error", CATALOG},
};
/* clang-format on */

const struct xid *xid_find(int64_t number)
{
    for (size_t i = 0; i < COUNT_OF(xids); i++)
        if (xids[i].number == number)
            return &xids[i];
    return NULL;
}
