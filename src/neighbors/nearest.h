/* The exact nearest of dense vectors, by Euclidean distance or by cosine. */
#pragma once

#include "neighbors/request.h"

/* Chooses the device. A key's score is the cosine, if that is positive; or minus the distance, for which
 * every device gives the same keys. Release `lists->memory` in any case. */
sparsum_status search_nearest(sparsum_context *context, const nearest_request *request,
                              neighbor_lists *lists);

/* Its time on one core. */
double nearest_seconds(int64_t queries, int64_t count, int32_t width);
