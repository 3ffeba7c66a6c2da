#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/import/formats.h"
#include "cli/import/output.h"

static bool read_file(struct reading *reading, const char *path)
{
    bool is_input = strcmp(path, "-") == 0;
    if (is_input && isatty(STDIN_FILENO))
        fputs("cutriage: paste the text, then press Ctrl-D on a line of its own\n", stderr);
    FILE *file = is_input ? stdin : fopen(path, "re");
    const char *problem = file ? formats_search(reading, file) : strerror(errno);
    if (file && !is_input)
        fclose(file);
    if (problem)
        complain("cannot read %s: %s", is_input ? "the input" : path, problem);
    return !problem;
}

/* As in a script that forgot to name the file. A terminal is not asked, since that would wait before the
 * prompt. */
static bool input_is_empty(void)
{
    return !isatty(STDIN_FILENO) && ungetc(getchar(), stdin) == EOF;
}

static struct version version_of_tag(struct span major, struct span minor)
{
    char dotted[8];
    snprintf(dotted, sizeof dotted, "%.*s.%.1s", (int)(major.end - major.start), major.start,
             minor.start ?: "");
    return version_parse(dotted);
}

static bool take_toolkit(struct reading *reading, const char *text)
{
    struct span whole = {text, text + strlen(text)}, fields[PATTERN_GROUPS_MAX];
    const struct pattern *pattern = pattern_get("\\s* (?: CUDA \\s* )? " VERSION " $", ANCHORED);
    /* As in the names of wheels: cu118 is 11.8, and cu12 is 12. */
    const struct pattern *tag =
        pattern_get("\\s* (?: [\\w.]* \\+ )? cu (?:da)? ( [12]\\d | [5-9] ) ( \\d )? \\s* $", ANCHORED);
    struct version version = {0};
    if (pattern_match(tag, whole, text, text, fields))
        version = version_of_tag(fields[1], fields[2]);
    else if (pattern_match(pattern, whole, text, text, fields))
        version = version_parse(fields[1].start);
    if (version.major < 5 || version.major > 30)
        return !complain("--cuda takes a version such as 11.8 or cu118, not \"%s\"", text);
    reading_version(reading, PART_TOOLKIT, version, BASIS_OPTION);
    return true;
}

static int import(int count, char **arguments)
{
    static const struct option options[] = {
        {"gpu", required_argument, NULL, 'g'},
        {"cuda", required_argument, NULL, 'c'},
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    static struct reading reading;
    memset(&reading, 0, sizeof reading);
    const char *gpu = NULL, *toolkit = NULL;
    bool as_json = false;
    for (int option; (option = next_option(&import_command, count, arguments, options, false)) != -1;) {
        if (option == 'g')
            gpu = optarg;
        if (option == 'c')
            toolkit = optarg;
        as_json |= option == 'j';
    }
    if (gpu && !reading_name_gpu(&reading, gpu))
        return complain(
            "the GPU \"%s\" is not one that this cutriage knows: give its compute capability, as in --gpu sm_86",
            gpu);
    if (toolkit && !take_toolkit(&reading, toolkit))
        return EXIT_BAD_INPUT;
    if (optind == count && input_is_empty())
        return complain("import needs a text to read: name a file, or send one to its input");
    char **files = optind < count ? arguments + optind : (char *[]){"-", NULL};
    int read = 0, unread = 0;
    for (; *files; files++)
        if (read_file(&reading, *files))
            read++;
        else
            unread++;
    if (read) {
        formats_finish(&reading);
        if (as_json)
            import_print_json(&reading);
        else
            import_print_text(&reading);
    }
    return unread ? EXIT_BAD_INPUT : EXIT_DONE;
}

const struct command import_command = {
    .name = "import",
    .summary = "find shapes and leads in pasted error text",
    .help = "Usage: cutriage import [FILE...] [--gpu NAME] [--cuda VERSION] [--json]\n\n"
            "For when only the error text is left. Reads the errors of frameworks and of any program\n"
            "that prints a CUDA status; kernels' assertions, backtraces, dmesg and compute-sanitizer;\n"
            "and the logs of cuBLAS, cuBLASLt and cuDNN. Give the text as it was pasted, or a whole\n"
            "log or notebook. With no FILE, or with -, it reads the input. Add the output of nvidia-smi\n"
            "and `pip list` if you have it: all the files are read as one text.\n\n"
            "  --gpu NAME       the GPU, as \"RTX 3060\" or sm_86\n"
            "  --cuda VERSION   the CUDA that the framework uses, which is not nvidia-smi's\n"
            "  --json           one JSON document\n",
    .run = import,
};
