/* The one parallel loop. It stands before a `for`, with the number of threads and maybe OpenMP's clauses
 * `schedule`, `reduction`, `firstprivate` and `ordered`:
 *
 *   PARALLEL_FOR(context_threads(context, rows, THREAD_ROWS), schedule(dynamic, 64))
 *   for (int32_t row = 0; row < rows; row++)
 *
 * It may get fewer threads than it asks for. */
#pragma once

#define PARALLEL_FOR(...) PARALLEL_WITH(__VA_ARGS__, , )
#define PARALLEL_WITH(threads, clauses, ...) PARALLEL_PRAGMA(omp parallel for num_threads(threads) clauses)
#define PARALLEL_PRAGMA(...) _Pragma(#__VA_ARGS__)

/* Within the loop: the thread's number, from 0 for the caller's. */
int omp_get_thread_num(void);
