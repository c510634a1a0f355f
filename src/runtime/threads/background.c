#include "runtime/threads/background.h"

#include <signal.h>

#include "base/portable.h"

/* The signals of a fault and of a profiler stay. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *data)
{
    static const int OWN_SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (int at = 0; at < COUNT_OF(OWN_SIGNALS); at++)
        sigdelset(&blocked, OWN_SIGNALS[at]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    bool started = pthread_create(thread, NULL, run, data) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static void *run_job(void *data)
{
    background *own = data;
    own->job(own->data);
    return NULL;
}

void background_start(background *own, bool aside, void (*job)(void *data), void *data)
{
    *own = (background){.job = job, .data = data};
    own->running = aside && thread_start(&own->thread, run_job, own);
    if (!own->running)
        job(data);
}

void background_wait(background *own)
{
    if (own->running)
        pthread_join(own->thread, NULL);
    own->running = false;
}
