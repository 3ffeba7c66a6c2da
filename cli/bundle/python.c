#include "cli/bundle/python.h"

#include <stdlib.h>
#include <uthash.h>

#include "cli/cli.h"
#include "record/log/python_stacks.h"
#include "verdict/analysis/python_files.h"

#define MASKED_NAME_SIZE 8192
#define NO_ROOM UINT32_MAX
/* How many words that begin no stack are stepped over. A true file has fewer: those of a stack that was half
 * overwritten, or that a thread was writing. */
#define STRAY_WORDS_LIMIT ((size_t)4 * STORED_STACK_WORDS_LIMIT)

enum name_kind { NAME_OF_FILE, NAME_OF_FUNCTION, NAME_KINDS };

struct shared_name {
    UT_hash_handle hh;
    uint32_t position; /* of the masked name, in the new table */
    char original[];
};

struct masking {
    struct aliases *aliases;
    const struct tables *original;
    struct shared_name *shared[NAME_KINDS];
    struct text names;
};

/* Generated code has names such as "<eval_with_key>.3 from /home/ann/net.py:7". Returns where the path
 * begins. */
static const char *add_generator(struct aliases *aliases, struct text *text, const char *name)
{
    static const char origin[] = " from ";
    const char *words_end = strstr(name, origin), *path = name + 1;
    if (words_end && words_end < strchr(name, '/'))
        path = words_end + strlen(origin);
    char *generator = must(strndup(name, (size_t)(path - name)));
    alias_add_text(aliases, text, generator);
    free(generator);
    return path;
}

/* Each hidden folder gets a stand-in of its own, so that two files with one name stay apart. */
static void add_file(struct aliases *aliases, struct text *text, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash) {
        alias_add_text(aliases, text, path);
        return;
    }
    if (path[0] == '<')
        path = add_generator(aliases, text, path);
    struct python_file file = python_file_of(path);
    bool ends_public = file.public_length && file.public_folders + file.public_length == slash;
    const char *hidden_end = ends_public ? file.public_folders : slash;
    text_add(text, alias_of_folder(aliases, path, (size_t)(hidden_end - path)));
    text_add_bytes(text, file.public_folders, file.public_length);
    if (file.owner == OWNER_FRAMEWORK && ends_public) {
        text_add(text, slash);
        return;
    }
    text_add_char(text, '/');
    alias_add_text(aliases, text, slash + 1);
}

/* Returns the name's position in `area`, or NO_ROOM. */
static uint32_t append_masked(struct aliases *aliases, struct text *area, enum name_kind kind,
                              const char *name)
{
    char buffer[MASKED_NAME_SIZE];
    struct text masked = TEXT_OVER(buffer);
    if (kind == NAME_OF_FILE)
        add_file(aliases, &masked, name);
    else
        alias_add_text(aliases, &masked, name);
    size_t position = area->length;
    if (position + masked.length + 1 > area->capacity)
        return NO_ROOM;
    memcpy(area->data + position, buffer, masked.length + 1);
    area->length += masked.length + 1;
    return (uint32_t)position;
}

static uint32_t share_name(struct masking *masking, enum name_kind kind, const char *name)
{
    struct shared_name *shared;
    HASH_FIND_STR(masking->shared[kind], name, shared);
    if (shared)
        return shared->position;
    shared = must(malloc(sizeof *shared + strlen(name) + 1));
    memcpy(shared->original, name, strlen(name) + 1);
    shared->position = append_masked(masking->aliases, &masking->names, kind, name);
    HASH_ADD_STR(masking->shared[kind], original, shared);
    return shared->position;
}

/* A name that was among the stack's own stays there, if it still fits. */
static uint32_t place_name(struct masking *masking, struct text *own, enum name_kind kind, const char *name)
{
    bool was_shared = (uintptr_t)name - (uintptr_t)masking->original->items[PYTHON_NAMES] <
                      masking->original->counts[PYTHON_NAMES];
    uint32_t position = was_shared ? NO_ROOM : append_masked(masking->aliases, own, kind, name);
    if (position != NO_ROOM)
        return NAME_IS_OWN | position;
    return share_name(masking, kind, name);
}

