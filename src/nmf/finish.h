/* From the best fit to the model. */
#pragma once

#include "nmf/fit.h"
#include "nmf/nmf_model.h"

/* Fits W once more, and fills the model's arrays with the components in scale and order. `recurrence` is in
 * the fit's order. Adds the properties error and relative_error, and for that loss kl. Spoils the fit. */
sparsum_status nmf_finish(nmf_fit *fit, const double *recurrence, const nmf_model *arrays,
                          sparsum_model *model);
