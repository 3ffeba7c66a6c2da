#include "cli/bundle/aliases.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uthash.h>

#include "cli/cli.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define NAME_LENGTH_LIMIT 64

struct alias {
    UT_hash_handle hh;
    char stand_in[32];
    char name[];
};

/* Folders that installers name. A path keeps these where they end it, since they tell whose library it is. */
static const char *const standard_folders[] = {
    "lib",
    "lib64",
    "stubs",
    "compat",
    "targets",
    "x86_64-linux",
    "x86_64-linux-gnu",
    "sbsa-linux",
    "aarch64-linux",
    "aarch64-linux-gnu",
    "tegra",
    "cuda",
    "site-packages",
    "dist-packages",
    "nvidia",
    "cublas",
    "cuda_runtime",
    "cudnn",
    "nccl",
    "cufft",
    "curand",
    "cusolver",
    "cusparse",
    "cusparselt",
    "torch",
    "paddle",
    "libs",
    "wsl",
};
static const char *const versioned_folders[] = {"cuda-", "cu", "python"};
/* The rules look for these anywhere in a path. */
static const struct {
    const char *sought, *folder;
} telling_folders[] = {{"/stubs/", "/stubs"}, {"compat", "/compat"}};
static const char *const home_folders[] = {"/home/", "/users/", "/Users/"};

static struct alias *find(const struct aliases *aliases, enum alias_kind kind, const char *name,
                          size_t length)
{
    struct alias *alias;
    HASH_FIND(hh, aliases->tables[kind], name, length, alias);
    return alias;
}

static struct alias *alias_of(struct aliases *aliases, enum alias_kind kind, const char *name, size_t length)
{
    static const char *const stems[ALIAS_KIND_COUNT] = {"host", "user", "job", "/dir", "GPU-"};
    struct alias *alias = find(aliases, kind, name, length);
    if (alias)
        return alias;
    alias = must(calloc(1, sizeof *alias + length + 1));
    memcpy(alias->name, name, length);
    snprintf(alias->stand_in, sizeof alias->stand_in, "%s%u", stems[kind],
             HASH_COUNT(aliases->tables[kind]) + 1);
    HASH_ADD_KEYPTR(hh, aliases->tables[kind], alias->name, length, alias);
    return alias;
}

const char *alias_of_host(struct aliases *aliases, const char *host)
{
    return alias_of(aliases, ALIAS_HOST, host, strlen(host))->stand_in;
}

const char *alias_of_folder(struct aliases *aliases, const char *path, size_t length)
{
    return alias_of(aliases, ALIAS_FOLDER, path, length)->stand_in;
}

const char *alias_of_job(struct aliases *aliases, const char *job)
{
    bool is_drawn = text_starts_with(job, "run-") && strlen(job) == 20 && strspn(job + 4, HEX_DIGITS) == 16;
    return is_drawn || !job[strspn(job, DIGITS)] ? job
                                                 : alias_of(aliases, ALIAS_JOB, job, strlen(job))->stand_in;
}

static void learn_user(struct aliases *aliases, uid_t id)
{
    static uid_t last = (uid_t)-1;
    const struct passwd *user = id == last ? NULL : getpwuid(id);
    if (user)
        alias_of(aliases, ALIAS_USER, user->pw_name, strlen(user->pw_name));
    last = id;
}

void aliases_learn(struct aliases *aliases, const struct log *log)
{
    const char *host = log->header.identity.host, *login = getenv("USER");
    alias_of_host(aliases, host);
    /* Without its domain, it is hidden as a user's name is: hosts are numbered by their full names. */
    if (strchr(host, '.'))
        alias_of(aliases, ALIAS_USER, host, strcspn(host, "."));
    if (login)
        alias_of(aliases, ALIAS_USER, login, strlen(login));
    struct stat status;
    if (!aliases->tables[ALIAS_HOST]->hh.next)
        learn_user(aliases, geteuid());
    if (stat(log->folder, &status) == 0)
        learn_user(aliases, status.st_uid);
    for (size_t i = 0; i < log->library_count; i++)
        for (size_t j = 0; j < COUNT_OF(home_folders); j++) {
            const char *home = strstr(log->libraries[i].path, home_folders[j]);
            const char *name = home ? home + strlen(home_folders[j]) : NULL;
            if (name)
                alias_of(aliases, ALIAS_USER, name, strcspn(name, "/"));
        }
}

void aliases_free(struct aliases *aliases)
{
    for (size_t kind = 0; kind < ALIAS_KIND_COUNT; kind++) {
        struct alias *alias = aliases->tables[kind];
        HASH_CLEAR(hh, aliases->tables[kind]);
        for (struct alias *next; alias; alias = next) {
            next = alias->hh.next;
            free(alias);
        }
    }
}

static bool is_standard(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(standard_folders); i++)
        if (strlen(standard_folders[i]) == length && strncmp(name, standard_folders[i], length) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(versioned_folders); i++) {
        size_t stem = strlen(versioned_folders[i]);
        if (length > stem && text_starts_with(name, versioned_folders[i]) &&
            stem + strspn(name + stem, DIGITS ".") == length)
            return true;
    }
    return false;
}

static bool is_library(const char *name)
{
    return fnmatch("lib*.so*", name, 0) == 0;
}

/* Where the standard folders before `ending` begin: at a slash, or at `ending`. */
static const char *public_ending(const struct aliases *aliases, const char *path, const char *ending)
{
    for (const char *slash; (slash = memrchr(path, '/', (size_t)(ending - path))); ending = slash) {
        size_t length = (size_t)(ending - slash - 1);
        if (!is_standard(slash + 1, length) || find(aliases, ALIAS_USER, slash + 1, length))
            break;
    }
    return ending;
}

