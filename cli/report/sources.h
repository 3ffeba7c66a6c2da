/* Finds the process folders that a command's PATHs stand for. */
#ifndef CLI_REPORT_SOURCES_H
#define CLI_REPORT_SOURCES_H

#include "record/log/log.h"

struct source {
    char *folder;
    uint32_t *incidents; /* only these were asked for; none for all */
    size_t incident_count;
    bool is_incident; /* the folder is an incident's own, with no process around it */
    bool from_bundle; /* a stranger may have made it: load and run nothing that it names */
};

struct sources {
    struct source *items;
    size_t count;
    bool incomplete; /* something could not be read, and has been complained of */
    bool is_silent;  /* set by the caller: make no such complaint */
    struct known_folder *known;
};

/* A PATH is a log folder, a process's folder, an incident's, a bundle, or BUNDLE/FOLDER for a folder inside
 * one. With none, the default log folder. A bundle's folders are temporary, and last until the command ends:
 * show their names through bundle_shown(). */
struct sources sources_find(int count, char **paths);
/* Adds the processes in a log folder, and complains of nothing. */
void sources_add_folder(struct sources *sources, const char *folder);
void sources_free(struct sources *sources);

bool source_includes(const struct source *source, uint32_t incident);

/* Tells of something that could not be read, and marks the sources incomplete. */
void sources_complain(struct sources *sources, const char *problem);

/* Complains, and marks the sources incomplete, if the log cannot be read. */
bool sources_open(struct sources *sources, const struct source *source, struct log *log,
                  enum log_depth depth);

/* The options --job and --rank. */
enum { OPTION_JOB = 'J', OPTION_RANK = 'R' };
struct selection {
    const char *job;
    bool has_rank;
    int32_t rank;
    size_t found;
};

/* Ignores any other option. False, with a complaint, for a bad value. */
bool selection_take(struct selection *selection, int option, const char *value);
/* Opens the whole log, if it is among those selected. */
bool sources_open_selected(struct sources *sources, const struct source *source, struct selection *selection,
                           struct log *log);
/* Complains if nothing was selected. */
int selection_exit_status(const struct selection *selection, const struct sources *sources);

/* HOST-PID-START, to be freed. */
char *process_id(const struct log *log);

/* CUTRIAGE_DIR or its default, and the private folder that stands in for it. To be freed. */
char *log_folder_chosen(void);
char *log_folder_temporary(void);

#endif
