#include "cli/render/source_row.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/render/rows.h"
#include "cli/render/safe.h"
#include "record/clock.h"

#define PLACE_WIDTH 26
#define GAP 2
#define LEAST_TEXT_WIDTH 24
#define LARGEST_FILE (16 << 20)

static const char *name_before(const char *path, const char *end)
{
    while (end > path && end[-1] != '/')
        end--;
    return end;
}

void source_add_place(struct text *text, const struct python_frame *frame)
{
    const char *name = name_before(frame->file, frame->file + strlen(frame->file));
    if (text_starts_with(name, "__") && name > frame->file)
        name = name_before(frame->file, name - 1);
    text_printf(text, "%s:%d", name, frame->line);
}

/* A relative path is from the job's folder, which is not ours. A log may come from anyone, so it cannot have
 * other files than Python's shown. */
static bool is_as_it_ran(const struct log *log, const char *path)
{
    struct stat file;
    if (fnmatch("/*.py", path, 0) != 0 || stat(path, &file) != 0)
        return false;
    int64_t started = log->header.identity.start_nanoseconds;
    struct timespec start = {started / SECOND, started % SECOND};
    bool is_older = file.st_mtim.tv_sec < start.tv_sec ||
                    (file.st_mtim.tv_sec == start.tv_sec && file.st_mtim.tv_nsec <= start.tv_nsec);
    return S_ISREG(file.st_mode) && file.st_size <= LARGEST_FILE && is_older;
}

/* Without its indentation, safe, and to be freed. Null if it cannot be had. */
static char *read_line(const struct log *log, const struct python_frame *frame)
{
    FILE *file = is_as_it_ran(log, frame->file) ? fopen(frame->file, "re") : NULL;
    if (!file)
        return NULL;
    char *line = NULL, *text = NULL;
    size_t size = 0;
    int number = 0;
    while (number < frame->line && getline(&line, &size, file) >= 0)
        number++;
    if (line && number == frame->line) {
        line[strcspn(line, "\r\n")] = '\0';
        text = safe_text(line + strspn(line, " \t"));
    }
    free(line);
    fclose(file);
    return text;
}

static size_t width_of(const struct text *text)
{
    return display_width(text->data, text->length);
}

static void add_cut(struct text *row, const char *line, size_t room)
{
    size_t length = strlen(line);
    if (display_width(line, length) <= room) {
        text_add(row, line);
        return;
    }
    text_add_bytes(row, line, display_fit(line, length, room - strlen("...")));
    text_add(row, "...");
}

static void add_line(struct text *row, const char *line)
{
    size_t used = width_of(row);
    size_t column = (used < PLACE_WIDTH ? PLACE_WIDTH : used) + GAP;
    if (column + LEAST_TEXT_WIDTH > ROW_WIDTH)
        return;
    text_printf(row, "%*s", (int)(column - used), "");
    add_cut(row, line, ROW_WIDTH - column);
}

void screen_source(FILE *out, const char **label, const struct log *log, const struct python_frame *frame,
                   const char *remark)
{
    char buffer[1024];
    struct text row = TEXT_OVER(buffer);
    source_add_place(&row, frame);
    if (strcmp(frame->function, "<module>") != 0)
        text_printf(&row, " in %s", frame->function);
    char *line = read_line(log, frame);
    if (line)
        add_line(&row, line);
    free(line);
    bool remark_fits = remark && width_of(&row) + GAP + strlen(remark) <= ROW_WIDTH;
    if (remark_fits)
        text_printf(&row, "%*s%s", GAP, "", remark);
    screen_row(out, label, "%s", buffer);
    if (remark && !remark_fits)
        screen_row(out, label, "%s", remark);
}
