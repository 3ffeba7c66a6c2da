/* Stand-ins for whatever would tell who ran a job, or where. One name always gets the same stand-in, so that
 * what was equal stays equal and the rules conclude the same. */
#ifndef CLI_BUNDLE_ALIASES_H
#define CLI_BUNDLE_ALIASES_H

#include "record/log/log.h"

enum alias_kind { ALIAS_HOST, ALIAS_USER, ALIAS_JOB, ALIAS_FOLDER, ALIAS_GPU, ALIAS_KIND_COUNT };

struct aliases {
    struct alias *tables[ALIAS_KIND_COUNT];
};

/* Notes a log's host and users, so that they are recognised in free text. Do this for every log first. */
void aliases_learn(struct aliases *aliases, const struct log *log);
void aliases_free(struct aliases *aliases);

const char *alias_of_host(struct aliases *aliases, const char *host);
/* The first `length` bytes of the path. The stand-in begins with a slash. */
const char *alias_of_folder(struct aliases *aliases, const char *path, size_t length);
/* A scheduler's plain number, or one that `run` drew, stays. */
const char *alias_of_job(struct aliases *aliases, const char *job);

/* /home/ann/env/site-packages/torch/lib/libcublas.so.12 becomes /dir1/site-packages/torch/lib/libcublas.so.12
 */
void alias_add_path(struct aliases *aliases, struct text *text, const char *path);
/* Free text, with its paths, hosts, users and GPU UUIDs replaced. */
void alias_add_text(struct aliases *aliases, struct text *text, const char *string);
/* The same for NCCL's words. They name a peer as HOST<PORT>: an address, or a host that may have no log. */
void alias_add_text_with_peers(struct aliases *aliases, struct text *text, const char *string);
/* Overwrites the names and paths in a kernel's name, keeping its length. */
void alias_mask_kernel(const struct aliases *aliases, char *name, size_t length);
/* The same for the kernel of a shape line. */
void alias_mask_shape(const struct aliases *aliases, char *line);

#endif
