/* One fit from one start, and the projection of rows onto a fixed H. */
#ifndef SPARSUM_NMF_FIT_H
#define SPARSUM_NMF_FIT_H

#include "nmf/problem.h"

typedef struct nmf_fit {
    const nmf_problem *problem;
    sparsum_nmf_options options; /* with its defaults filled, and its penalties on the problem's scale */
    int32_t stride;
    float *plain[2], *ahead[2]; /* by axis. A fit's result is W plain and H ahead. */
    float *products, *scratch;
    double *grams[2];
    double loss;
    int32_t iterations;
    sparsum_nmf_iteration *log; /* of each iteration */
} nmf_fit;

/* Takes its arrays from the arena, but for the log, which is the caller's to free. */
sparsum_status fit_prepare(nmf_fit *fit, arena *memory, sparsum_error *error);
double fit_bytes(double rows, double columns, double stride);

/* Only start 0 can come from the SVD. Times count from `began`. */
sparsum_status fit_run(nmf_fit *fit, int32_t start, double began, sparsum_error *error);

/* Gives W its best value for H. With squared error that starts from the W which is there. */
sparsum_status fit_project(nmf_fit *fit, sparsum_error *error);

/* Each component's sum over one side. */
void fit_totals(const nmf_fit *fit, const float *factor, int32_t rows, double *totals);

#endif
