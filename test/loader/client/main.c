#include "test/loader/client/client.h"

#include <dlfcn.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
#if defined LINKED && !defined __PIC__
    /* In a program at a fixed address this makes its own PLT entry the function's address for everyone. */
    void *volatile address = cublasSgemm_v2;
    (void)address;
#endif
    /* As `import cutriage` opens the library. */
    const char *attached = getenv("ATTACH");
    if (attached && !dlopen(attached, RTLD_NOW | RTLD_LOCAL))
        say("%s", dlerror());
    for (int i = 1; i < argc; i++)
        run_line(argv[i]);
    return 0;
}
