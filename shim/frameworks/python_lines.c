#include "shim/frameworks/python_lines.h"

#include <limits.h>

#define NO_LINE 0

/* Up to 3.9: pairs of bytes, which say how far the next line starts, and how much its number differs. */
static long find_in_starts(struct line_table table, long offset)
{
    long line = table.first_line, start = 0;
    for (size_t i = 0; i + 1 < table.size; i += 2) {
        start += table.bytes[i];
        if (start > offset)
            break;
        line += (int8_t)table.bytes[i + 1];
    }
    return line;
}

/* 3.10: pairs of bytes, which give a range's length, and how much its line differs. */
static long find_in_ranges(struct line_table table, long offset)
{
    long line = table.first_line, end = 0;
    for (size_t i = 0; i + 1 < table.size; i += 2) {
        int8_t change = (int8_t)table.bytes[i + 1];
        bool has_line = change != INT8_MIN;
        end += table.bytes[i];
        if (has_line)
            line += change;
        if (end > offset)
            return has_line ? line : NO_LINE;
    }
    return NO_LINE;
}

/* From 3.11: entries of any size. Only the first byte of each has its high bit set. Below that it has 4 bits
 * of the entry's form, and 3 of the number of code units that it covers, less one. */
#define ENTRY_START 0x80
enum location_form {
    FORM_SAME_LINE = 10, /* as are all lower ones */
    FORM_NEXT_LINE,
    FORM_LINE_AFTER_NEXT,
    FORM_NO_COLUMNS,
    FORM_LONG,
    FORM_NO_LOCATION,
};

/* Groups of 6 bits, lowest first, with bit 6 set if another follows. The number's lowest bit is its sign. */
static long read_signed(struct line_table table, size_t at)
{
    uint64_t value = 0;
    for (int shift = 0; at < table.size && shift < 32; shift += 6, at++) {
        value |= (uint64_t)(table.bytes[at] & 0x3f) << shift;
        if (!(table.bytes[at] & 0x40))
            break;
    }
    long magnitude = (long)(value >> 1);
    return value & 1 ? -magnitude : magnitude;
}

static long find_in_locations(struct line_table table, long offset)
{
    long line = table.first_line, end = 0;
    for (size_t i = 0; i < table.size; i++) {
        uint8_t first = table.bytes[i];
        if (!(first & ENTRY_START))
            continue;
        enum location_form form = first >> 3 & 0xf;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_signed(table, i + 1);
        else if (form == FORM_NEXT_LINE || form == FORM_LINE_AFTER_NEXT)
            line += form - FORM_SAME_LINE;
        end += ((first & 7) + 1L) * CODE_UNIT_SIZE;
        if (end > offset)
            return form == FORM_NO_LOCATION ? NO_LINE : line;
    }
    return NO_LINE;
}

int line_find(struct line_table table, enum frame_style style, long offset)
{
    long line;
    if (offset < 0)
        line = table.first_line;
    else if (style == FRAMES_COUNT_BYTES)
        line = find_in_starts(table, offset);
    else if (style == FRAMES_COUNT_UNITS)
        line = find_in_ranges(table, offset);
    else
        line = find_in_locations(table, offset);
    return line > 0 && line <= INT_MAX ? (int)line : NO_LINE;
}
