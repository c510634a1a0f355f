/* The values that NMF can fit. */
#pragma once

#include "table/csr.h"

#define NMF_NEEDS "NMF needs values from 0 up; `sparsum factor` takes any"

/* Divides the values by 2^exponent, which keeps their squares within float32. Returns the old highest. */
float nmf_scale(sparsum_context *context, csr *cells, int32_t *exponent);
