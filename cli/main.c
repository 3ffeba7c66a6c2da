#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/mistyped.h"
#include "cli/run/preload.h"
#include "record/text.h"

static const struct command *const commands[] = {
    &run_command,    &report_command, &log_command,     &shapes_command, &replay_command, &import_command,
    &bundle_command, &doctor_command, &explain_command, &demo_command,   &helper_command, &front_end_command};

static void print_usage(FILE *out)
{
    fputs("Usage: cutriage COMMAND [options]\n\n"
          "Says why a GPU job failed or hangs. Start with:\n\n"
          "    cutriage run -- python train.py\n\nCommands:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i]->summary)
            fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`cutriage COMMAND --help` gives a command's options, and `cutriage --version` the version.\n"
          "`cutriage --library` prints the path to put in LD_PRELOAD, where `run` cannot be used.\n",
          out);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return NULL;
}

static int dispatch(int count, char **arguments)
{
    if (count < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    const char *name = arguments[1];
    if (strcmp(name, "--version") == 0) {
        puts("cutriage " CUTRIAGE_VERSION);
        return EXIT_DONE;
    }
    if (strcmp(name, "--library") == 0)
        return count == 2 ? preload_print_library() : complain("--library takes no arguments");
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        const struct command *topic = count > 2 ? find_command(arguments[2]) : NULL;
        if (topic)
            fputs(topic->help, stdout);
        else
            print_usage(stdout);
        return EXIT_DONE;
    }
    const struct command *command = find_command(name);
    return command ? command->run(count - 1, arguments + 1) : complain_of_command(arguments + 1);
}

int main(int count, char **arguments)
{
    int status = dispatch(count, arguments);
    return fflush(stdout) == 0 && !ferror(stdout) ? status
                                                  : complain("cannot write the output: %s", strerror(errno));
}
