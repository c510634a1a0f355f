#include "io/date_order.h"

#include <math.h>

#include "io/times.h"

/* From the sample's earliest time to its latest, or -1 unless the field holds only times in this order. */
static double span_of(const survey *top, int32_t position, sparsum_date_order order)
{
    double earliest = INFINITY;
    double latest = -INFINITY;
    for (int32_t line = top->first; line < top->lines.count; line++) {
        double time;
        if (!parse_time(sample_field(&top->lines, line, position), order, &time))
            return -1;
        earliest = fmin(earliest, time);
        latest = fmax(latest, time);
    }
    return fmax(latest - earliest, -1);
}

int ways_to_read_times(const survey *top, int32_t position, sparsum_date_order *order)
{
    *order = top->layout->dates;
    if (span_of(top, position, *order) >= 0)
        return 1;
    if (*order != SPARSUM_DATES_AUTO)
        return 0;
    bool day_first = span_of(top, position, SPARSUM_DATES_DMY) >= 0;
    bool month_first = span_of(top, position, SPARSUM_DATES_MDY) >= 0;
    *order = day_first ? SPARSUM_DATES_DMY : month_first ? SPARSUM_DATES_MDY : SPARSUM_DATES_AUTO;
    return day_first + month_first;
}

/* Days that are taken for years spread the dates over decades. */
static bool year_may_lead(const survey *top, int32_t position, sparsum_date_order order)
{
    double span = span_of(top, position, SPARSUM_DATES_YMD);
    return span >= 0 && span_of(top, position, order) > fmax(2 * span, 5 * 365 * 86400.0);
}

sparsum_status choose_date_order(const survey *top, sparsum_error *error)
{
    int32_t position = top->layout->position[ROLE_TIME];
    if (position < 0 || top->first >= top->lines.count)
        return SPARSUM_OK;
    phrase date = phrase_quoted(sample_field(&top->lines, top->first, position));
    bool open = top->layout->dates == SPARSUM_DATES_AUTO;
    if (open && holds_only(top, position, is_compact_date_with_year_last))
        return fail_at(error, top->file, first_line_number(top),
                       "the time %s looks like a date with its year last; say --dates dmy or mdy if it is, "
                       "or --dates ymd to keep it a number",
                       date.text);
    sparsum_date_order order;
    int ways = ways_to_read_times(top, position, &order);
    if (open && year_may_lead(top, position, order))
        return fail_at(error, top->file, first_line_number(top),
                       "in the date %s, the year could come first or last; say --dates ymd, dmy or mdy",
                       date.text);
    if (ways == 2)
        return fail_at(
            error, top->file, first_line_number(top),
            "in the date %s, the day or the month could come first; say --dates dmy or --dates mdy",
            date.text);
    top->layout->dates = order;
    return SPARSUM_OK;
}
