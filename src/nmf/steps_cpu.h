/* The CPU's steps that are the same for every instruction set. Its state is the scratch of `solve`. */
#ifndef SPARSUM_NMF_STEPS_CPU_H
#define SPARSUM_NMF_STEPS_CPU_H

#include "nmf/problem.h"

/* Sums over rows are made in this many parts, which depend on the rows alone, and added in order. */
enum { PARTS = 64, THREAD_WORK = 1 << 18 };

void prepare_on_cpu(nmf_problem *problem, int sides, int32_t stride, int32_t widest);
void exact_gram_on_cpu(const nmf_problem *problem, factor_rows rows, double *gram);
void rescale_on_cpu(nmf_problem *problem, const rescaling *job);
void randomize_on_cpu(nmf_problem *problem, const randomizing *job);
void sum_components_on_cpu(nmf_problem *problem, factor_rows rows, double *sums);
entry_sums sum_entries_on_cpu(nmf_problem *problem, const entry_summing *job);

#endif
