/* Sorts processes into the groups that were started together, and matches their communicators. A job id does
 * not suffice: restarts and steps share one, and ranks with a `run` each and no scheduler have one apiece. */
#ifndef VERDICT_RANKS_GROUP_H
#define VERDICT_RANKS_GROUP_H

#include "verdict/ranks/rank.h"

struct rank_list {
    struct rank **items;
    size_t count;
};

/* One communicator, as all of its members with a log saw it. */
struct team {
    struct membership **members; /* by their rank in it */
    size_t count;
    int32_t size;
    bool is_whole;       /* it is of all the group's ranks, and numbers them as the group does */
    bool has_captures;   /* graphs may have made collectives on it that are not counted */
    bool is_comparable;  /* the members' collectives are numbered alike */
    uint64_t least_made; /* of the members */

    /* Set by waits_find: those that the others wait for, to join it or to make a collective. */
    struct rank_list absent, behind;
    bool is_followed;
};

struct group {
    const char *job;        /* "" for none */
    struct rank_list ranks; /* by number */
    int32_t size;           /* how many there should be; 0 in a job without ranks */
    struct team **teams;    /* the largest first */
    size_t team_count;
    size_t launch, launch_count; /* its place among its job's groups, from 1, and how many those are */
    const struct group_verdict *verdict; /* set by group_judge; null if there is nothing to say */
};

struct groups {
    struct group *items; /* by job, and then oldest first */
    size_t count;
};

struct groups groups_form(struct obstack *memory, struct rank_list processes);

/* Room for `capacity`, with none in it. */
struct rank_list rank_list_new(struct obstack *memory, size_t capacity);
void rank_list_add(struct rank_list *list, struct rank *rank);
void rank_list_sort(struct rank_list *list);

/* Null if that member has no log. */
struct membership *team_member(const struct team *team, int32_t rank);

/* Whether a rank, or a member of one of their communicators, has no log that can be relied on. */
bool group_has_unseen(const struct group *group);

#endif
