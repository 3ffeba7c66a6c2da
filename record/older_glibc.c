/* From glibc 2.38 the headers rename the functions that read numbers, and what is built with them no longer
 * starts on an older system, such as the container that it is mounted into. Debian's static libraries use
 * those names too. So they are defined here, with the older functions, which differ only in not reading "0b".
 * No header of libc may be included, since it would rename those as well. */
#include <stdarg.h>

#define READER(type, name)                                                                  \
    type older_##name(const char *text, char **end, int base) __asm__(#name);               \
    type renamed_##name(const char *text, char **end, int base) __asm__("__isoc23_" #name); \
    type renamed_##name(const char *text, char **end, int base)                             \
    {                                                                                       \
        return older_##name(text, end, base);                                               \
    }

READER(long, strtol)
READER(long long, strtoll)
READER(long, strtoimax)
READER(unsigned long, strtoul)
READER(unsigned long long, strtoull)
READER(unsigned long, strtoumax)

#define SCANNER(source_type, name)                                                                        \
    int older_##name(source_type source, const char *format, va_list values) __asm__("__isoc99_v" #name); \
    int renamed_##name(source_type source, const char *format, ...) __asm__("__isoc23_" #name);           \
    int renamed_##name(source_type source, const char *format, ...)                                       \
    {                                                                                                     \
        va_list values;                                                                                   \
        va_start(values, format);                                                                         \
        int count = older_##name(source, format, values);                                                 \
        va_end(values);                                                                                   \
        return count;                                                                                     \
    }

SCANNER(const char *, sscanf)
SCANNER(void *, fscanf)
