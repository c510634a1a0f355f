/* What a fit says of itself: to the caller's function, and in its model's properties. */
#pragma once

#include "fit/tuning.h"

void summary_report(const tuning *tuned, const validation *aside, const sparsum_fit_options *options);
void summary_record(const tuning *tuned, const validation *aside, sparsum_model *model, sparsum_error *error);
