/* A report to paste into an issue. Whatever came from a job stands only inside fenced blocks. */
#ifndef CLI_RENDER_MARKDOWN_H
#define CLI_RENDER_MARKDOWN_H

#include "cli/report/findings.h"

void markdown_print(const struct findings *findings);

#endif
