#include "cli/run/next_step.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/render/safe.h"
#include "cli/render/screen.h"
#include "cli/report/core_dumps.h"
#include "cli/report/sources.h"

#define DUMPS_SHOWN 4
/* A whole dump is as large as the GPU's memory in use, and can take many minutes. With its constant banks, a
 * dump of many failed assertions is reported to fail. */
#define DUMP_FLAGS \
    "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory"

static bool make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    return (mkdir(path, 0777) == 0 || errno == EEXIST) && access(path, W_OK | X_OK) == 0;
}

static char *pattern_for(const char *prefix)
{
    char *pattern;
    size_t size;
    FILE *out = must(open_memstream(&pattern, &size));
    for (const char *at = prefix; *at; at++)
        fprintf(out, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    fputc('*', out);
    fclose(out);
    return pattern;
}

char *coredump_enable(uint64_t run)
{
    char *folder = log_folder_chosen(), *prefix = NULL, *file = NULL, *pattern = NULL;
    if (strchr(folder, '%')) {
        complain("--coredump needs a log folder without %% in its path, which the driver would expand");
    } else if (!make_folders(folder)) {
        complain("--coredump cannot write to %s: %s", folder, strerror(errno));
    } else {
        prefix = format_text("%s/" RUN_DUMP_PREFIX "%08" PRIx32 "-", folder, (uint32_t)run);
        file = format_text("%s%%h-%%p.nvcudmp", prefix);
        setenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1", 1);
        setenv("CUDA_COREDUMP_FILE", file, 1);
        setenv("CUDA_COREDUMP_GENERATION_FLAGS", DUMP_FLAGS, 0);
        setenv("CUDA_COREDUMP_SHOW_PROGRESS", "1", 0);
        pattern = pattern_for(prefix);
    }
    free(file);
    free(prefix);
    free(folder);
    return pattern;
}

bool coredump_tell(FILE *out, const char *pattern)
{
    glob_t dumps;
    if (glob(pattern, 0, NULL, &dumps) != 0)
        return false;
    const char *label = "core";
    for (size_t i = 0; i < dumps.gl_pathc && i < DUMPS_SHOWN; i++) {
        char *order;
        if (asprintf(&order, "target cudacore %s", dumps.gl_pathv[i]) < 0)
            must(NULL);
        char *word = shell_word(order);
        screen_row(out, &label, "cuda-gdb -ex %s", word);
        free(word);
        free(order);
    }
    if (dumps.gl_pathc > DUMPS_SHOWN)
        screen_row(out, &label, "and %zu more dumps beside those", dumps.gl_pathc - DUMPS_SHOWN);
    globfree(&dumps);
    return true;
}

void next_step_tell(FILE *out, const char *command, char *const *job)
{
    char *line = shell_words(job);
    screen_verbatim(out, &(const char *){"next"}, "%s %s", command, line);
    free(line);
}
