/* Tuning one setting at a time along a ladder of values. A change stays only if it gains more than its noise.
 */
#pragma once

#include "fit/trials.h"

typedef struct ladder {
    const float *values; /* in order */
    int count;
    bool costly; /* so it is climbed from the present value while that gains, and not tried in full */
} ladder;

#define LADDER(values, costly) ((ladder){values, COUNT_OF(values), costly})

typedef struct climber {
    trials *tried;
    settings best;
    user_score *scores; /* of those */
    user_score *spares[2];
    int changes; /* since the start */
} climber;

/* From these settings, in the trials' pool. */
void climb_from(climber *job, const settings *start);

/* Tries the ladder's values, times `unit`, for a setting of `job->best`. Returns whether it has changed. */
bool climb(climber *job, float *setting, ladder steps, float unit);
