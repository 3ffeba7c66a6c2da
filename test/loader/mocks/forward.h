/* Defines a function that passes its arguments on, whatever they are, as a trampoline would.
 * It works because every argument here is an integer or a pointer, and none has more than twenty. */
#ifndef LOADER_FORWARD_H
#define LOADER_FORWARD_H

/* As in mock.h, whose true prototypes would clash with these. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *load_function(const char *library, const char *name);

#define FIVE(type, name) type name##0, type name##1, type name##2, type name##3, type name##4
#define TWENTY(type) FIVE(type, a), FIVE(type, b), FIVE(type, c), FIVE(type, d)
typedef long any_function(TWENTY(long));

#define FORWARD(name, target)                                 \
    __attribute__((visibility("default"))) any_function name; \
    long name(TWENTY(long))                                   \
    {                                                         \
        return ((any_function *)(target))(TWENTY());          \
    }

/* Finds the same name in another library, on every call. */
#define FORWARD_TO(library, name) FORWARD(name, load_function(library, #name))

#define FORWARD_CUDNN_TO(library)                         \
    FORWARD_TO(library, cudnnCreate)                      \
    FORWARD_TO(library, cudnnCreateTensorDescriptor)      \
    FORWARD_TO(library, cudnnSetTensor4dDescriptor)       \
    FORWARD_TO(library, cudnnCreateFilterDescriptor)      \
    FORWARD_TO(library, cudnnSetFilter4dDescriptor)       \
    FORWARD_TO(library, cudnnCreateConvolutionDescriptor) \
    FORWARD_TO(library, cudnnSetConvolution2dDescriptor)  \
    FORWARD_TO(library, cudnnConvolutionForward)

#endif
