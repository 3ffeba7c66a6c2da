#include "cli/render/report.h"
#include "cli/cli.h"
#include "cli/render/markdown.h"
#include "cli/report/findings.h"

static int report(int count, char **arguments)
{
    static const struct option options[] = {
        {"all", no_argument, NULL, 'a'},
        {"job", required_argument, NULL, 'J'},
        {"json", no_argument, NULL, 'j'},
        {"markdown", no_argument, NULL, 'm'},
        {"check", no_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct findings findings = {0};
    bool as_markdown = false, checks = false;
    for (int option; (option = next_option(&report_command, count, arguments, options, false)) != -1;) {
        findings.with_recovered |= option == 'a';
        findings.as_json |= option == 'j';
        as_markdown |= option == 'm';
        checks |= option == 'c';
        if (option == 'J')
            findings.job = optarg;
    }
    if (as_markdown && findings.as_json)
        return complain("choose one of --json and --markdown");
    struct sources sources = sources_find(count - optind, arguments + optind);
    findings_collect(&findings, &sources);
    int status = sources.incomplete ? EXIT_BAD_INPUT : EXIT_DONE;
    /* A lone log that could not be read whole must not be reported as healthy. */
    size_t least_processes = sources.incomplete ? 2 : 1;
    bool has_news = findings.count || findings.process_count >= least_processes;
    if (has_news && findings.as_json)
        findings_print_json(stdout, &findings, false);
    else if (has_news && as_markdown)
        markdown_print(&findings);
    else if (has_news)
        report_print(&findings);
    else if (!sources.incomplete)
        status = complain("no process in these logs belongs to job %s", findings.job);
    if (checks && findings_have_failure(&findings))
        status = EXIT_FOUND_FAILURE;
    findings_free(&findings);
    sources_free(&sources);
    return status;
}

const struct command report_command = {
    .name = "report",
    .summary = "say what went wrong, from the logs of live or dead processes",
    .help = "Usage: cutriage report [PATH...] [--job ID] [--all] [--check] [--json | --markdown]\n\n"
            "Says what went wrong, job by job: the failure that ended it, what followed from that, and\n"
            "then the failures that the job outlived. Ranks that failed alike are shown once.\n"
            "Where ranks wait, it names the one that they wait for. It needs no GPU and no CUDA.\n\n"
            "A PATH is a log folder, one process's folder, one incident's, or a bundle. The default\n"
            "is $CUTRIAGE_DIR, or else ./cutriage-logs.\n\n"
            "  --job ID     only the processes of this job\n"
            "  --all        also the routine failures that the job recovered from, and the\n"
            "               calls in which ranks only waited for another\n"
            "  --check      exit with 1 if a job has a failure that it did not recover from,\n"
            "               or has waited a minute, or as long as --hang-after allows\n"
            "  --json       one JSON document, with every incident of every rank\n"
            "  --markdown   ready to paste into a bug report; run it on a bundle to hide names\n",
    .run = report,
};
