/* An event count (Reed and Kanodia, 1979): how one thread waits for another.
 *
 *   for (uint32_t seen; seen = event_count(&changed), !condition;)
 *       event_await(&changed, seen);
 *
 * Whoever makes the condition true then calls event_signal. An event starts as zeros. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef struct event {
    _Atomic uint32_t count, sleepers;
} event;

static inline uint32_t event_count(event *changed)
{
    return atomic_load(&changed->count);
}

/* Returns once the count is no longer `seen`. It holds no core that another thread could use. */
void event_await(event *changed, uint32_t seen);
void event_signal(event *changed);

/* As that for a thread that is awake, and without the system call that one who sleeps needs. */
static inline void event_raise(event *changed)
{
    atomic_fetch_add(&changed->count, 1);
}
