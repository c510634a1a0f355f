/* Waking a thread takes as long as a small loop, so a waiting thread stays awake while its core is otherwise
 * idle. It finds that out by offering the core. If another thread takes it, the next waits end in sleep. */
#include "runtime/threads/event.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/system.h"

enum { SPINS_A_CLOCK = 32 };

static const double SPIN_SECONDS = 3e-5, YIELD_SECONDS = 5e-3;
static const double RIVAL_SECONDS = 2e-4; /* a yield that lasts longer gave the core to real work */
static const double CROWDED_SECONDS = 0.1;

static _Thread_local double crowded_until;

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static bool comes_while_spinning(event *changed, uint32_t seen)
{
    for (double deadline = 0;;) {
        for (int spin = 0; spin < SPINS_A_CLOCK; spin++) {
            if (event_count(changed) != seen)
                return true;
            relax();
        }
        double now = system_seconds();
        if (deadline == 0)
            deadline = now + SPIN_SECONDS;
        if (now >= deadline)
            return false;
    }
}

static bool comes_while_yielding(event *changed, uint32_t seen)
{
    double now = system_seconds();
    for (double deadline = now + YIELD_SECONDS; now < deadline && now >= crowded_until;) {
        double before = now;
        sched_yield();
        now = system_seconds();
        if (now - before > RIVAL_SECONDS)
            crowded_until = now + CROWDED_SECONDS;
        if (event_count(changed) != seen)
            return true;
    }
    return false;
}

void event_await(event *changed, uint32_t seen)
{
    if (comes_while_spinning(changed, seen) || comes_while_yielding(changed, seen))
        return;
    atomic_fetch_add(&changed->sleepers, 1);
    while (event_count(changed) == seen)
        syscall(SYS_futex, &changed->count, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
    atomic_fetch_sub(&changed->sleepers, 1);
}

void event_signal(event *changed)
{
    event_raise(changed);
    if (atomic_load(&changed->sleepers) > 0)
        syscall(SYS_futex, &changed->count, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}
