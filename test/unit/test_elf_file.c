/* Names from ELF files: this program, the C library, and files that are damaged or missing. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "probes/machine/elf_file.h"

#define THIS_PROGRAM "/proc/self/exe"

static const struct link_map *object_of(void *function)
{
    Dl_info info;
    struct link_map *map;
    assert_true(dladdr1(function, &info, (void **)&map, RTLD_DL_LINKMAP));
    return map;
}

static struct function_query inside(void *function)
{
    return (struct function_query){.address = (uintptr_t)function + 1 - object_of(function)->l_addr};
}

static void local_functions_are_named_and_other_addresses_are_not(void **state)
{
    (void)state;
    struct function_query queries[] = {inside(object_of), {.address = UINT64_MAX}, inside(elf_file_soname)};
    elf_file_name_functions(THIS_PROGRAM, queries, 3);
    assert_string_equal(queries[0].name, "object_of");
    assert_string_equal(queries[1].name, "");
    assert_string_equal(queries[2].name, "elf_file_soname");
}

static void a_stripped_library_gives_its_exports_and_its_soname(void **state)
{
    (void)state;
    /* A function that no sanitizer replaces. */
    void *function = dlsym(RTLD_DEFAULT, "getsubopt");
    struct function_query query = inside(function);
    char soname[32];
    elf_file_name_functions(object_of(function)->l_name, &query, 1);
    assert_string_equal(query.name, "getsubopt");
    elf_file_soname(object_of(function)->l_name, soname, sizeof soname);
    assert_string_equal(soname, "libc.so.6");
    elf_file_soname(object_of(function)->l_name, soname, sizeof "libc");
    assert_string_equal(soname, "libc");
}

static void require_no_answers(const char *path)
{
    struct function_query query = inside(object_of);
    char soname[] = "stale";
    elf_file_name_functions(path, &query, 1);
    elf_file_soname(path, soname, sizeof soname);
    assert_string_equal(query.name, "");
    assert_string_equal(soname, "");
}

static void files_that_are_cut_short_or_missing_give_nothing(void **state)
{
    (void)state;
    char path[] = "/tmp/cutriage-elf-XXXXXX";
    int copy = mkstemp(path);
    FILE *program = fopen(THIS_PROGRAM, "r");
    assert_non_null(program);
    assert_int_equal(sendfile(copy, fileno(program), NULL, 8192), 8192);
    fclose(program);
    for (off_t size = 8192; size > 0; size /= 2) {
        assert_int_equal(ftruncate(copy, size), 0);
        require_no_answers(path);
    }
    close(copy);
    unlink(path);
    require_no_answers(path);
    require_no_answers("/");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(local_functions_are_named_and_other_addresses_are_not),
        cmocka_unit_test(a_stripped_library_gives_its_exports_and_its_soname),
        cmocka_unit_test(files_that_are_cut_short_or_missing_give_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
