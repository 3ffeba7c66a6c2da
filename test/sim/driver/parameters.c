/* The offsets and sizes of a kernel's parameters, from its cubin or else its PTX. */
#include "common/cuda_abi.h"
#include "driver/device_code.h"

#include <stdlib.h>
#include <string.h>

/* A kernel's .nv.info section is a list of attributes, which `cuobjdump -elf` prints. One with a payload has
 * its length in `value`. */
struct attribute {
    uint8_t format, kind;
    uint16_t value;
};

struct parameter_attribute {
    uint32_t unused;
    uint16_t index, offset;
    uint32_t size_and_flags;
};

enum { WITH_PAYLOAD = 4, PARAMETER = 0x17, LARGE_PARAMETER = 0x45, PARAMETER_SIZE_SHIFT = 18 };

static bool find_in_cubin(struct code cubin, const char *kernel, size_t index, size_t *offset, size_t *size)
{
    const Elf64_Shdr *section = cubin_section(cubin, ".nv.info.", kernel);
    for (size_t at = 0; section && at < section->sh_size;) {
        struct attribute attribute;
        struct parameter_attribute parameter;
        memcpy(&attribute, cubin.bytes + section->sh_offset + at, sizeof attribute);
        at += sizeof attribute;
        if (attribute.format != WITH_PAYLOAD)
            continue;
        const char *payload = cubin.bytes + section->sh_offset + at;
        at += attribute.value;
        if (attribute.kind != PARAMETER && attribute.kind != LARGE_PARAMETER)
            continue;
        memcpy(&parameter, payload, sizeof parameter);
        if (parameter.index != index)
            continue;
        *offset = parameter.offset;
        *size = attribute.kind == PARAMETER ? parameter.size_and_flags >> PARAMETER_SIZE_SHIFT
                                            : (uint16_t)parameter.size_and_flags;
        return true;
    }
    return false;
}

/* ".param .u64 .ptr .align 1 name" or ".param .align 8 .b8 name[24]": what follows the type is about what a
 * pointer points to. */
static void read_declaration(const char *at, const char *end, size_t *alignment, size_t *size)
{
    size_t element = 0;
    *alignment = 0;
    while (!element && (at = memchr(at + 1, '.', end - at - 1))) {
        if (!strncmp(at, ".align", strlen(".align")))
            *alignment = strtoul(at + strlen(".align"), NULL, 10);
        else
            element = strtoul(at + 2, NULL, 10) / 8;
    }
    const char *bracket = at ? memchr(at, '[', end - at) : NULL;
    *size = element * (bracket ? strtoul(bracket + 1, NULL, 10) : 1);
    *alignment = *alignment ?: element ?: 1;
}

static bool find_in_ptx(struct code ptx, const char *kernel, size_t index, size_t *offset, size_t *size)
{
    const char *at = ptx_parameter_list(ptx, kernel), *end = strchrnul(at, ')');
    *offset = *size = 0;
    for (size_t i = 0; i <= index; i++) {
        at = strstr(at, ".param");
        if (!at || at > end)
            return false;
        size_t alignment, previous_end = *offset + *size;
        const char *next = at + strcspn(at, ",)");
        read_declaration(at, next, &alignment, size);
        *offset = round_up(previous_end, alignment);
        at = next;
    }
    return true;
}

int parameter_info(struct code all, const char *kernel, size_t index, size_t *offset, size_t *size)
{
    size_t found_offset, found_size;
    struct code cubin = code_find_cubin(all, kernel);
    struct code ptx = cubin.bytes ? (struct code){0} : code_find_ptx(all, kernel);
    bool found = (cubin.bytes && find_in_cubin(cubin, kernel, index, &found_offset, &found_size)) ||
                 (ptx.bytes && find_in_ptx(ptx, kernel, index, &found_offset, &found_size));
    code_free(cubin);
    code_free(ptx);
    if (!found || !offset)
        return CU_INVALID_VALUE;
    *offset = found_offset;
    if (size)
        *size = found_size;
    return 0;
}
