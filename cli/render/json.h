/* The JSON documents. Their keys are a promise: add to them, but never rename or remove one. */
#ifndef CLI_RENDER_JSON_H
#define CLI_RENDER_JSON_H

#include <jansson.h>

#include "verdict/caveats.h"

#define JSON_FORMAT 1

#define SET(object, key, value) json_object_set_new(object, key, must(value))

json_t *json_count(uint64_t count);
/* Null gives JSON's null. */
json_t *json_text(const char *text);
json_t *json_notes(const struct notes *notes);
/* The log may be null for a call that has no Python stack. */
json_t *json_call(const struct log *log, const struct logged_call *call);
json_t *json_process(const struct log *log, const char *id, const struct caveats *caveats);
json_t *json_incident(const struct incident *incident, const struct verdict *verdict, const char *process);

/* Prints a line or a whole document, and frees it. */
void json_print(FILE *out, json_t *json, bool on_one_line);

/* For a document too large to hold as a tree. The first frees the tree, and returns text to be freed. */
char *json_serialise(json_t *json, bool on_one_line);
void json_put_piece(FILE *out, const char *text, int indent, bool on_one_line);

#endif
