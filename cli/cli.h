/* What the subcommands share: exit statuses, errors and options. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CUTRIAGE_VERSION "0.1.0"

enum { EXIT_DONE = 0, EXIT_FOUND_FAILURE = 1, EXIT_BAD_INPUT = 2 };

/* Long enough for a path and what is wrong with it. */
#define ERROR_SIZE 4608

struct command {
    const char *name;
    const char *summary; /* null: not listed */
    const char *help;
    const char *short_options; /* besides -h, as getopt spells them */
    int (*run)(int count, char **arguments);
};

extern const struct command run_command, report_command, log_command, shapes_command, helper_command;
extern const struct command replay_command, doctor_command, explain_command, demo_command;
extern const struct command bundle_command, import_command, front_end_command;

/* One line on stderr. Returns EXIT_BAD_INPUT. */
int complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* getopt_long, which answers --help and a bad option itself, and exits. With `in_order` it stops at the
 * first argument that is no option. */
int next_option(const struct command *command, int count, char **arguments, const struct option *options,
                bool in_order);

/* The command has no use for going on without memory. */
void *must(void *allocated);
/* Makes room for one more item, and returns it zeroed. */
void *append(void *items_pointer, size_t *count, size_t item_size);
#define APPEND(items, count) ((typeof(items))append(&(items), &(count), sizeof *(items)))
char *path_join(const char *folder, const char *name);
/* To be freed. */
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* `ending`, unless the count is 1. */
const char *plural(uint64_t count, const char *ending);

#endif
