/* Codes for "no answer" and slips, such as 999 among stars or 9999-12-31 among dates, which would distort a
 * fit. */
#pragma once

#include "table/table.h"

/* Fails with the line of the first. The tails of counts and prices are none. */
sparsum_status table_refuse_outliers(const sparsum_context *context, const sparsum_table *table);

/* A fit passes over a few times that are thousands of years late, but more would be taken for the present. */
sparsum_status table_refuse_far_times(const sparsum_context *context, const sparsum_table *table);

/* For an option table. */
#define KEEP_OUTLIERS_OPTION                                                                                 \
    {                                                                                                        \
        OPTION(keep_outliers), OPTION_FLAG,                                                                  \
            .unsaved = true, .help = "take a rating far outside the others, such as 999 among stars"         \
    }
