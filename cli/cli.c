#include "cli/cli.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/render/safe.h"

int complain(const char *format, ...)
{
    char message[ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fflush(stdout);
    print_line(stderr, "cutriage: %s", message);
    return EXIT_BAD_INPUT;
}

/* getopt takes whatever follows an option for its value, even the `--` that ends the options. */
static bool took_next_option(char **arguments)
{
    return optarg && optarg == arguments[optind - 1] && strncmp(optarg, "--", 2) == 0;
}

int next_option(const struct command *command, int count, char **arguments, const struct option *options,
                bool in_order)
{
    opterr = 0;
    char letters[32];
    const char *stop_at_operand = in_order ? "+" : "";
    snprintf(letters, sizeof letters, "%s:h%s", stop_at_operand, command->short_options ?: "");
    int option = getopt_long(count, arguments, letters, options, NULL);
    if (option == 'h') {
        fputs(command->help, stdout);
        exit(EXIT_DONE);
    }
    if (option == ':')
        exit(complain("%s needs a value; see `cutriage %s --help`", arguments[optind - 1], command->name));
    if (option != -1 && option != '?' && took_next_option(arguments))
        exit(complain("%s needs a value; see `cutriage %s --help`", arguments[optind - 2], command->name));
    if (option == '?' && optopt && strchr(arguments[optind - 1], '='))
        exit(complain("the option in %s takes no value; see `cutriage %s --help`", arguments[optind - 1],
                      command->name));
    if (option == '?' && optopt && strncmp(arguments[optind - 1], "--", 2) != 0)
        exit(complain("unknown option -%c; see `cutriage %s --help`", optopt, command->name));
    if (option == '?')
        exit(complain("unknown option %s; see `cutriage %s --help`", arguments[optind - 1], command->name));
    return option;
}

void *must(void *allocated)
{
    if (allocated)
        return allocated;
    fputs("cutriage: out of memory\n", stderr);
    exit(EXIT_BAD_INPUT);
}

/* The array doubles whenever its count is a power of two, so no capacity needs keeping. */
void *append(void *items_pointer, size_t *count, size_t item_size)
{
    char *items;
    memcpy(&items, items_pointer, sizeof items);
    if (!(*count & (*count - 1))) {
        items = must(realloc(items, (*count ? 2 * *count : 1) * item_size));
        memcpy(items_pointer, &items, sizeof items);
    }
    return memset(items + (*count)++ * item_size, 0, item_size);
}

char *path_join(const char *folder, const char *name)
{
    return format_text("%s/%s", folder, name);
}

char *format_text(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must(length < 0 ? NULL : text);
}

const char *plural(uint64_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}
