/* What was not seen or not kept, in one process or summed over many. */
#ifndef VERDICT_CAVEATS_H
#define VERDICT_CAVEATS_H

#include "verdict/verdict.h"

#define CAVEATS_MAX 48

struct caveat {
    struct note note;
    size_t processes;  /* that it holds for */
    uint64_t losses;   /* their sum, if it counts something that was lost; the text then follows the number */
    bool is_of_others; /* it stands for all further texts with this id */
    size_t last_process;
};

/* Starts as all 0. */
struct caveats {
    struct caveat items[CAVEATS_MAX];
    size_t count;
    size_t processes;
};

/* `unsaved` counts the incidents that the process lists, and whose details are not there. */
void caveats_add_process(struct caveats *caveats, const struct log *log, size_t unsaved);

/* Whether it holds for nearly every job, as a library that a framework loads and does not use. */
bool caveat_is_commonplace(const struct caveat *caveat);

struct note caveat_note(const struct caveats *caveats, size_t index);

#endif
