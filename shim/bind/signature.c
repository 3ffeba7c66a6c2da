#include "shim/bind/signature.h"

#include <stdlib.h>
#include <string.h>

enum use { USE_VALUE, USE_KEY };

static const struct {
    char word[22];
    uint8_t use;
} roles[ROLE_COUNT] = {
#define ROLE(name, word, width, use) {word, USE_##use},
#include "record/vendor/roles.def"
#undef ROLE
};

static enum role find_role(const char *word, size_t length)
{
    enum role role = 0;
    while (role < ROLE_COUNT &&
           (strlen(roles[role].word) != length || strncmp(roles[role].word, word, length) != 0))
        role++;
    return role;
}

int signature_word_slots(const char *word, int abi_major)
{
    if (word[0] != '_')
        return 1;
    if (word[1] == '<')
        return abi_major < strtol(word + 2, NULL, 10);
    return word[1] >= '0' && word[1] <= '9' ? (int)strtol(word + 1, NULL, 10) : 1;
}

static void add_keys(struct site *site, bool narrow)
{
    for (enum role role = 0; role < ROLE_COUNT && site->key_count < SITE_MAX_KEYS; role++)
        if (roles[role].use == USE_KEY && site_has(site, role) && role_is_narrow(site, role) == narrow)
            site->key_slots[site->key_count++] = site->slots[role];
}

bool signature_compile(struct site *site)
{
    memset(site->slots, FRAME_ZERO, sizeof site->slots);
    int arguments = 0;
    for (const char *word = site->function->signature; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        enum role role = find_role(word, length);
        if (word[0] == '_' || word[0] == TENSOR_MARK)
            arguments += signature_word_slots(word, site->abi_major);
        else if (role < ROLE_COUNT)
            site->slots[role] = (int8_t)frame_slot(arguments++);
        else
            return false;
        word += length;
    }
    site->stack_slots = arguments > FRAME_REGISTERS ? arguments - FRAME_REGISTERS : 0;
    add_keys(site, true);
    site->narrow_keys = site->key_count;
    add_keys(site, false);
    return true;
}
