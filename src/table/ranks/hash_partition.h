/* Keeping one rank's share of the records.
 *
 * A record goes to a rank by a hash of its two ids, in either order. So the shares are even, and a rank has
 * all repeats of its cells, and both directions of its edges. */
#pragma once

#include "table/table.h"

/* If the table is partial, drops those of the records since the last call that are other ranks'. */
sparsum_status hash_partition_records(const sparsum_context *context, sparsum_table *table);

/* The rank of each record. It follows from the ids, whichever numbers they have. */
sparsum_status find_owners(const sparsum_context *context, sparsum_table *table, int32_t *owners);

/* Of the cells and values from record `first` on, in any order. Ranks compare it. */
uint64_t records_fingerprint(const sparsum_context *context, const records *all, int64_t first);
