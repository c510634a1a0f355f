/* The errors of a model's own factors, in float64: those of the iterations are too coarse near 0. */
#ifndef SPARSUM_NMF_JUDGE_H
#define SPARSUM_NMF_JUDGE_H

#include "nmf/nmf_model.h"
#include "nmf/problem.h"

/* Adds the properties relative_error, and for that loss kl. */
sparsum_status nmf_judge(const nmf_problem *problem, const nmf_model *arrays, sparsum_model *model,
                         sparsum_error *error);

#endif
