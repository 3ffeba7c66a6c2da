#include "cli/mistyped.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/render/safe.h"
#include "record/text.h"

/* The pattern of a job's first word, and what has to come before such a word. The first match counts. */
static const struct {
    const char *pattern, *starter;
} starters[] = {
    {"[A-Za-z_]*=*", "env "},
    {"* *", "sh -c "},
    {"*.py", "python "},
    {"*.sh", "bash "},
};

/* Empty if the word needs nothing. */
static const char *starter_for(const char *word)
{
    bool is_file = access(word, F_OK) == 0;
    if (is_file && access(word, X_OK) == 0 && strchr(word, '/'))
        return "";
    for (size_t i = 0; i < COUNT_OF(starters); i++) {
        bool is_for_files = starters[i].pattern[1] == '.';
        if (is_for_files == is_file && fnmatch(starters[i].pattern, word, 0) == 0)
            return starters[i].starter;
    }
    return is_file && !strchr(word, '/') && access(word, X_OK) == 0 ? "./" : "";
}

static bool is_on_path(const char *name)
{
    const char *path = getenv("PATH");
    bool is_found = false;
    for (const char *at = path; at && *at && !is_found;) {
        int length = (int)strcspn(at, ":");
        char *file = format_text("%.*s/%s", length, at, name);
        is_found = access(file, X_OK) == 0;
        free(file);
        at += length + (at[length] == ':');
    }
    return is_found;
}

static void suggest_run(const char *before, char **words)
{
    char *line = shell_words(words);
    print_line(stderr, "  cutriage run %s%s", before, line);
    free(line);
}

int complain_of_command(char **words)
{
    const char *first = words[0];
    bool is_program = is_on_path(first) || strchr(first, '/') || fnmatch("python*", first, 0) == 0;
    const char *starter = is_on_path(first) ? "" : starter_for(first);
    bool has_options_of_run = first[0] == '-' && words[1];
    if (!is_program && !*starter && !has_options_of_run)
        return complain("unknown command %s; see `cutriage --help`", first);
    complain("unknown command %s. To run a job:", first);
    char *before = format_text("%s%s", has_options_of_run ? "" : "-- ", starter);
    suggest_run(before, words);
    free(before);
    return EXIT_BAD_INPUT;
}

void complain_of_job(char **job, int error)
{
    const char *starter = error == ENOENT || error == EACCES ? starter_for(job[0]) : "";
    if (!*starter) {
        complain("cannot run %s: %s", job[0], strerror(error));
        return;
    }
    complain("cannot run %s: %s. You may mean:", job[0], strerror(error));
    char *before = format_text("-- %s", starter);
    suggest_run(before, job);
    free(before);
}
