#pragma once

#include "model/model.h"

/* For a model that has all its arrays and options, and is about to be fitted: writes its history beside the
 * fit, so that saving it to `path` has less to do. Nothing shows there until then. `path` may be NULL. */
void model_begin_saving(sparsum_context *context, sparsum_model *model, const char *path);
