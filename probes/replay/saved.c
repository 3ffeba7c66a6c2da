/* A file holds the operand as a dense array in its own terms, whatever its strides were: op(A) is
 * (batch, m, k), and a tensor is (N, C, ...). */
#include "probes/replay/saved.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/reference/numbers.h"
#include "record/call/validate.h"
#include "record/clock.h"

#define MAGIC "\x93NUMPY\x01"
#define PREFIX_SIZE 10
#define HEADER_ALIGNMENT 64
#define READ_SIZE ((int64_t)4 << 20)

/* NumPy has no bf16 and no FP8, so those are stored as their bits. */
static const char *const dtypes[TYPE_COUNT] = {
    [TYPE_F16] = "<f2",  [TYPE_BF16] = "<u2",    [TYPE_F32] = "<f4",     [TYPE_F64] = "<f8",
    [TYPE_I8] = "|i1",   [TYPE_U8] = "|u1",      [TYPE_I32] = "<i4",     [TYPE_C32] = "<c8",
    [TYPE_C64] = "<c16", [TYPE_F8_E4M3] = "|u1", [TYPE_F8_E5M2] = "|u1",
};

/* Where the array's elements lie in the operand's buffer, in bytes. */
struct array {
    struct buffer buffer;
    int rank;
    int64_t dims[TENSOR_MAX_RANK], steps[TENSOR_MAX_RANK], origin, elements;
};

static void add_axis(struct array *array, int64_t size, int64_t step)
{
    array->dims[array->rank] = size;
    array->steps[array->rank++] = saturated_product(step, type_size(array->buffer.type));
    array->elements = saturated_product(array->elements, size);
}

static void describe_matrices(const struct gemm *gemm, enum operand operand, struct array *array)
{
    const struct matrix *matrix = gemm_matrix(gemm, operand);
    int64_t element = type_size(matrix->type), rows = operand == OPERAND_B ? gemm->k : gemm->m;
    bool by_rows = (matrix->transpose != TRANSPOSE_N) != (matrix->row_major != 0);
    if (gemm->batching != BATCHING_NONE)
        add_axis(array, gemm->batch, array->buffer.pitch ? array->buffer.pitch / element : matrix->stride);
    if (gemm_is_vector(gemm, operand)) {
        add_axis(array, rows, matrix->inc);
        if (matrix->inc < 0 && rows > 1)
            array->origin =
                saturated_sum(array->origin, saturated_product(1 - rows, array->steps[array->rank - 1]));
        return;
    }
    int64_t columns = operand == OPERAND_A ? gemm->k : gemm->n;
    add_axis(array, rows, by_rows ? matrix->ld : 1);
    add_axis(array, columns, by_rows ? 1 : matrix->ld);
}

static struct array array_of(const struct call *call, enum operand operand)
{
    struct array array = {.buffer = buffer_of(call, operand), .elements = 1};
    const struct copy *copy = &call->copy;
    array.origin = array.buffer.lead;
    if (!type_size(array.buffer.type) || operand >= OPERAND_ALPHA)
        return array;
    if (operand == OPERAND_BIAS) {
        add_axis(&array, call->kind == CALL_GEMM ? call->gemm.m : call->conv.y.dims[1], 1);
    } else if (call->kind == CALL_GEMM) {
        describe_matrices(&call->gemm, operand, &array);
    } else if (call->kind == CALL_CONV) {
        const struct tensor *tensor = conv_tensor(&call->conv, operand);
        for (int axis = 0; axis < tensor_rank(tensor); axis++)
            add_axis(&array, tensor->dims[axis], tensor->strides[axis]);
    } else {
        if (copy->depth != 1)
            add_axis(&array, copy->depth, saturated_product(copy->source_pitch, copy->source_rows));
        if (!copy_is_linear(copy))
            add_axis(&array, copy->height, copy->source_pitch);
        add_axis(&array, copy->width, 1);
    }
    return array;
}

/* Moves the elements between the buffer and a file, in the file's order. */
static bool transfer(const struct array *array, unsigned char *bytes, FILE *file, bool writing)
{
    size_t element = (size_t)type_size(array->buffer.type);
    int64_t index[TENSOR_MAX_RANK] = {0}, offset = array->origin;
    for (int64_t i = 0; i < array->elements; i++) {
        if ((writing ? fwrite_unlocked(bytes + offset, element, 1, file)
                     : fread_unlocked(bytes + offset, element, 1, file)) != 1)
            return false;
        for (int axis = array->rank - 1; axis >= 0; axis--) {
            if (++index[axis] < array->dims[axis]) {
                offset += array->steps[axis];
                break;
            }
            offset -= (array->dims[axis] - 1) * array->steps[axis];
            index[axis] = 0;
        }
    }
    return true;
}

