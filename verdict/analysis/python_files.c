#include "verdict/analysis/python_files.h"

#include <string.h>

#include "record/text.h"

#define BASE32 "abcdefghijklmnopqrstuvwxyz234567"
#define INDUCTOR_NAME_LENGTH 52

static const char *const package_folders[] = {"/site-packages/", "/dist-packages/"};
static const char *const standard_folders[] = {"/lib/python3", "/lib64/python3"};

/* The frameworks, and what merely passes a call on to them or runs the user's code. */
static const char *const framework_packages[] = {
    "torch",
    "functorch",
    "triton",
    "tensorflow",
    "keras",
    "tf_keras",
    "paddle",
    "jax",
    "jaxlib",
    "flax",
    "cupy",
    "cupyx",
    "numpy",
    "numba",
    "cuda",
    "onnxruntime",
    "accelerate",
    "deepspeed",
    "lightning",
    "pytorch_lightning",
    "lightning_fabric",
    "einops",
    "wrapt",
    "tqdm",
    "IPython",
    "ipykernel",
    "tornado",
    "traitlets",
    "pytest",
    "_pytest",
    "pluggy",
    "cutriage",
};

/* A framework that runs from its source tree. Its name alone would also fit a user's folder. */
static const char *const framework_paths[] = {
    "/torch/__init__.py",
    "/torch/_compile.py",
    "/torch/_decomp/",
    "/torch/_dynamo/",
    "/torch/_export/",
    "/torch/_functorch/",
    "/torch/_higher_order_ops/",
    "/torch/_inductor/",
    "/torch/_jit_internal.py",
    "/torch/_library/",
    "/torch/_ops.py",
    "/torch/_prims/",
    "/torch/_refs/",
    "/torch/_subclasses/",
    "/torch/_tensor.py",
    "/torch/_tensor_str.py",
    "/torch/_utils.py",
    "/torch/amp/",
    "/torch/autograd/",
    "/torch/backends/",
    "/torch/cuda/",
    "/torch/distributed/",
    "/torch/distributions/",
    "/torch/functional.py",
    "/torch/fx/",
    "/torch/jit/",
    "/torch/nn/",
    "/torch/optim/",
    "/torch/overrides.py",
    "/torch/serialization.py",
    "/torch/storage.py",
    "/torch/utils/",
    "/triton/backends/",
    "/triton/compiler/",
    "/triton/runtime/",
    "/tensorflow/python/",
    "/keras/src/",
    "/python/paddle/",
    "/jax/_src/",
    "/cupy/_core/",
};

/* How the names of generated files begin. */
static const char *const generated_names[] = {
    "<frozen ", "<eval_with_key>", "<__array_function__", "<decorator-gen-", "__autograph_generated_file",
};

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Inductor's cache may be anywhere. It names each file by a hash. */
static bool is_generated(const char *path)
{
    const char *name = file_name(path);
    for (size_t i = 0; i < COUNT_OF(generated_names); i++)
        if (text_starts_with(path, generated_names[i]) || text_starts_with(name, generated_names[i]))
            return true;
    return name[0] == 'c' && strspn(name, BASE32) == INDUCTOR_NAME_LENGTH &&
           strcmp(name + INDUCTOR_NAME_LENGTH, ".py") == 0;
}

/* Where the first of the parts that the path has begins; null if it has none. */
static const char *find_any(const char *path, const char *const *parts, size_t count, size_t *length)
{
    for (size_t i = 0; i < count; i++) {
        const char *found = strstr(path, parts[i]);
        *length = strlen(parts[i]);
        if (found)
            return found;
    }
    return NULL;
}

static bool is_framework_package(const char *name)
{
    size_t length = strcspn(name, "/");
    for (size_t i = 0; i < COUNT_OF(framework_packages); i++)
        if (strncmp(name, framework_packages[i], length) == 0 && !framework_packages[i][length])
            return true;
    return false;
}

/* The public folders run from `start` to the last slash before `end`. */
static struct python_file owned_by(enum file_owner owner, const char *start, const char *end)
{
    const char *slash = memrchr(start, '/', (size_t)(end - start));
    return (struct python_file){owner, start, (size_t)(slash - start)};
}

/* Past "/lib/python3" there is only a minor version, and then a slash. */
static bool ends_version(const char *rest)
{
    return rest[strspn(rest, ".0123456789t")] == '/';
}

struct python_file python_file_of(const char *path)
{
    const char *name = file_name(path), *found;
    size_t length;
    if (is_generated(path))
        return (struct python_file){OWNER_FRAMEWORK, "", 0};
    if ((found = find_any(path, package_folders, COUNT_OF(package_folders), &length))) {
        if (is_framework_package(found + length))
            return owned_by(OWNER_FRAMEWORK, found, name);
        return owned_by(OWNER_PACKAGE, found, found + length);
    }
    found = find_any(path, standard_folders, COUNT_OF(standard_folders), &length);
    if (found && ends_version(found + length))
        return owned_by(OWNER_FRAMEWORK, found, strchr(found + length, '/') + 1);
    if ((found = find_any(path, framework_paths, COUNT_OF(framework_paths), &length))) {
        /* A part such as "/torch/_" may end within a folder's name. */
        const char *slash = strchr(found + length - 1, '/');
        return owned_by(OWNER_FRAMEWORK, found, slash ? slash + 1 : name);
    }
    size_t bin_length = strlen("/bin/");
    if ((size_t)(name - path) >= bin_length && text_starts_with(name - bin_length, "/bin/") &&
        !strchr(name, '.'))
        return owned_by(OWNER_LAUNCHER, name - bin_length, name);
    return (struct python_file){OWNER_USER, "", 0};
}
