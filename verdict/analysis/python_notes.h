/* What a report says about a process's Python. */
#ifndef VERDICT_ANALYSIS_PYTHON_NOTES_H
#define VERDICT_ANALYSIS_PYTHON_NOTES_H

#include "verdict/analysis/versions.h"

/* "3.13.1". It is empty if the process had no Python, or its version is not known. */
struct version_text python_version(const struct log *log);

/* Adds "PyTorch 2.10.0, Python 3.13.1", as far as it is known, to a list with commas. */
void python_add_versions(struct text *list, const struct incident *incident);

/* Why some or all of its calls have no Python lines. */
void python_caveats(struct notes *notes, const struct log *log);

#endif
