/* Whether a table's dates have the day, the month or the year first. */
#ifndef SPARSUM_IO_DATE_ORDER_H
#define SPARSUM_IO_DATE_ORDER_H

#include "io/survey.h"

/* In how many ways the sample's data has times in the field: 0, 1, or 2 if day and month could be swapped. */
int ways_to_read_times(const survey *top, int32_t position, sparsum_date_order *order);

/* Sets the layout's order for its field of times, or refuses a sample that leaves it open. */
sparsum_status choose_date_order(const survey *top, sparsum_error *error);

#endif
