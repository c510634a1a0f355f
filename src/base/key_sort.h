/* Sorting a list of numbers that each carry 32 bits along. */
#pragma once

#include <stdint.h>

/* By the upper halves, which are below `limit`. Where those are equal, the lower halves must come rising, and
 * stay so. Returns whichever of the two arrays holds the sorted keys. */
uint64_t *sort_keys(uint64_t *keys, uint64_t *spare, int64_t count, int64_t limit);
