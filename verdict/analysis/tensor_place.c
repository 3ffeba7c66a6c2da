#include "verdict/analysis/tensor_place.h"

#include "verdict/analysis/source.h"

static const struct block_entry *find_tensor(const struct blocks *blocks, uint64_t address, uint64_t tick)
{
    const struct block_entry *last_freed = NULL;
    for (size_t i = 0; i < blocks->count && blocks->items[i].address <= address; i++) {
        const struct block_entry *block = &blocks->items[i];
        if (address - block->address >= block->size || block->allocated_tick > tick)
            continue;
        if (!block_was_freed(block, tick))
            return block;
        if (!last_freed || block->freed_tick > last_freed->freed_tick)
            last_freed = block;
    }
    return last_freed;
}

struct place place_address(const struct log *log, uint64_t address, const struct logged_call *call)
{
    struct place place = {.allocation = ledger_place(log, address, call->seq),
                          .tensor = find_tensor(&log->blocks, address, call->record.tick)};
    /* PyTorch gave that tensor's segment back, and the address has been allocated again since. */
    if (place.allocation && place.tensor && place.allocation->allocated_tick > place.tensor->allocated_tick)
        place.tensor = NULL;
    place.allocation_was_freed = place.allocation && ledger_was_freed(place.allocation, call->seq);
    place.tensor_was_freed = place.tensor && block_was_freed(place.tensor, call->record.tick);
    return place;
}

/* torch.compile also fills its graphs' pool between captures. */
static bool may_be_in_private_pool(const struct log *log, const struct block_entry *tensor)
{
    struct python_stack stack = log_python_stack(log, tensor->allocated_python);
    for (size_t i = 0; i < stack.count; i++)
        if (strstr(stack.frames[i].file, "cudagraph_trees.py"))
            return true;
    return tensor->flags & BLOCK_MADE_IN_CAPTURE;
}

const struct block_entry *tensor_freed_since_capture(const struct log *log, uint64_t address,
                                                     const struct logged_call *captured,
                                                     const struct logged_call *launch)
{
    const struct block_entry *tensor = find_tensor(&log->blocks, address, captured->record.tick);
    if (!tensor || block_was_freed(tensor, captured->record.tick) ||
        !block_was_freed(tensor, launch->record.tick))
        return NULL;
    return may_be_in_private_pool(log, tensor) ? NULL : tensor;
}

struct line_text line_text(const struct python_frame *frame)
{
    const char *slash = strrchr(frame->file, '/');
    struct line_text result;
    struct text text = TEXT_OVER(result.string);
    text_printf(&text, "%.56s:%d", slash ? slash + 1 : frame->file, frame->line);
    return result;
}

struct block_text tensor_text(const struct log *log, const struct block_entry *tensor,
                              const struct logged_call *call)
{
    struct block_text result;
    struct text text = TEXT_OVER(result.string);
    text_printf(&text, "a tensor of %s", size_text((int64_t)tensor->size).string);
    const struct python_frame *maker = source_of_id(log, tensor->allocated_python);
    if (maker)
        text_printf(&text, ", made at %s", line_text(maker).string);
    if (!block_was_freed(tensor, call->record.tick))
        return result;
    const struct python_frame *freer = source_of_id(log, tensor->freed_python);
    text_add(&text, maker ? " and freed" : ", freed");
    if (freer)
        text_printf(&text, " at %s", line_text(freer).string);
    else
        text_add(&text, " earlier");
    return result;
}
