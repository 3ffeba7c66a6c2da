/* How the hooks are exported. The assembler and the export map read this too. */
#ifndef SHIM_BIND_EXPORTS_H
#define SHIM_BIND_EXPORTS_H

/* The symbol version of the hooks of every library that has none. glibc binds a reference without a version
 * to an object's first version node, even where the symbol is hidden from dlsym. */
/* clang-format off */
#define FIRST_NODE libcuda.so.1
/* clang-format on */

#define QUOTED(text) #text
#define NODE_NAME(node) QUOTED(node)

#endif