/* Word for word as NumPy writes it, so that a file that it has rewritten still matches. */
static void add_dictionary(struct text *text, const struct array *array)
{
    text_printf(text, "{'descr': '%s', 'fortran_order': False, 'shape': (", dtypes[array->buffer.type]);
    for (int axis = 0; axis < array->rank; axis++)
        text_printf(text, "%s%" PRId64, axis ? ", " : "", array->dims[axis]);
    if (array->rank == 1)
        text_add(text, ",");
    text_add(text, "), }");
}

static const char *path_of(char buffer[PATH_MAX], const struct incident *incident, enum operand operand)
{
    snprintf(buffer, PATH_MAX, "%s/%s.npy", incident->path, operand_label(&incident->model, operand));
    return buffer;
}

static bool write_file(const char *path, const struct array *array, unsigned char *bytes)
{
    char buffer[512];
    struct text header = TEXT_OVER(buffer);
    add_dictionary(&header, array);
    while ((PREFIX_SIZE + header.length + 1) % HEADER_ALIGNMENT)
        text_add_char(&header, ' ');
    text_add_char(&header, '\n');
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file)
        return false;
    fprintf(file, MAGIC "%c%c%c%s", 0, (int)(header.length & 0xff), (int)(header.length >> 8), buffer);
    bool written = transfer(array, bytes, file, true);
    return fclose(file) == 0 && written;
}

struct saving {
    const struct incident *incident;
    const struct memory_reader *reader;
    int64_t deadline;
};

static bool fetch_range(const struct saving *saving, bool on_host, uint64_t address, void *to, int64_t size)
{
    const struct memory_reader *reader = saving->reader;
    enum memory_space space = on_host ? SPACE_HOST : SPACE_DEVICE;
    for (int64_t done = 0; done < size; done += READ_SIZE) {
        size_t part = (size_t)MIN(size - done, READ_SIZE);
        if (!time_left(saving->deadline) ||
            !reader->read(reader->context, space, address + done, (char *)to + done, part))
            return false;
    }
    return true;
}

/* A read is a round trip, so matrices that adjoin share one. */
static bool fetch_through_pointers(const struct saving *saving, enum operand operand, uint64_t address,
                                   const struct buffer *buffer, unsigned char *bytes)
{
    const struct gemm *gemm = &saving->incident->model.gemm;
    int64_t span = gemm_span(gemm, operand) * type_size(buffer->type);
    uint64_t *pointers = calloc(gemm->batch, sizeof *pointers);
    bool good =
        pointers && fetch_range(saving, false, address, pointers, gemm->batch * (int64_t)sizeof *pointers);
    for (int64_t first = 0, count; good && first < gemm->batch; first += count) {
        unsigned char *to = bytes + first * buffer->pitch;
        for (count = 1;
             first + count < gemm->batch && pointers[first + count] == pointers[first] + count * span;)
            count++;
        good = fetch_range(saving, false, pointers[first], to, count * span);
        for (int64_t i = count - 1; i > 0; i--)
            memmove(to + i * buffer->pitch, to + i * span, (size_t)span);
    }
    free(pointers);
    return good;
}

static uint64_t address_of_operand(const struct incident *incident, enum operand operand)
{
    int64_t address = fact_at(&incident->facts, FACT_OPERAND_ADDRESS, operand);
    return address == FACT_UNKNOWN ? 0 : (uint64_t)address;
}

static bool fetch(const struct saving *saving, enum operand operand, const struct buffer *buffer,
                  unsigned char *bytes)
{
    const struct incident *incident = saving->incident;
    uint64_t address = address_of_operand(incident, operand);
    if (buffer->pitch)
        return fetch_through_pointers(saving, operand, address, buffer, bytes);
    bool on_host = buffer->on_host && !fact_is_at(&incident->facts, FACT_OPERAND_MEMORY, operand, "device");
    return fetch_range(saving, on_host, address - buffer->lead, bytes, buffer->size);
}

/* What the call only writes is not worth saving. */
static bool result_is_read(const struct saving *saving)
{
    const struct call *call = &saving->incident->model;
    struct buffer beta = buffer_of(call, OPERAND_BETA);
    unsigned char bytes[2 * sizeof(double)];
    double parts[2] = {0, 0};
    if (type_size(beta.type) && !buffer_of(call, OPERAND_ADDEND).size &&
        fetch(saving, OPERAND_BETA, &beta, bytes))
        numbers_decode(beta.type, bytes, 0, (struct destination){parts, 1, 1});
    return parts[0] != 0 || parts[1] != 0;
}

static int64_t weight(const struct array *array)
{
    int64_t dense = saturated_product(array->elements, type_size(array->buffer.type));
    return MAX(dense, array->buffer.size);
}

