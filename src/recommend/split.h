/* Where a table's records are cut in two. */
#pragma once

#include "table/table.h"

typedef struct record_cut {
    const records *all;
    bool by_time;
    uint64_t seed;
    uint64_t key;  /* the least of the later part, */
    int64_t later; /* which has this many records */
} record_cut;

/* The cut that comes closest to the fraction. Records of one time, or at random of one pair, stay together;
 * if all do, `later` is all of them. The table must have records. */
sparsum_status cut_records(const sparsum_context *context, const records *all, bool by_time, double fraction,
                           record_cut *cut);
bool cut_is_later(const record_cut *cut, int64_t record);

static inline bool splits_by_time(const sparsum_table *table, sparsum_split_by by)
{
    return by == SPARSUM_BY_TIME || (by == SPARSUM_BY_AUTO && table->summary.has_times);
}

/* For the option tables of split and compare. */
#define SPLIT_OPTIONS                                                                                        \
    {OPTION(by), WORDS({"random", SPARSUM_BY_RANDOM}, {"time", SPARSUM_BY_TIME}),                            \
     .help = "(default time, where there are times)"},                                                       \
    {                                                                                                        \
        OPTION(fraction), OPTION_SHARE, 0, 1, 0.2, .help = "the test's share of the records (default 0.2)"   \
    }
