#include "shim/frameworks/python_code.h"

#include "shim/frameworks/python_lines.h"

#define SAMPLED_NAME_BYTES 16
#define SAMPLED_LINE_BYTES 32

struct string {
    const char *data;
    size_t length;
    size_t width; /* of a character: 1, 2 or 4 bytes */
    bool is_ascii;
};

/* It is empty if it cannot be read. */
static struct string open_string(const struct interpreter *interpreter, const char *object)
{
    const struct python_layout *layout = &interpreter->layout;
    uint32_t state =
        (uint32_t)int_at(object, layout->object_size + AFTER_LENGTH_AND_HASH) >> layout->kind_bit;
    struct string string = {
        .length = length_of(layout, object), .width = state & STATE_WIDTH, .is_ascii = state & STATE_ASCII};
    if (!(state & STATE_COMPACT))
        string.data = pointer_at(object, layout->compact_size);
    else if (string.is_ascii)
        string.data = object + layout->ascii_size;
    else
        string.data = object + layout->compact_size;
    if (!string.data || !string.width || !is_still_running(interpreter))
        return (struct string){.data = "", .width = 1};
    return string;
}

static uint32_t character_at(struct string string, size_t index)
{
    if (string.width == 1)
        return ((const uint8_t *)string.data)[index];
    if (string.width == 2)
        return ((const uint16_t *)string.data)[index];
    return ((const uint32_t *)string.data)[index];
}

/* Returns the end of what it wrote, which is at most 4 bytes. */
static char *put_utf8(char *out, uint32_t character)
{
    /* Python holds each byte of a file name that is not UTF-8 as one of these. */
    bool is_escaped_byte = character >= 0xdc80 && character <= 0xdcff;
    if (character < 0x80 || is_escaped_byte) {
        *out++ = (char)(character ?: '?');
        return out;
    }
    static const uint8_t first_bytes[] = {0, 0xc0, 0xe0, 0xf0};
    int following = 1 + (character >= 0x800) + (character >= 0x10000);
    *out++ = (char)(first_bytes[following] | character >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    return out;
}

static void copy_name(const struct interpreter *interpreter, const char *object, char name[NAME_SIZE])
{
    struct string string = open_string(interpreter, object);
    size_t first = 0;
    if (string.length > NAME_CHARACTERS_LIMIT)
        first = string.length - NAME_CHARACTERS_LIMIT;
    for (size_t i = first; i < string.length; i++)
        name = put_utf8(name, character_at(string, i));
    *name = '\0';
}

static struct line_table open_lines(const struct interpreter *interpreter, const char *code)
{
    const struct python_layout *layout = &interpreter->layout;
    const char *bytes = pointer_at(code, layout->code_lines);
    struct line_table table = {.bytes = (const uint8_t *)bytes + layout->object_size + AFTER_LENGTH_AND_HASH,
                               .size = length_of(layout, bytes),
                               .first_line = int_at(code, layout->code_first_line)};
    if (!is_still_running(interpreter))
        table.size = 0;
    return table;
}

/* In bytes, from the start of the bytecode. It is negative before the first instruction. */
static long instruction_offset(const struct interpreter *interpreter, const struct walked_frame *frame)
{
    const struct python_layout *layout = &interpreter->layout;
    if (layout->style == FRAMES_COUNT_BYTES)
        return (long)frame->instruction;
    if (layout->style == FRAMES_COUNT_UNITS)
        return (long)frame->instruction * CODE_UNIT_SIZE;
    uintptr_t offset = frame->instruction - (uintptr_t)(frame->code + layout->code_bytecode);
    bool is_in_own_copy =
        interpreter->frame_offset && offset >= length_of(layout, frame->code) * CODE_UNIT_SIZE;
    if (is_in_own_copy)
        return interpreter->frame_offset(frame->frame);
    return (long)offset;
}

static bool has_begun(const struct python_layout *layout, const struct walked_frame *frame, long offset)
{
    if (layout->style != FRAMES_POINT || frame->frame[layout->frame_owner] == OWNER_GENERATOR)
        return true;
    return offset >= (long)int_at(frame->code, layout->code_first_traceable) * CODE_UNIT_SIZE;
}

bool code_describe(const struct interpreter *interpreter, const struct walked_frame *frame,
                   struct frame_text *text)
{
    const struct python_layout *layout = &interpreter->layout;
    long offset = instruction_offset(interpreter, frame);
    if (!has_begun(layout, frame, offset))
        return false;
    copy_name(interpreter, pointer_at(frame->code, layout->code_file), text->file);
    copy_name(interpreter, pointer_at(frame->code, layout->code_name), text->function);
    text->line = line_find(open_lines(interpreter, frame->code), layout->style, offset);
    return true;
}

/* Hashes up to `limit` bytes before `end`. An object's header precedes its data, so a word that begins a
 * little before short data can be read. */
static uint64_t hash_end(uint64_t hash, const char *end, size_t size, size_t limit)
{
    for (size_t done = 0; done < size && done < limit; done += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, end - done - sizeof word, sizeof word);
        if (size - done < sizeof word)
            word >>= 8 * (sizeof word - (size - done));
        hash = hash_mix(hash, word);
    }
    return hash + size;
}

static uint64_t hash_name(const struct interpreter *interpreter, const char *object)
{
    struct string string = open_string(interpreter, object);
    size_t size = string.length * string.width;
    if (!string.is_ascii || string.data != object + interpreter->layout.ascii_size)
        return hash_bytes(0, string.data, size);
    return hash_end(0, string.data + size, size, SAMPLED_NAME_BYTES);
}

uint64_t code_fingerprint(const struct interpreter *interpreter, const char *code)
{
    const struct python_layout *layout = &interpreter->layout;
    struct line_table lines = open_lines(interpreter, code);
    size_t sampled = lines.size < SAMPLED_LINE_BYTES ? lines.size : SAMPLED_LINE_BYTES;
    uint64_t seed = (uint64_t)lines.first_line << 32 | lines.size;
    uint64_t of_lines = hash_end(seed, (const char *)lines.bytes + sampled, sampled, sampled);
    uint64_t of_file = hash_name(interpreter, pointer_at(code, layout->code_file));
    uint64_t of_function = hash_name(interpreter, pointer_at(code, layout->code_name));
    return hash_mix(hash_mix(of_lines, 0) + of_file, 0) + of_function;
}
