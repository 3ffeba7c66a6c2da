/* Reads the Python stacks that calls, allocations and collectives refer to by id. */
#ifndef RECORD_LOG_PYTHON_STACKS_H
#define RECORD_LOG_PYTHON_STACKS_H

#include "record/log/log.h"
#include "record/log/python_format.h"

/* The names come from the job. They may hold any bytes, so make them safe before showing them. */
struct python_frame {
    const char *file, *function;
    int line; /* 0 if the code has none */
};

/* It lasts as long as its log. */
struct python_stack {
    const struct python_frame *frames; /* innermost first */
    size_t count;
    bool is_cut; /* its outer frames are left out */
    /* For work on PyTorch's autograd thread, the id of the stack that started the backward pass. Else 0. */
    uint32_t backward;
};

/* Empty for id 0, and for a stack that has been overwritten or is damaged. The log may have any depth. */
struct python_stack log_python_stack(const struct log *log, uint32_t id);

/* The id among a call's entries; 0 for none. */
uint32_t python_stack_id(struct entries entries);

struct python_summary {
    enum python_state state;
    uint32_t version;     /* as PY_VERSION_HEX has it; 0 if it is not known */
    bool has_lost_stacks; /* there were too many to keep */
    bool is_damaged;
};

struct python_summary log_python_summary(const struct log *log);

/* For a copy that rewrites the file. */
extern const size_t python_item_sizes[TABLES_PER_FILE];

struct decoded_stack {
    struct stored_stack head;
    struct python_frame frames[]; /* they point into the tables, or past their own end */
};

/* To be freed. Null unless a whole stack has this id. */
struct decoded_stack *python_stack_decode(const struct tables *tables, uint32_t id);

/* For the log's own use. The file is read when it is first needed. */
struct python_reader *python_reader_new(void);
void python_reader_free(struct python_reader *reader);

#endif
