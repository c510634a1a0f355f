/* A model's metrics on a test table, and those of the baselines. */
#pragma once

#include "recommend/judge.h"

/* What it says of each user stays in the arena. */
sparsum_status judge_model(arena *memory, const sparsum_model *model, judging *asked);
sparsum_status list_metrics(sparsum_context *context, const judged_row *rows, int count, bool intervals,
                            sparsum_result **result);

/* For the option tables of evaluate and compare. */
#define EVALUATION_OPTIONS                                                                                   \
    {OPTION(count), INTEGER_FROM(1), 10,                                                                     \
     .letter = 'n', .keyword = "n",  .help = "the length of the lists that are judged (default 10)"},        \
    {                                                                                                        \
        OPTION(keep_seen), OPTION_FLAG,                                                                      \
            .help = "score pairs that were in the fit too, and let lists hold seen items"                    \
    }