/* Fills words that are zeros. False if its names have no room. */
static bool rewrite_stack(struct masking *masking, const struct decoded_stack *decoded, uint32_t id,
                          uint64_t *words)
{
    const struct stored_stack *head = &decoded->head;
    size_t names_start = STORED_STACK_WORDS + head->frame_count;
    struct text own = {.data = (char *)(words + names_start),
                       .capacity = (head->words - names_start) * sizeof *words};
    for (size_t i = 0; i < head->frame_count; i++) {
        const struct python_frame *frame = &decoded->frames[i];
        uint32_t file = place_name(masking, &own, NAME_OF_FILE, frame->file);
        uint32_t function = place_name(masking, &own, NAME_OF_FUNCTION, frame->function);
        if (file == NO_ROOM || function == NO_ROOM)
            return false;
        const struct stored_frame stored = {file, function, frame->line};
        memcpy(&words[STORED_STACK_WORDS + i], &stored, sizeof stored);
    }
    memcpy(words, head, sizeof *head);
    words[0] = stored_stack_checksum(id, words, head->words);
    return true;
}

/* Returns how many words the stack at this position has; 0 if none begins there. */
static size_t mask_stack(struct masking *masking, enum python_table table, uint64_t position, uint64_t *area)
{
    uint32_t id = stored_stack_id(table, position);
    struct decoded_stack *decoded = python_stack_decode(masking->original, id);
    if (!decoded)
        return 0;
    size_t count = decoded->head.words;
    uint64_t *words = must(calloc(count, sizeof *words));
    if (rewrite_stack(masking, decoded, id, words))
        for (size_t i = 0; i < count; i++)
            area[(position + i) % masking->original->counts[table]] = words[i];
    free(words);
    free(decoded);
    return count;
}

static uint64_t *mask_stacks(struct masking *masking, enum python_table table)
{
    size_t size = masking->original->counts[table], strays = 0;
    uint64_t first = 0, *area = must(calloc(size + 1, sizeof *area));
    if (table == PYTHON_RECENT_STACKS)
        first = masking->original->header.sections[table].used - size;
    for (size_t done = 0; done < size && strays < STRAY_WORDS_LIMIT;) {
        size_t count = mask_stack(masking, table, first + done, area);
        strays += count == 0;
        done += count ?: 1;
    }
    return area;
}

static void free_shared(struct shared_name *names)
{
    struct shared_name *name = names;
    HASH_CLEAR(hh, names);
    for (struct shared_name *next; name; name = next) {
        next = name->hh.next;
        free(name);
    }
}

static bool has_known_sizes(const struct tables *tables)
{
    for (int i = 0; i <= PYTHON_NAMES; i++)
        if (tables->header.item_sizes[i] != python_item_sizes[i])
            return false;
    return true;
}

void python_mask_tables(struct aliases *aliases, struct tables *tables)
{
    struct tables masked = {.header = tables->header};
    if (has_known_sizes(tables)) {
        struct masking masking = {aliases, tables,
                                  .names = text_over(must(malloc(NAME_IS_OWN)), NAME_IS_OWN)};
        masked.items[PYTHON_KEPT_STACKS] = mask_stacks(&masking, PYTHON_KEPT_STACKS);
        masked.items[PYTHON_RECENT_STACKS] = mask_stacks(&masking, PYTHON_RECENT_STACKS);
        masked.items[PYTHON_NAMES] = masking.names.data;
        masked.header.sections[PYTHON_NAMES] =
            (struct section){.capacity = NAME_IS_OWN, .used = masking.names.length};
        for (int kind = 0; kind < NAME_KINDS; kind++)
            free_shared(masking.shared[kind]);
    }
    tables_free(tables);
    *tables = masked;
}
