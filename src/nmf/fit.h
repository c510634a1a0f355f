/* One fit from one start, and the projection of rows onto a fixed H. */
#pragma once

#include "nmf/problem.h"

/* On the problem's scale. A larger penalty removes everything too, and would overflow. */
#define MOST_PENALTY 1e18

/* What the steps find out, in one array so that one copy an iteration brings it to the host. */
typedef struct fit_figures {
    step_sums *steps; /* by axis */
    double *sums[2];  /* of the components */
    double *grams[2]; /* of `ahead`; that of plain W follows W's */
} fit_figures;

typedef struct nmf_fit {
    nmf_problem *problem;
    sparsum_nmf_options options; /* with its defaults filled, and its penalties on the problem's scale */
    int32_t stride;
    factor_rows plain[2], ahead[2]; /* by axis */
    factor_rows result[2];          /* W plain and H ahead */
    float *products;
    fit_figures figures, seen; /* on the device, and on the host */
    double loss;
    int32_t iterations;
    bool settled;
    sparsum_nmf_iteration *log; /* of each iteration */
} nmf_fit;

/* Takes its memory from the problem's; the caller frees `log`. */
void fit_prepare(nmf_fit *fit);

/* Only start 0 can come from the SVD. Times count from `began`. */
void fit_run(nmf_fit *fit, int32_t start, double began);

/* Gives W its best value for H. With squared error that starts from the W which is there. */
void fit_project(nmf_fit *fit);

/* The sums of a side's components, on the host. They last until the next step. */
const double *fit_totals(nmf_fit *fit, sparsum_axis axis, factor_rows rows);

/* Brings the figures to the host, with or without the Gram matrices. */
void fit_fetch_figures(nmf_fit *fit, bool grams);
