/* Lays out the thunks and the exports, for any processor. Its gate.S defines the macro `stub`, which enters
 * a gate by its number, and then includes this. */
#include "shim/bind/exports.h"

    .p2align 4
    .globl thunks
    .hidden thunks
thunks:
    .cfi_startproc
    .set .Lgate, 0
    .rept THUNK_COUNT
    stub .Lgate
    .balign THUNK_SIZE
    .set .Lgate, .Lgate + 1
    .endr

/* A single @ makes the version hidden: a reference that asks for it binds here, but dlsym sees nothing.
 * It has no size, so that a program which copies a library's variable of that name gets none of our code. */
.macro export name, version, gate
    .globl cutriage_stub_\@
    .type cutriage_stub_\@, STT_FUNC
cutriage_stub_\@:
    stub \gate
    .symver cutriage_stub_\@, \name@\version
.endm

.macro export_if_same name, library, version_library, version
    .ifc \library, \version_library
    .if .Lversion >= VERSIONS_PER_FUNCTION
    .error "\library has too many releases in libraries.def"
    .endif
    export \name, \version, (.Lgate+.Lversion)
    .set .Lversion, .Lversion + 1
    .endif
.endm

.macro export_versions name, library
    .set .Lversion, 0
#define VERSIONED(version_library, soname) export_if_same \name, \library, version_library, soname
#define UNVERSIONED(version_library, soname) export_if_same \name, \library, version_library, FIRST_NODE
#include "record/vendor/libraries.def"
    .if .Lversion == 0
    .error "\library has no release in libraries.def, so \name would never be hooked"
    .endif
    .set .Lgate, .Lgate + VERSIONS_PER_FUNCTION
.endm

    .globl exports_start, exports_end
    .hidden exports_start, exports_end
exports_start:
#define HOOK(name, library, ...) export_versions name, library;
#include "record/vendor/functions.def"
exports_end:
    .cfi_endproc
