/* The judge across ranks: which rank the others wait for, and why. Like the judge of one incident it does no
 * I/O and reads no clock. It compares times of different hosts only as times since a communicator of theirs.
 */
#ifndef VERDICT_RANKS_JUDGE_H
#define VERDICT_RANKS_JUDGE_H

#include "verdict/ranks/state.h"

struct group_verdict {
    /* What went wrong between the ranks. The headline is empty if nothing did, and the cause is `unknown` if
     * ranks wait and the logs do not say why. */
    char headline[NOTE_SIZE];
    enum cause cause;
    enum confidence confidence;
    bool is_mismatch; /* so that even a job that ended well may have wrong numbers */
    bool may_pass;    /* all ranks are alive, and have not waited longer than a checkpoint may take */
    struct notes evidence, advice;
    struct notes leads; /* which may also be found in a healthy job */

    /* Where it began. The cause is that rank's own failure, if it had one, and else the one above. */
    bool has_first;
    const struct rank *first; /* null in a tie */
    enum cause first_cause;
    enum confidence first_confidence;
};

/* Call it once, when the ranks' incidents have been noted. It sets the group's verdict. */
void group_judge(struct obstack *memory, struct group *group);

/* Whether its verdict is more than a lead. */
bool group_is_troubled(const struct group *group);
bool group_has_headline(const struct group *group);
bool verdict_has_cause(const struct group_verdict *verdict);

/* Whether the verdict is that another rank left this one waiting, so that its incident says nothing more. */
bool incident_follows_from_group(const struct rank *rank, const struct digest *digest);

#endif
