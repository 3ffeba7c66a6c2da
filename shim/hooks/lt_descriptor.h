/* cuBLASLt's layouts and matmul descriptors, shadowed as they are set. */
#ifndef SHIM_HOOKS_LT_DESCRIPTOR_H
#define SHIM_HOOKS_LT_DESCRIPTOR_H

#include "record/vendor/abi/cublas.h"
#include "shim/hooks/handler.h"
#include "shim/hooks/shadow.h"

#define LT_BIAS_TYPE_DEFAULT (-1)

struct lt_descriptor {
    uint64_t key; /* equal for equal attributes. Of a pointer it holds only whether it is null */
    bool has_unknown_attribute;
    uint32_t own_size;    /* where the job provides the storage, else 0 */
    uint64_t fingerprint; /* of that storage */
    int64_t values[];     /* by attribute id */
};

#define LT_LAYOUT_ATTRIBUTES (CUBLASLT_MATRIX_LAYOUT_BATCH_MODE + 1)
#define LT_MATMUL_ATTRIBUTES (CUBLASLT_MATMUL_DESC_EMULATION_DESCRIPTOR + 1)
#define LT_STORAGE(attributes) char[sizeof(struct lt_descriptor) + (attributes) * sizeof(int64_t)]

SHARED_SHADOW_MAP(lt_layouts, LT_STORAGE(LT_LAYOUT_ATTRIBUTES), 10);
SHARED_SHADOW_MAP(lt_matmuls, LT_STORAGE(LT_MATMUL_ATTRIBUTES), 10);

/* Storage that the job provides is never destroyed, and may be overwritten with a copy of another
 * descriptor. This tells whether our shadow still belongs to it. */
bool lt_storage_is_unchanged(const struct lt_descriptor *descriptor, const struct event *event,
                             enum role role);

/* The call's argument in that role. Null unless we saw it made. */
static inline const struct lt_descriptor *lt_find(enum lt_kind kind, const struct event *event,
                                                  enum role role)
{
    const struct shadow_map *map = kind == LT_LAYOUT ? &lt_layouts : &lt_matmuls;
    const struct lt_descriptor *descriptor = shadow_find(map, event_word(event, role));
    if (descriptor && descriptor->own_size && !lt_storage_is_unchanged(descriptor, event, role))
        return NULL;
    return descriptor;
}

#endif
