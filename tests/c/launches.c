/* Appends to the file SPARSUM_LAUNCHES a line for each kernel that the program has, and for each that it
 * runs. The linker puts these in place of the functions that nvcc's own code calls, in CUDA 13. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct extent {
    unsigned x, y, z;
} extent;

/* racecheck loses track of the launches of two threads, so they take turns. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void __real___cudaRegisterFunction(void *module, const char *kernel, char *code, const char *name,
                                   int threads, void *thread, void *block, void *block_size, void *grid_size,
                                   void *warp);
int __real___cudaGetKernel(void *handle, const void *kernel);
int __real___cudaLaunchKernel(void *handle, extent grid, extent block, void **arguments, size_t shared_bytes,
                              void *stream);

static void note(const void *kernel, const char *what)
{
    const char *path = getenv("SPARSUM_LAUNCHES");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (file) {
        fprintf(file, "%p %s\n", kernel, what);
        fclose(file);
    }
}

void __wrap___cudaRegisterFunction(void *module, const char *kernel, char *code, const char *name,
                                   int threads, void *thread, void *block, void *block_size, void *grid_size,
                                   void *warp)
{
    note(kernel, name);
    __real___cudaRegisterFunction(module, kernel, code, name, threads, thread, block, block_size, grid_size,
                                  warp);
}

int __wrap___cudaGetKernel(void *handle, const void *kernel)
{
    note(kernel, "ran");
    return __real___cudaGetKernel(handle, kernel);
}

int __wrap___cudaLaunchKernel(void *handle, extent grid, extent block, void **arguments, size_t shared_bytes,
                              void *stream)
{
    pthread_mutex_lock(&turn);
    int status = __real___cudaLaunchKernel(handle, grid, block, arguments, shared_bytes, stream);
    pthread_mutex_unlock(&turn);
    return status;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
