/* The demo's logs are inside the command, so that every way to install it has them. */
    .macro bundle name
    .globl demo_\name\()_start, demo_\name\()_end
    .hidden demo_\name\()_start, demo_\name\()_end
demo_\name\()_start:
    .incbin "cli/demo/\name\().tar.gz"
demo_\name\()_end:
    .endm

    .section .rodata
#define DEMO_LOG(name, story) bundle name
#include "cli/demo/logs.def"

    .section .note.GNU-stack, "", %progbits
