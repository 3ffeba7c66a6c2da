/* Lays out the thunks and the exports, for any processor. Its gate.S defines the macro `stub`, which jumps
 * to an entry with the number of a gate, and then includes this. */
#include "shim/bind/exports.h"

    .p2align 4
    .globl thunks
    .hidden thunks
thunks:
    .cfi_startproc
    .set .Lgate, 0
    .rept THUNK_COUNT
    .if .Lgate < FULL_THUNK_COUNT
    stub .Lgate, enter_gate
    .else
    stub .Lgate, enter_light_gate
    .endif
    .balign THUNK_SIZE
    .set .Lgate, .Lgate + 1
    .endr

/* A single @ makes the version hidden: a reference that asks for it binds here, but dlsym sees nothing.
 * It has no size, so that a program which copies a library's variable of that name gets none of our code. */
.macro export name, version, gate, entry
    .globl cutriage_stub_\@
    .type cutriage_stub_\@, STT_FUNC
cutriage_stub_\@:
    stub \gate, \entry
    .symver cutriage_stub_\@, \name@\version
.endm

.macro export_if_same name, library, entry, version_library, version
    .ifc \library, \version_library
    .if .Lversion >= VERSIONS_PER_FUNCTION
    .error "\library has too many releases in libraries.def"
    .endif
    export \name, \version, (.Lgate+.Lversion), \entry
    .set .Lversion, .Lversion + 1
    .endif
.endm

.macro export_versions name, library, entry
    .set .Lversion, 0
#define VERSIONED(version_library, soname) export_if_same \name, \library, \entry, version_library, soname
#define UNVERSIONED(version_library, soname) export_if_same \name, \library, \entry, version_library, FIRST_NODE
#include "record/vendor/libraries.def"
    .if .Lversion == 0
    .error "\library has no release in libraries.def, so \name would never be hooked"
    .endif
    .set .Lgate, .Lgate + VERSIONS_PER_FUNCTION
.endm

    .globl exports_start, exports_end
    .hidden exports_start, exports_end
exports_start:
#define HOOK(name, library, ...) export_versions name, library, enter_gate;
#define DERIVED(name, library, slots) export_versions name, library, enter_light_gate;
#include "record/vendor/functions.def"
exports_end:
    .cfi_endproc
