/* A graph repeats its calls with the addresses that they had when it was captured. */
#ifndef VERDICT_ANALYSIS_GRAPH_FREES_H
#define VERDICT_ANALYSIS_GRAPH_FREES_H

#include "verdict/verdict.h"

/* Describes the blocks that were there at a suspect graph's capture and had gone by its launch. Nothing shows
 * that the graph used them. False if there are none. */
bool graph_frees_describe(const struct incident *incident, const struct verdict *verdict, struct text *text);

#endif
