/* A job's child may be linked with another libc, such as musl, and still inherit the preload. Its loader
 * refuses to start the program if we import a name that it lacks, so the Makefile includes this in every
 * source of the library. That loader ignores hidden symbol versions, so no hook is ever reached there: only
 * constructors, dlsym, dlopen and dlclose run, and they do nothing. */
#ifndef SHIM_HOST_GLIBC_H
#define SHIM_HOST_GLIBC_H

__asm__(".weak dlvsym, on_exit, __clone, __register_atfork");
/* What glibc's headers put in place of standard functions, under _FORTIFY_SOURCE. */
__asm__(".weak __asprintf_chk, __snprintf_chk, __sprintf_chk, __vsnprintf_chk, __fprintf_chk\n"
        ".weak __memcpy_chk, __memmove_chk, __memset_chk, __stpcpy_chk, __strcpy_chk, __strncpy_chk\n"
        ".weak __getcwd_chk, __gethostname_chk, __poll_chk, __ppoll_chk, __pread_chk, __read_chk\n"
        ".weak __readlink_chk, __realpath_chk, __recv_chk, __open_2, __openat_2");

extern const char glibc_marker[] __asm__("gnu_get_libc_release") __attribute__((weak));

static inline _Bool libc_is_glibc(void)
{
    return glibc_marker != 0;
}

#endif
