#include "shim/hooks/lt_descriptor.h"

#include <string.h>

#include "record/hash.h"
#include "record/text.h"
#include "shim/hooks/readable.h"

#define FIRST_MAJOR_WITH_SCALE_TYPE 11
#define UNKNOWN_ATTRIBUTE_KEY 0x9e1165c60e56ecf9

/* IDLE: it changes no result, or counts only under another attribute that makes the call unmodelled. */
enum attribute_use { UNKNOWN, NUMBER, POINTER, IDLE };

static const uint8_t layout_uses[LT_LAYOUT_ATTRIBUTES] = {
    [CUBLASLT_MATRIX_LAYOUT_TYPE... CUBLASLT_MATRIX_LAYOUT_BATCH_MODE] = NUMBER,
};

static const uint8_t matmul_uses[LT_MATMUL_ATTRIBUTES] = {
    [CUBLASLT_MATMUL_DESC_COMPUTE_TYPE... CUBLASLT_MATMUL_DESC_EPILOGUE] = NUMBER,
    [CUBLASLT_MATMUL_DESC_BIAS_POINTER] = POINTER,
    [CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE] = NUMBER,
    [CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER... CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET] = IDLE,
    [CUBLASLT_MATMUL_DESC_A_SCALE_POINTER... CUBLASLT_MATMUL_DESC_AMAX_D_POINTER] = POINTER,
    [CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE... CUBLASLT_MATMUL_DESC_FAST_ACCUM] = IDLE,
    [CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE] = NUMBER,
    [CUBLASLT_MATMUL_DESC_A_SCALE_MODE... CUBLASLT_MATMUL_DESC_D_SCALE_MODE] = NUMBER,
    [CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_MODE] = IDLE,
    [CUBLASLT_MATMUL_DESC_D_OUT_SCALE_POINTER] = POINTER,
    [CUBLASLT_MATMUL_DESC_D_OUT_SCALE_MODE... CUBLASLT_MATMUL_DESC_EMULATION_DESCRIPTOR] = IDLE,
};

DEFINE_SHADOW_BUCKETS(lt_layouts);
DEFINE_SHADOW_BUCKETS(lt_matmuls);

/* PyTorch makes and destroys four descriptors for each product. So the functions below are compiled once for
 * each kind, with all of this as constants. */
#define FOR_ONE_KIND static inline __attribute__((always_inline))

struct kind {
    const struct shadow_map *map;
    const uint8_t *uses;
    uint32_t attribute_count;
};

static const struct kind layout_kind = {&lt_layouts, layout_uses, LT_LAYOUT_ATTRIBUTES};
static const struct kind matmul_kind = {&lt_matmuls, matmul_uses, LT_MATMUL_ATTRIBUTES};

static __attribute__((noinline)) uint64_t fingerprint(const struct lt_descriptor *descriptor,
                                                      uint64_t address)
{
    return hash_bytes(0, (const void *)address, descriptor->own_size);
}

bool lt_storage_is_unchanged(const struct lt_descriptor *descriptor, const struct event *event,
                             enum role role)
{
    /* The storage may be gone, and the library may refuse the call without looking at it. */
    return event_readable(event, role, descriptor->own_size) &&
           descriptor->fingerprint == fingerprint(descriptor, event_word(event, role));
}

static inline void renew_fingerprint(struct lt_descriptor *descriptor, uint64_t address)
{
    if (descriptor->own_size)
        descriptor->fingerprint = fingerprint(descriptor, address);
}

static inline uint64_t key_term(enum attribute_use use, uint32_t id, int64_t value)
{
    return hash_mix(hash_mix(0, id), use == POINTER ? value != 0 : value);
}

FOR_ONE_KIND void store(const struct kind *kind, struct lt_descriptor *descriptor, uint32_t id, int64_t value)
{
    enum attribute_use use = kind->uses[id];
    descriptor->key += key_term(use, id, value) - key_term(use, id, descriptor->values[id]);
    descriptor->values[id] = value;
}

/* The same for a number that is still 0. */
static inline void store_first(struct lt_descriptor *descriptor, uint32_t id, int64_t value)
{
    descriptor->key += key_term(NUMBER, id, value) - key_term(NUMBER, id, 0);
    descriptor->values[id] = value;
}

