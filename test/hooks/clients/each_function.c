/* each_function LIBRARY STATUS NAME...: for each name, a child has the simulated library fail that function,
 * calls it with zeros, and ends there. It prints the name and the child's pid. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define EIGHT(item) item, item, item, item, item, item, item, item

typedef int any_function(EIGHT(long), EIGHT(long), EIGHT(long), EIGHT(long));

static _Noreturn void fail_in(const char *soname, const char *status, const char *name)
{
    char rule[256];
    snprintf(rule, sizeof rule, "fail %s 1 0 %s", status, name);
    setenv("SIM_INJECT", rule, 1);
    void *library = dlopen(soname, RTLD_LAZY);
    any_function *function = library ? dlsym(library, name) : NULL;
    exit(function && function(EIGHT(0), EIGHT(0), EIGHT(0), EIGHT(0)) != 0);
}

int main(int count, char **arguments)
{
    for (int i = 3; i < count; i++) {
        pid_t child = fork();
        if (child == 0)
            fail_in(arguments[1], arguments[2], arguments[i]);
        int ending;
        waitpid(child, &ending, 0);
        dprintf(STDOUT_FILENO, "%s %d %d\n", arguments[i], child, ending);
    }
    return 0;
}
