/* Other names for a SPEC's kinds, keys and values. Case, underscores and hyphens do not matter. */
#ifndef CLI_REPLAY_SPELLINGS_H
#define CLI_REPLAY_SPELLINGS_H

#include "record/call/spec_keys.h"

/* These are null for a word that names none. */
const struct spec_kind *spelled_kind(const char *word);
const struct spec_key *spelled_key(const struct spec_kind *kind, const char *word);

/* For a key that takes one of a list of names. A word that means none of them is returned as it is. */
const char *spelled_value(const struct spec_key *key, const char *word);

#endif
