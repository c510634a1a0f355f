#include "faults.h"

#include <errno.h>
#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "check.h"

enum { MOST_HELD = 1 << 16, CUDA_OUT_OF_MEMORY = 2 };

static _Atomic int64_t countdown = -1;
static int64_t gpu_room = INT64_MAX;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    void *memory;
    int64_t gpu_bytes;
} held[MOST_HELD];
static int64_t held_count;

void faults_arm(int64_t successes)
{
    countdown = successes;
}

bool faults_disarm(void)
{
    return atomic_exchange(&countdown, -1) < 0;
}

void faults_leave_on_gpu(int64_t bytes)
{
    gpu_room = bytes;
}

int64_t faults_held(void)
{
    return held_count;
}

static bool is_due(void)
{
    bool due = countdown-- == 0;
    errno = due ? ENOMEM : errno;
    return due;
}

static void *hold_with(void *memory, int64_t gpu_bytes)
{
    pthread_mutex_lock(&lock);
    CHECK(held_count < MOST_HELD);
    held[held_count].memory = memory;
    held[held_count].gpu_bytes = gpu_bytes;
    held_count += memory && memory != MAP_FAILED;
    pthread_mutex_unlock(&lock);
    return memory;
}

static void *hold(void *memory)
{
    return hold_with(memory, 0);
}

/* It may be another allocator's. */
static void *let_go(void *memory)
{
    pthread_mutex_lock(&lock);
    int64_t at = held_count - 1;
    while (at >= 0 && held[at].memory != memory)
        at--;
    if (at >= 0)
        held[at] = held[--held_count];
    pthread_mutex_unlock(&lock);
    return memory;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
void *__real_aligned_alloc(size_t alignment, size_t bytes);
void __real_free(void *memory);
void *__real_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset);
void *__real_mremap(void *memory, size_t bytes, size_t new_bytes, int flags);
int __real_munmap(void *memory, size_t bytes);

void *__wrap_aligned_alloc(size_t alignment, size_t bytes)
{
    return is_due() ? NULL : hold(__real_aligned_alloc(alignment, bytes));
}

void __wrap_free(void *memory)
{
    __real_free(let_go(memory));
}

void *__wrap_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset)
{
    return is_due() ? MAP_FAILED : hold(__real_mmap(at, bytes, protection, flags, file, offset));
}

void *__wrap_mremap(void *memory, size_t bytes, size_t new_bytes, int flags)
{
    return is_due() ? MAP_FAILED : hold(__real_mremap(let_go(memory), bytes, new_bytes, flags));
}

int __wrap_munmap(void *memory, size_t bytes)
{
    return __real_munmap(let_go(memory), bytes);
}

#if SPARSUM_CUDA
int __real_cudaMalloc(void **memory, size_t bytes);
int __real_cudaFree(void *memory);
int __real_cudaMallocHost(void **memory, size_t bytes);
int __real_cudaFreeHost(void *memory);
int __real_cudaHostUnregister(void *memory);
int __real_cudaHostRegister(void *memory, size_t bytes, unsigned flags);
int __real_cudaMemGetInfo(size_t *available, size_t *total);

static size_t left_on_gpu(void)
{
    int64_t left = gpu_room;
    pthread_mutex_lock(&lock);
    for (int64_t at = 0; at < held_count; at++)
        left -= held[at].gpu_bytes;
    pthread_mutex_unlock(&lock);
    return left > 0 ? (size_t)left : 0;
}

int __wrap_cudaMemGetInfo(size_t *available, size_t *total)
{
    int code = __real_cudaMemGetInfo(available, total);
    *available = left_on_gpu() < *available ? left_on_gpu() : *available;
    return code;
}

int __wrap_cudaMalloc(void **memory, size_t bytes)
{
    int code = is_due() || bytes > left_on_gpu() ? CUDA_OUT_OF_MEMORY : __real_cudaMalloc(memory, bytes);
    hold_with(code ? NULL : *memory, (int64_t)bytes);
    return code;
}

int __wrap_cudaFree(void *memory)
{
    return __real_cudaFree(let_go(memory));
}

int __wrap_cudaMallocHost(void **memory, size_t bytes)
{
    int code = is_due() ? CUDA_OUT_OF_MEMORY : __real_cudaMallocHost(memory, bytes);
    hold(code ? NULL : *memory);
    return code;
}

int __wrap_cudaFreeHost(void *memory)
{
    return __real_cudaFreeHost(let_go(memory));
}

/* So the pages are held twice. */
int __wrap_cudaHostRegister(void *memory, size_t bytes, unsigned flags)
{
    int code = is_due() ? CUDA_OUT_OF_MEMORY : __real_cudaHostRegister(memory, bytes, flags);
    hold(code ? NULL : memory);
    return code;
}

int __wrap_cudaHostUnregister(void *memory)
{
    return __real_cudaHostUnregister(let_go(memory));
}
#endif
// NOLINTEND(bugprone-reserved-identifier)

static void *allocate_for_json(size_t bytes)
{
    return is_due() ? NULL : hold(malloc(bytes));
}

void faults_in_json(bool included)
{
    json_set_alloc_funcs(included ? allocate_for_json : malloc, __wrap_free);
}