/* Stands in for the path up to `end`. */
static void add_folder(struct aliases *aliases, struct text *text, const char *path, const char *end)
{
    const char *ending = public_ending(aliases, path, end);
    text_add(text, alias_of_folder(aliases, path, (size_t)(ending - path)));
    for (size_t i = 0; i < COUNT_OF(telling_folders); i++) {
        const char *found = strstr(path, telling_folders[i].sought);
        if (found && found < ending)
            text_add(text, telling_folders[i].folder);
    }
    text_add_bytes(text, ending, (size_t)(end - ending));
}

/* The path is of a loaded file: a library, or a program, whose name may hold a host's or a user's. */
void alias_add_path(struct aliases *aliases, struct text *text, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (slash) {
        add_folder(aliases, text, path, slash);
        text_add_char(text, '/');
    }
    if (is_library(name))
        text_add(text, name);
    else
        alias_add_text(aliases, text, name);
}

/* In free text a path may end in a folder or a data file, so only a library keeps its name. */
static void add_any_path(struct aliases *aliases, struct text *text, const char *path)
{
    const char *slash = strrchr(path, '/'), *end = is_library(slash + 1) ? slash : path + strlen(path);
    add_folder(aliases, text, path, end);
    text_add(text, end);
}

/* The longest host's or user's name that stands at `at` as a word. Digits part words, as in mangled names. */
static const struct alias *name_at(const struct aliases *aliases, const char *start, const char *at)
{
    if (at > start && isalpha((unsigned char)at[-1]))
        return NULL;
    for (size_t length = strnlen(at, NAME_LENGTH_LIMIT); length > 1; length--) {
        if (isalpha((unsigned char)at[length]) || strspn(at, DIGITS) >= length)
            continue;
        const struct alias *alias =
            find(aliases, ALIAS_HOST, at, length) ?: find(aliases, ALIAS_USER, at, length);
        if (alias)
            return alias;
    }
    return NULL;
}

/* Returns how much of the string it stood in for. */
static size_t add_next(struct aliases *aliases, struct text *text, const char *start, const char *at)
{
    bool begins_word = at == start || !isalnum((unsigned char)at[-1]);
    if (begins_word && at[0] == '/' && at[1] && at[1] != ' ') {
        /* A path may hold spaces, so it runs at least to the last slash before any punctuation. */
        const char *slash = memrchr(at, '/', strcspn(at, ":,;'\"()"));
        char *path = must(strndup(at, (size_t)(slash - at) + strcspn(slash, " :,;'\"()")));
        size_t length = strlen(path);
        add_any_path(aliases, text, path);
        free(path);
        return length;
    }
    if (begins_word && (text_starts_with(at, "GPU-") || text_starts_with(at, "MIG-")) &&
        strspn(at + 4, HEX_DIGITS) >= 4) {
        size_t length = 4 + strspn(at + 4, HEX_DIGITS "-");
        text_add(text, alias_of(aliases, ALIAS_GPU, at, length)->stand_in);
        return length;
    }
    const struct alias *alias = name_at(aliases, start, at);
    if (!alias) {
        text_add_char(text, *at);
        return 1;
    }
    text_add(text, alias->stand_in);
    return strlen(alias->name);
}

void alias_add_text(struct aliases *aliases, struct text *text, const char *string)
{
    for (const char *at = string; *at;)
        at += add_next(aliases, text, string, at);
}

/* The length of HOST in HOST<PORT>, or 0. */
static size_t peer_length(const char *at)
{
    size_t length = strcspn(at, " ,(<");
    size_t digits = at[length] == '<' ? strspn(at + length + 1, DIGITS) : 0;
    return digits && at[length + 1 + digits] == '>' ? length : 0;
}

/* The length of the IPv4 or IPv6 address that begins a word here, or 0. */
static size_t address_length(const char *start, const char *at)
{
    if (at > start && isalnum((unsigned char)at[-1]))
        return 0;
    char word[INET6_ADDRSTRLEN];
    struct in6_addr address;
    size_t length = strspn(at, HEX_DIGITS ":.");
    /* It may be followed by a port, or by the end of a sentence. */
    for (; length > strlen("::"); length--) {
        if (length >= sizeof word || isalnum((unsigned char)at[length]))
            continue;
        text_copy(word, length + 1, at);
        if (inet_pton(AF_INET, word, &address) == 1 || inet_pton(AF_INET6, word, &address) == 1)
            return length;
    }
    return 0;
}

void alias_add_text_with_peers(struct aliases *aliases, struct text *text, const char *string)
{
    for (const char *at = string; *at;) {
        size_t length = peer_length(at) ?: address_length(string, at);
        if (length)
            text_add(text, alias_of(aliases, ALIAS_HOST, at, length)->stand_in);
        else
            length = add_next(aliases, text, string, at);
        at += length;
    }
}

void alias_mask_kernel(const struct aliases *aliases, char *name, size_t length)
{
    char *first_slash = memchr(name, '/', length), *last_slash = memrchr(name, '/', length);
    if (first_slash)
        memset(first_slash, 'x', (size_t)(last_slash - first_slash) + 1);
    for (char *at = name; at < name + length; at++) {
        const struct alias *alias = name_at(aliases, name, at);
        if (alias && at + strlen(alias->name) <= name + length)
            memset(at, 'x', strlen(alias->name));
    }
}

void alias_mask_shape(const struct aliases *aliases, char *line)
{
    static const char key[] = " kernel=";
    char *kernel = strstr(line, key);
    if (kernel) {
        kernel += strlen(key);
        alias_mask_kernel(aliases, kernel, strcspn(kernel, " "));
    } else if (!strchr(line, ' ')) {
        /* In format 1, the lines beside a ring may begin with the tail of one. */
        alias_mask_kernel(aliases, line, strlen(line));
    }
}
