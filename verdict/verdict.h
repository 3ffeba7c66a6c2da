/* From stored facts to a cause. It does no I/O, so a log reads the same anywhere, and better rules improve
 * old logs. */
#ifndef VERDICT_VERDICT_H
#define VERDICT_VERDICT_H

#include "record/log/incident.h"
#include "verdict/analysis/holdings.h"
#include "verdict/analysis/lineup.h"
#include "verdict/analysis/progress.h"
#include "verdict/fate.h"
#include "verdict/probe.h"

/* Raised whenever a rule changes what it concludes. */
#define RULES_VERSION 4

#define NOTES_MAX 12
#define NOTE_SIZE 768
#define PRECEDING_MAX 32
/* In advice, between a purpose and what to run the job under. A log does not hold the job's command. */
#define BEFORE_JOB_PREFIX ", run the job under: "

enum cause {
#define CAUSE(name, ...) CAUSE_##name,
#include "verdict/text/causes.def"
#undef CAUSE
    CAUSE_COUNT
};

enum blame { BLAME_UNKNOWN, BLAME_CULPRIT, BLAME_VICTIM };
enum confidence { POSSIBLE, LIKELY, CONFIRMED };

/* The id is stable and the text is not. The text may hold the job's own bytes. */
struct note {
    const char *id;
    char text[NOTE_SIZE];
};

struct notes {
    struct note items[NOTES_MAX];
    size_t count;
};

struct verdict {
    enum cause cause;
    enum blame role;
    enum confidence confidence;
    enum fate fate;
    enum probe probe;
    const char *headline; /* null for the cause's own */
    struct notes evidence;
    struct notes ruled_out;
    struct notes advice;
    char next_command[NOTE_SIZE]; /* to put before the job's own; may be empty */
    /* These point into the incident. */
    struct progress progress;
    struct holdings memory;                           /* only for a shortage */
    const struct logged_call *suspects[SUSPECTS_MAX]; /* one of each shape, most suspect first */
    size_t suspect_count;
    struct lineup lineup;
    const struct logged_call *preceding[PRECEDING_MAX]; /* oldest first */
    size_t preceding_count;
    bool had_failed_probes; /* which are not among those */
};

void judge(const struct incident *incident, struct verdict *verdict);

const char *cause_name(enum cause cause);
const char *cause_class(enum cause cause);
const char *verdict_headline(const struct verdict *verdict);
/* Whether a smaller call may work, so that `replay --shrink` is worth its time. */
bool verdict_may_depend_on_size(const struct verdict *verdict);
const char *role_name(enum blame role);
const char *confidence_name(enum confidence confidence);

/* What does not fit is dropped. */
void note_add(struct notes *notes, const char *id, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
