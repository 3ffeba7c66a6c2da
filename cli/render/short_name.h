/* A kernel's or a function's name, cut to the part that tells it from others. JSON has the whole names. */
#ifndef CLI_RENDER_SHORT_NAME_H
#define CLI_RENDER_SHORT_NAME_H

#include "record/text.h"

/* A short C++ name is kept whole. A long one loses its namespaces, and of its template's arguments keeps the
 * one that says what it computes: "vectorized_elementwise_kernel<FillFunctor>". */
void short_name_add(struct text *text, const char *mangled);

#endif
