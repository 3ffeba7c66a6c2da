/* Finds a kernel's cubin or PTX in what a client loaded. A fat binary is taken for a run of bytes with a
 * size, in which each image is known by its own format: ELF, PTX, or either of them under Zstandard or LZ4.
 */
#include "driver/device_code.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WRAPPER_MAGIC "\xb1\x43\x62\x46"
#define FAT_BINARY_MAGIC "\x50\xed\x55\xba"
#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"

enum { MAGIC_BYTES = 4, LARGEST_IMAGE = 1 << 30 };

/* As the toolkit's fatbinary_section.h has it. */
struct wrapper {
    int magic, version;
    const char *fat_binary;
};

struct fat_binary_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
};

static bool has_magic(const char *bytes, const char *magic)
{
    return strncmp(bytes, magic, MAGIC_BYTES) == 0;
}

static size_t elf_size(const void *bytes)
{
    Elf64_Ehdr header;
    memcpy(&header, bytes, sizeof header);
    size_t sections_end = header.e_shoff + (size_t)header.e_shnum * sizeof(Elf64_Shdr);
    size_t segments_end = header.e_phoff + (size_t)header.e_phnum * sizeof(Elf64_Phdr);
    return sections_end > segments_end ? sections_end : segments_end;
}

static size_t size_of(const char *image)
{
    struct fat_binary_header header;
    if (has_magic(image, ELFMAG))
        return elf_size(image);
    if (!has_magic(image, FAT_BINARY_MAGIC))
        return strlen(image);
    memcpy(&header, image, sizeof header);
    return header.header_size + header.size;
}

/* It ends with a zero, for the sake of text. */
static struct code code_new(size_t size)
{
    return (struct code){sim_allocate(size + 1), size, true};
}

static struct code copy_of(const char *bytes, size_t size)
{
    struct code code = code_new(size);
    memcpy(code.bytes, bytes, size);
    return code;
}

struct code code_keep(const void *image)
{
    if (!has_magic(image, WRAPPER_MAGIC))
        return copy_of(image, size_of(image));
    /* It is part of a program, and PyTorch's take gigabytes. */
    const char *fat_binary = ((const struct wrapper *)image)->fat_binary;
    return (struct code){(char *)fat_binary, size_of(fat_binary), false};
}

void code_free(struct code code)
{
    if (code.is_owned)
        free(code.bytes);
}

/* Loaded only when needed, since a framework may bring a newer copy of its own. */
static void *function_of(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_LAZY);
    return handle ? dlsym(handle, name) : NULL;
}

static struct code expand_zstd(const char *start, size_t available)
{
    unsigned long long (*content_size)(const void *, size_t) =
        function_of("libzstd.so.1", "ZSTD_getFrameContentSize");
    size_t (*frame_size)(const void *, size_t) = function_of("libzstd.so.1", "ZSTD_findFrameCompressedSize");
    size_t (*expand)(void *, size_t, const void *, size_t) = function_of("libzstd.so.1", "ZSTD_decompress");
    if (!expand || content_size(start, available) > LARGEST_IMAGE || frame_size(start, available) > available)
        return (struct code){0};
    struct code code = code_new(content_size(start, available));
    expand(code.bytes, code.size, start, frame_size(start, available));
    return code;
}

/* A block has no size, but the ELF header at its start tells how much to expand. */
static struct code expand_lz4(const char *start, size_t available)
{
    int (*expand)(const char *, char *, int, int, int) =
        function_of("liblz4.so.1", "LZ4_decompress_safe_partial");
    char header[sizeof(Elf64_Ehdr)];
    int input = available < LARGEST_IMAGE ? (int)available : LARGEST_IMAGE;
    if (!expand || expand(start, header, input, sizeof header, sizeof header) != sizeof header ||
        elf_size(header) > LARGEST_IMAGE)
        return (struct code){0};
    struct code code = code_new(elf_size(header));
    expand(start, code.bytes, input, (int)code.size, (int)code.size);
    return code;
}

static bool is_cubin(const char *bytes, size_t available)
{
    Elf64_Ehdr header;
    if (available < sizeof header || !has_magic(bytes, ELFMAG))
        return false;
    memcpy(&header, bytes, sizeof header);
    return header.e_machine == EM_CUDA && header.e_shentsize == sizeof(Elf64_Shdr) &&
           elf_size(bytes) <= available;
}

/* The image that begins at AT, if one does. */
static struct code image_at(struct code all, size_t at)
{
    const char *start = all.bytes + at;
    size_t available = all.size - at;
    if (is_cubin(start, available))
        return copy_of(start, elf_size(start));
    if (has_magic(start, ZSTD_MAGIC))
        return expand_zstd(start, available);
    /* An LZ4 block begins with a count, and then that many bytes as they were. */
    if (at > 0 && has_magic(start, ELFMAG))
        return expand_lz4(start - 1, available + 1);
    if (available > strlen(".version ") && !strncmp(start, ".version ", strlen(".version ")))
        return copy_of(start, strnlen(start, available));
    return (struct code){0};
}

static struct code find_image(struct code all, const char *kernel,
                              bool (*has_kernel)(struct code, const char *))
{
    for (size_t at = 0; at + MAGIC_BYTES < all.size; at++) {
        struct code image = image_at(all, at);
        if (image.bytes && has_kernel(image, kernel))
            return image;
        code_free(image);
    }
    return (struct code){0};
}

Elf64_Shdr *cubin_sections(struct code cubin)
{
    return (Elf64_Shdr *)(cubin.bytes + ((const Elf64_Ehdr *)cubin.bytes)->e_shoff);
}

Elf64_Shdr *cubin_section(struct code cubin, const char *prefix, const char *name)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)cubin.bytes;
    Elf64_Shdr *sections = cubin_sections(cubin);
    const char *names = cubin.bytes + sections[header->e_shstrndx].sh_offset;
    for (int i = 0; i < header->e_shnum; i++) {
        const char *found = names + sections[i].sh_name;
        if (!strncmp(found, prefix, strlen(prefix)) && !strcmp(found + strlen(prefix), name))
            return &sections[i];
    }
    return NULL;
}

static bool cubin_has_kernel(struct code image, const char *kernel)
{
    return is_cubin(image.bytes, image.size) && cubin_section(image, ".text.", kernel);
}

const char *ptx_parameter_list(struct code ptx, const char *kernel)
{
    for (const char *at = ptx.bytes; (at = strstr(at, ".entry "));) {
        at += strlen(".entry ");
        if (!strncmp(at, kernel, strlen(kernel)) && at[strlen(kernel)] == '(')
            return at + strlen(kernel) + 1;
    }
    return NULL;
}

static bool ptx_has_kernel(struct code image, const char *kernel)
{
    return ptx_parameter_list(image, kernel) != NULL;
}

struct code code_find_cubin(struct code all, const char *kernel)
{
    return find_image(all, kernel, cubin_has_kernel);
}

struct code code_find_ptx(struct code all, const char *kernel)
{
    return find_image(all, kernel, ptx_has_kernel);
}