static bool is_sound(const struct call *call)
{
    struct violation violation;
    return call->kind != CALL_OTHER && call->kind != CALL_LAUNCH && !call->unmodelled[0] &&
           (call->kind != CALL_COPY || call->copy.count == 1) && call_validate(call, &violation);
}

static bool save_one(const struct saving *saving, enum operand operand, struct text *why)
{
    char path[PATH_MAX];
    const struct call *call = &saving->incident->model;
    struct array array = array_of(call, operand);
    unsigned char *bytes = calloc(1, (size_t)array.buffer.size);
    if (!bytes || !fetch(saving, operand, &array.buffer, bytes))
        text_printf(why, "%s could not be read%s", call_operand_name(call, operand),
                    time_left(saving->deadline) ? "" : " in time; raise CUTRIAGE_TIMEOUT");
    else if (!write_file(path_of(path, saving->incident, operand), &array, bytes))
        text_printf(why, "a file could not be written: %s", strerror(errno));
    free(bytes);
    return !why->length;
}

static void save_all(const struct saving *saving, struct text *why)
{
    const struct call *call = &saving->incident->model;
    bool wanted[OPERAND_COUNT];
    int64_t total = 0;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        struct array array = array_of(call, operand);
        wanted[operand] = type_size(array.buffer.type) && array.elements &&
                          (operand <= OPERAND_C || address_of_operand(saving->incident, operand)) &&
                          (operand != call_result_operand(call) || result_is_read(saving));
        total = saturated_sum(total, wanted[operand] ? weight(&array) : 0);
    }
    if (total > SAVED_LIMIT)
        text_printf(why, "they take %s, and the limit is %s", size_text(total).string,
                    size_text(SAVED_LIMIT).string);
    for (enum operand operand = 0; operand < OPERAND_COUNT && !why->length; operand++)
        if (wanted[operand])
            save_one(saving, operand, why);
}

void saved_write(struct text *facts, const struct incident *incident, const struct memory_reader *reader,
                 int64_t deadline)
{
    char buffer[256], path[PATH_MAX];
    struct text why = TEXT_OVER(buffer);
    if (!reader)
        text_add(&why, "the job had moved on by the time that this failure was judged");
    else if (fact_is(&incident->facts, FACT_REFERENCE_OUTCOME, "unreadable"))
        text_add(&why, "they could not be read");
    else if (!is_sound(&incident->model))
        text_add(&why, "the arguments do not say what the operands are");
    else
        save_all(&(struct saving){incident, reader, deadline}, &why);
    for (enum operand operand = 0; operand < OPERAND_COUNT && why.length; operand++)
        unlink(path_of(path, incident, operand));
    fact_add(facts, FACT_DATA_SAVED, !why.length);
    if (why.length)
        fact_add_text(facts, FACT_DATA_DETAIL, buffer);
}

static bool read_file(FILE *file, const struct array *array, struct contents *contents)
{
    unsigned char prefix[PREFIX_SIZE];
    char expected[512], found[sizeof expected];
    struct text dictionary = TEXT_OVER(expected);
    add_dictionary(&dictionary, array);
    if (fread(prefix, sizeof prefix, 1, file) != 1 || memcmp(prefix, MAGIC, strlen(MAGIC)) != 0 ||
        fread(found, dictionary.length, 1, file) != 1 || memcmp(found, expected, dictionary.length) != 0 ||
        fseek(file, PREFIX_SIZE + (prefix[PREFIX_SIZE - 1] << 8 | prefix[PREFIX_SIZE - 2]), SEEK_SET) != 0)
        return false;
    *contents = (struct contents){calloc(1, (size_t)array->buffer.size), array->buffer.size};
    return contents->bytes && transfer(array, contents->bytes, file, false);
}

bool saved_read(struct saved *saved, const struct incident *incident, struct text *error)
{
    bool found = false;
    *saved = (struct saved){0};
    if (fact_value(&incident->facts, FACT_DATA_SAVED) != 1 || !is_sound(&incident->model))
        return false;
    for (enum operand operand = 0; operand < OPERAND_COUNT && !error->length; operand++) {
        char path[PATH_MAX];
        struct stat status;
        struct array array = array_of(&incident->model, operand);
        if (!type_size(array.buffer.type) || stat(path_of(path, incident, operand), &status) != 0)
            continue;
        FILE *file = S_ISREG(status.st_mode) && weight(&array) <= SAVED_LIMIT ? fopen(path, "re") : NULL;
        if (!file || !read_file(file, &array, &saved->operands[operand]))
            text_printf(error, "%s cannot be read, or is not the array that this call had", path);
        if (file)
            fclose(file);
        found = true;
    }
    return found && !error->length;
}

void saved_free(struct saved *saved)
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        free(saved->operands[operand].bytes);
}
