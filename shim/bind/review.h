/* The loader binds by name alone, so our exports also satisfy references that are not meant for a vendor's
 * function. Each object is reviewed once it is relocated, before its constructors run:
 *   - a variable named like a hook, as libraries built on cuew have, gets its storage back;
 *   - a weak reference to a function that no library has becomes null again;
 *   - any other reference to such a function is reported. */
#ifndef SHIM_BIND_REVIEW_H
#define SHIM_BIND_REVIEW_H

#include <stdint.h>

/* For an object that was linked without the usual start-up files, and so was not reviewed when it was loaded.
 * Call it before dlsym gives `caller` a function that it may assign to such a variable. It may clear dlerror.
 */
void review_before_assignment(const char *name, uintptr_t caller);

#endif
