/* Tells an autotuner's refusals from others, where no success comes after them to do so. */
#ifndef SHIM_FAILURE_AUTOTUNING_H
#define SHIM_FAILURE_AUTOTUNING_H

#include <stdbool.h>
#include <stdint.h>

/* Whether this thread has computed the call of this shape line by another algorithm, and never by this one.
 */
bool autotuning_found_another_way(uint32_t shape, const char *line, uint64_t problem);

#endif
