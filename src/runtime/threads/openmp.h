/* gcc turns `#pragma omp` into calls of libgomp, which spins on a core that others need, hangs in a forked
 * child, and ends the process when a thread cannot start. The build includes this first in every file. It has
 * the assembler send those calls to openmp.c, under names that cannot meet a program's own OpenMP.
 *
 * A construct whose calls are not listed here fails to link. */
#pragma once

#define OPENMP_REDIRECT(name) __asm__(".set " #name ", pooled_" #name)

OPENMP_REDIRECT(omp_get_thread_num);
OPENMP_REDIRECT(omp_get_num_threads);
OPENMP_REDIRECT(GOMP_parallel);
OPENMP_REDIRECT(GOMP_parallel_loop_nonmonotonic_dynamic);
OPENMP_REDIRECT(GOMP_loop_nonmonotonic_dynamic_start);
OPENMP_REDIRECT(GOMP_loop_nonmonotonic_dynamic_next);
OPENMP_REDIRECT(GOMP_loop_ordered_static_start);
OPENMP_REDIRECT(GOMP_loop_ordered_static_next);
OPENMP_REDIRECT(GOMP_loop_end_nowait);
OPENMP_REDIRECT(GOMP_ordered_start);
OPENMP_REDIRECT(GOMP_ordered_end);
OPENMP_REDIRECT(GOMP_atomic_start);
OPENMP_REDIRECT(GOMP_atomic_end);