static void begin_layout(const struct event *event, struct lt_descriptor *layout)
{
    layout->values[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT] = 1;
    store_first(layout, CUBLASLT_MATRIX_LAYOUT_TYPE, event_number(event, ROLE_TYPE));
    store_first(layout, CUBLASLT_MATRIX_LAYOUT_ROWS, event_number(event, ROLE_ROWS));
    store_first(layout, CUBLASLT_MATRIX_LAYOUT_COLS, event_number(event, ROLE_COLUMNS));
    store_first(layout, CUBLASLT_MATRIX_LAYOUT_LD, event_number(event, ROLE_LD));
}

static void begin_matmul(const struct event *event, struct lt_descriptor *matmul)
{
    int64_t compute_type = event_number(event, ROLE_COMPUTE);
    int64_t scale_type = event_number(event, ROLE_TYPE);
    if (event->site->abi_major < FIRST_MAJOR_WITH_SCALE_TYPE)
        scale_type = compute_type;
    matmul->values[CUBLASLT_MATMUL_DESC_FILL_MODE] = CUBLAS_FILL_MODE_FULL;
    matmul->values[CUBLASLT_MATMUL_DESC_EPILOGUE] = CUBLASLT_EPILOGUE_DEFAULT;
    matmul->values[CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE] = LT_BIAS_TYPE_DEFAULT;
    store_first(matmul, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, compute_type);
    store_first(matmul, CUBLASLT_MATMUL_DESC_SCALE_TYPE, scale_type);
}

FOR_ONE_KIND void create_kind(const struct kind *kind, const struct event *event)
{
    uint64_t address = event_has(event, ROLE_OUT) ? event_output(event) : event_word(event, ROLE_OBJECT);
    struct lt_descriptor *descriptor = event->status ? NULL : shadow_create(kind->map, address);
    if (!descriptor)
        return;
    if (kind == &layout_kind)
        begin_layout(event, descriptor);
    else
        begin_matmul(event, descriptor);
    descriptor->own_size = (uint32_t)event_word(event, ROLE_LENGTH);
    renew_fingerprint(descriptor, address);
}

static inline bool read_value(const struct event *event, int64_t *value)
{
    const void *buffer = event_pointer(event, ROLE_VALUES);
    uint64_t size = event_word(event, ROLE_LENGTH);
    int32_t narrow;
    if (buffer && size == sizeof *value) {
        memcpy(value, buffer, sizeof *value);
    } else if (buffer && size == sizeof narrow) {
        memcpy(&narrow, buffer, sizeof narrow);
        *value = narrow;
    } else {
        return false;
    }
    return true;
}

FOR_ONE_KIND void set_attribute_of_kind(const struct kind *kind, const struct event *event)
{
    uint64_t address = event_word(event, ROLE_OBJECT);
    struct lt_descriptor *descriptor = event->status ? NULL : shadow_find(kind->map, address);
    if (!descriptor)
        return;
    uint32_t id = (uint32_t)event_word(event, ROLE_ATTRIBUTE);
    enum attribute_use use = id < kind->attribute_count ? kind->uses[id] : UNKNOWN;
    int64_t value;
    if ((use == NUMBER || use == POINTER) && read_value(event, &value)) {
        store(kind, descriptor, id, value);
    } else if (use != IDLE && !descriptor->has_unknown_attribute) {
        descriptor->has_unknown_attribute = true;
        descriptor->key += UNKNOWN_ATTRIBUTE_KEY;
    }
    renew_fingerprint(descriptor, address);
}

static HOT void create(const struct event *event)
{
    if (event->site->variant == LT_LAYOUT)
        create_kind(&layout_kind, event);
    else
        create_kind(&matmul_kind, event);
}

static HOT void set_attribute(const struct event *event)
{
    if (event->site->variant == LT_LAYOUT)
        set_attribute_of_kind(&layout_kind, event);
    else
        set_attribute_of_kind(&matmul_kind, event);
}

static HOT void destroy(const struct event *event)
{
    if (event->status)
        return;
    if (event->site->variant == LT_LAYOUT)
        shadow_forget(&lt_layouts, event_word(event, ROLE_OBJECT));
    else
        shadow_forget(&lt_matmuls, event_word(event, ROLE_OBJECT));
}

const struct handler lt_create_handler = {.after = create};
const struct handler lt_set_handler = {.after = set_attribute};
const struct handler lt_destroy_handler = {.after = destroy};
