#include "shim/hooks/lt_descriptor.h"

#include <string.h>

#include "record/hash.h"
#include "record/text.h"
#include "shim/hooks/readable.h"
#include "shim/hooks/shadow.h"

#define FIRST_MAJOR_WITH_SCALE_TYPE 11
#define UNKNOWN_ATTRIBUTE_KEY 0x9e1165c60e56ecf9

/* IDLE: it changes no result, or counts only under another attribute that makes the call unmodelled. */
enum attribute_use { UNKNOWN, NUMBER, POINTER, IDLE };

static const uint8_t layout_uses[] = {
    [CUBLASLT_MATRIX_LAYOUT_TYPE... CUBLASLT_MATRIX_LAYOUT_BATCH_MODE] = NUMBER,
};

static const uint8_t matmul_uses[] = {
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

#define KIND(uses)                                                                                     \
    {                                                                                                  \
        SHADOW_MAP(char[sizeof(struct lt_descriptor) + COUNT_OF(uses) * sizeof(int64_t)], 10), (uses), \
            COUNT_OF(uses)                                                                             \
    }

static const struct kind {
    struct shadow_map map;
    const uint8_t *uses;
    uint32_t attribute_count;
} kinds[] = {[LT_LAYOUT] = KIND(layout_uses), [LT_MATMUL] = KIND(matmul_uses)};

static const struct kind *kind_of(const struct event *event)
{
    return &kinds[event->site->function->variant];
}

/* Storage that the job provides is never destroyed, and may be overwritten with a copy of another
 * descriptor. A hash of its bytes tells when our shadow no longer belongs to it. */
static uint64_t fingerprint(const struct lt_descriptor *descriptor, uint64_t address)
{
    return descriptor->own_size ? hash_bytes(0, (const void *)address, descriptor->own_size) : 0;
}

const struct lt_descriptor *lt_find(enum lt_kind kind, const struct event *event, enum role role)
{
    uint64_t address = event_word(event, role);
    const struct lt_descriptor *descriptor = shadow_find(&kinds[kind].map, address);
    if (!descriptor || !descriptor->own_size)
        return descriptor;
    /* The storage may be gone, and the library may refuse the call without looking at it. */
    if (!event_readable(event, role, descriptor->own_size))
        return NULL;
    return descriptor->fingerprint == fingerprint(descriptor, address) ? descriptor : NULL;
}

static uint64_t key_term(enum attribute_use use, uint32_t id, int64_t value)
{
    return hash_mix(hash_mix(0, id), use == POINTER ? value != 0 : value);
}

static void store(const struct kind *kind, struct lt_descriptor *descriptor, uint32_t id, int64_t value)
{
    enum attribute_use use = kind->uses[id];
    descriptor->key += key_term(use, id, value) - key_term(use, id, descriptor->values[id]);
    descriptor->values[id] = value;
}

static void begin_layout(const struct event *event, struct lt_descriptor *layout)
{
    const struct kind *kind = &kinds[LT_LAYOUT];
    layout->values[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT] = 1;
    store(kind, layout, CUBLASLT_MATRIX_LAYOUT_TYPE, event_number(event, ROLE_TYPE));
    store(kind, layout, CUBLASLT_MATRIX_LAYOUT_ROWS, event_number(event, ROLE_ROWS));
    store(kind, layout, CUBLASLT_MATRIX_LAYOUT_COLS, event_number(event, ROLE_COLUMNS));
    store(kind, layout, CUBLASLT_MATRIX_LAYOUT_LD, event_number(event, ROLE_LD));
}

static void begin_matmul(const struct event *event, struct lt_descriptor *matmul)
{
    const struct kind *kind = &kinds[LT_MATMUL];
    enum role scale_type = event->site->abi_major < FIRST_MAJOR_WITH_SCALE_TYPE ? ROLE_COMPUTE : ROLE_TYPE;
    matmul->values[CUBLASLT_MATMUL_DESC_FILL_MODE] = CUBLAS_FILL_MODE_FULL;
    matmul->values[CUBLASLT_MATMUL_DESC_EPILOGUE] = CUBLASLT_EPILOGUE_DEFAULT;
    matmul->values[CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE] = LT_BIAS_TYPE_DEFAULT;
    store(kind, matmul, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, event_number(event, ROLE_COMPUTE));
    store(kind, matmul, CUBLASLT_MATMUL_DESC_SCALE_TYPE, event_number(event, scale_type));
}

static void create(const struct event *event)
{
    uint64_t address = event_has(event, ROLE_OUT) ? event_output(event) : event_word(event, ROLE_OBJECT);
    struct lt_descriptor *descriptor = event->status ? NULL : shadow_create(&kind_of(event)->map, address);
    if (!descriptor)
        return;
    if (event->site->function->variant == LT_LAYOUT)
        begin_layout(event, descriptor);
    else
        begin_matmul(event, descriptor);
    descriptor->own_size = (uint32_t)event_word(event, ROLE_LENGTH);
    descriptor->fingerprint = fingerprint(descriptor, address);
}

static bool read_value(const struct event *event, int64_t *value)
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

static void set_attribute(const struct event *event)
{
    const struct kind *kind = kind_of(event);
    uint64_t address = event_word(event, ROLE_OBJECT);
    struct lt_descriptor *descriptor = event->status ? NULL : shadow_find(&kind->map, address);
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
    descriptor->fingerprint = fingerprint(descriptor, address);
}

static void destroy(const struct event *event)
{
    if (!event->status)
        shadow_forget(&kind_of(event)->map, event_word(event, ROLE_OBJECT));
}

const struct handler lt_create_handler = {.after = create};
const struct handler lt_set_handler = {.after = set_attribute};
const struct handler lt_destroy_handler = {.after = destroy};
