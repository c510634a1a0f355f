/* The thread pool. Each thread that calls the library has its own workers, which end with it. */
#pragma once

enum { MOST_THREADS = 1024 };

typedef void pool_job(void *data, int part);

/* Starts workers as needed, and returns how many of `threads` there are, the caller included: fewer if the
 * system refuses some, and 1 within a job. */
int pool_reserve(int threads);

/* Calls the job once for each part, and returns when all are done. Part 0 runs on the calling thread. There
 * can be as many parts as pool_reserve has just given, so they may wait for each other. */
void pool_run(pool_job *job, void *data, int parts);
