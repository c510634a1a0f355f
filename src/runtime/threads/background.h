/* A job that runs beside the calling thread. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* pthread_create, for a thread that leaves signals to the program's own. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *data);

/* It starts as zeros, and stays where it is while the job runs. */
typedef struct background {
    void (*job)(void *data);
    void *data;
    pthread_t thread;
    bool running;
} background;

/* The caller does the job at once unless `aside` is set and the system gives a thread. */
void background_start(background *own, bool aside, void (*job)(void *data), void *data);
void background_wait(background *own);
