/* A code for "no answer" or a slip among ratings, such as 999 among stars, which would distort a fit. */
#pragma once

#include "table/table.h"

/* Fails with the line of the first. The tails of counts and prices are none. */
sparsum_status table_refuse_outliers(const sparsum_context *context, const sparsum_table *table);

/* For an option table. */
#define KEEP_OUTLIERS_OPTION                                                                                 \
    {                                                                                                        \
        OPTION(keep_outliers), OPTION_FLAG,                                                                  \
            .unsaved = true, .help = "take a rating far outside the others, such as 999 among stars"         \
    }
