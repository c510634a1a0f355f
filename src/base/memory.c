/* Large arrays are mapped directly: they grow without a copy, go back to the system when freed, and
 * get huge pages, which make first touches and random access several times cheaper. */
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/system.h"

enum { ALIGNMENT = 64 };
#ifdef SPARSUM_SANITIZE
static const size_t MAPPED_FROM = (size_t)2 << 20; /* ASan watches only the heap */
#else
static const size_t MAPPED_FROM = LAZY_BYTES;
#endif
static const size_t HUGE_PAGES_FROM = (size_t)4 << 20;
static const size_t CHECKED_FROM = (size_t)256 << 20;

typedef struct header {
    _Alignas(ALIGNMENT) size_t bytes; /* with this header */
    int owners;
} header;

static header *header_of(const void *memory)
{
    return (header *)memory - 1;
}

static void *refuse(double bytes, sparsum_error *error)
{
    error_set(error, SPARSUM_NO_MEMORY, NULL, 0, "out of memory: %s more are needed, and %s are available",
              phrase_bytes(bytes).text, phrase_bytes((double)system_available_memory()).text);
    return NULL;
}

/* The bytes of the array with its header; 0 when that can't be had. Linux would grant more than it
 * has and kill the process later, so large requests are held against what is available. */
static size_t bytes_for(int64_t count, size_t size, size_t already_held)
{
    size_t bytes;
    if (count < 0 || __builtin_mul_overflow((size_t)count, size, &bytes) || bytes > SIZE_MAX / 4)
        return 0;
    bytes = (bytes + sizeof(header) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > already_held + CHECKED_FROM && bytes - already_held > system_available_memory())
        return 0;
    return bytes;
}

static header *advise(void *mapping, size_t bytes)
{
    if (mapping == MAP_FAILED)
        return NULL;
    if (bytes >= HUGE_PAGES_FROM)
        madvise(mapping, bytes, MADV_HUGEPAGE); /* only a hint */
    return mapping;
}

void *memory_new(int64_t count, size_t size, sparsum_error *error)
{
    if (error && error->status != SPARSUM_OK)
        return NULL;
    size_t bytes = bytes_for(count, size, 0);
    header *block = NULL;
    if (bytes >= MAPPED_FROM) {
        block = advise(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), bytes);
    } else if (bytes > 0) {
        block = aligned_alloc(ALIGNMENT, bytes);
        if (block)
            memset(block, 0, bytes);
    }
    if (!block)
        return refuse((double)count * (double)size, error);
    *block = (header){bytes, 1};
    return block + 1;
}

void *memory_copy(const void *from, size_t bytes, sparsum_error *error)
{
    void *copy = memory_new(1, bytes, error);
    return copy ? memcpy(copy, from, bytes) : NULL;
}

char *memory_copy_string(const char *string, sparsum_error *error)
{
    return memory_copy(string, strlen(string) + 1, error);
}

static void *grow(void *memory, int64_t count, size_t size, sparsum_error *error)
{
    size_t held = memory ? header_of(memory)->bytes : 0;
    if (held < MAPPED_FROM) {
        void *grown = memory_new(count, size, error);
        if (grown && memory) {
            memcpy(grown, memory, held - sizeof(header));
            memory_free(memory);
        }
        return grown;
    }
    size_t bytes = bytes_for(count, size, held);
    header *block = bytes ? advise(mremap(header_of(memory), held, bytes, MREMAP_MAYMOVE), bytes) : NULL;
    if (!block)
        return refuse((double)count * (double)size - (double)held, error);
    block->bytes = bytes;
    return block + 1;
}

sparsum_status memory_reserve(void *array, int64_t count, size_t size, sparsum_error *error)
{
    if (error && error->status != SPARSUM_OK)
        return error->status;
    void *memory;
    memcpy(&memory, array, sizeof memory);
    int64_t room = memory ? (int64_t)((header_of(memory)->bytes - sizeof(header)) / size) : 0;
    if (memory && count <= room)
        return SPARSUM_OK;
    memory = grow(memory, count > room + room / 2 ? count : room + room / 2, size, error);
    if (!memory)
        return SPARSUM_NO_MEMORY;
    memcpy(array, &memory, sizeof memory);
    return SPARSUM_OK;
}

void *memory_share(const void *memory)
{
    if (memory)
        __atomic_add_fetch(&header_of(memory)->owners, 1, __ATOMIC_RELAXED);
    return (void *)memory;
}

void memory_free(const void *memory)
{
    if (!memory)
        return;
    header *block = header_of(memory);
    if (__atomic_sub_fetch(&block->owners, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    if (block->bytes >= MAPPED_FROM)
        munmap(block, block->bytes);
    else
        free(block);
}
