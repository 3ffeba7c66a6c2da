/* Turns a row's signature into the frame slots that a site reads. */
#ifndef SHIM_BIND_SIGNATURE_H
#define SHIM_BIND_SIGNATURE_H

#include "shim/bind/site.h"

/* Reads `function`, `is_wide` and `abi_major`. False if the signature has a word that is no role. */
bool signature_compile(struct site *site);

/* How many arguments a word stands for: one, except for "_5" and "_<13". */
int signature_word_slots(const char *word, int abi_major);

enum width { WIDTH_INT, WIDTH_SIZE, WIDTH_WORD };

/* Whether only the low 32 bits of the role's slot mean anything. For a constant role it costs nothing. */
static inline bool role_is_narrow(const struct site *site, enum role role)
{
    static const uint8_t widths[ROLE_COUNT] = {
#define ROLE(name, word, width, use) WIDTH_##width,
#include "record/vendor/roles.def"
#undef ROLE
    };
    return widths[role] == WIDTH_INT || (widths[role] == WIDTH_SIZE && !site->is_wide);
}

#endif
