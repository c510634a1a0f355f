/* Relaxed atomic operations on integers, for code that is compiled as both C and CUDA. */
#pragma once

#include <stdbool.h>

#include "base/portable.h"

#ifdef __CUDA_ARCH__
#define ON_GPU_OR(on_gpu, on_host) (on_gpu)
#else
#define ON_GPU_OR(on_gpu, on_host) (on_host)
#endif

// NOLINTBEGIN(readability-non-const-parameter): the linter doesn't see that the built-ins write

SHARED_INLINE int32_t load_32(const int32_t *from)
{
    return ON_GPU_OR(*(const volatile int32_t *)from, __atomic_load_n(from, __ATOMIC_RELAXED));
}

SHARED_INLINE void store_32(int32_t *to, int32_t value)
{
    ON_GPU_OR(*(volatile int32_t *)to = value, __atomic_store_n(to, value, __ATOMIC_RELAXED));
}

/* Both return what was there. */
SHARED_INLINE int32_t atomic_add_32(int32_t *to, int32_t more)
{
    return ON_GPU_OR(atomicAdd(to, more), __atomic_fetch_add(to, more, __ATOMIC_RELAXED));
}

SHARED_INLINE int64_t atomic_add_64(int64_t *to, int64_t more)
{
    return ON_GPU_OR((int64_t)atomicAdd((unsigned long long *)to, (unsigned long long)more),
                     __atomic_fetch_add(to, more, __ATOMIC_RELAXED));
}

/* Whether `expected` was there. */
SHARED_INLINE bool atomic_replace_32(int32_t *at, int32_t expected, int32_t value)
{
    return ON_GPU_OR(
        atomicCAS(at, expected, value) == expected,
        __atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
}

SHARED_INLINE void atomic_raise_32(int32_t *at, int32_t least)
{
    for (int32_t seen = load_32(at); seen < least; seen = load_32(at))
        if (ON_GPU_OR((atomicMax(at, least), true), atomic_replace_32(at, seen, least)))
            return;
}

// NOLINTEND(readability-non-const-parameter)
