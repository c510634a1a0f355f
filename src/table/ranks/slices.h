/* Reading on ranks that each parse only some slices of the input.
 *
 * In a round, the ranks read consecutive slices, each into a table of its own. Then all number the new ids in
 * the order of the input, and each record goes to the rank that hash_partition.h gives it to. So a rank ends
 * with the same share as if it had read everything. The ranks make every call here together. */
#pragma once

#include <sys/stat.h>

#include "table/table.h"

typedef struct slice_exchange {
    sparsum_context *context;
    sparsum_table *table;
    sparsum_table
        own; /* the round's records, whose marks have the input's lines; its ids last over all rounds */

    int32_t *numbers[2]; /* in `table`, of the own ids */
    int32_t numbered[2];
    char *new_ids;
    new_id *listed;
    void *outbox;
    int32_t *owners, *sent_places, *received_places;
} slice_exchange;

/* Adds a file's size and time of change to a stamp, which starts at 0. */
uint64_t stamp_file(uint64_t stamp, const struct stat *file);

/* Whether the table is shared out, and all ranks have this stamp. A rank that cannot read slices gives 0.
 * Files whose stamps differ may be stale copies, which only a reading of the whole would show. */
bool ranks_can_slice(sparsum_context *context, const sparsum_table *table, uint64_t stamp);

/* The table has its ids already. Close the exchange in any case. */
void slices_open(sparsum_context *context, sparsum_table *table, slice_exchange *job);
void slices_close(slice_exchange *job);

/* Ends a round: moves the own records of all ranks into the table's shares. */
void slices_share(slice_exchange *job, bool values, bool times);

/* Ends the only round in another way, which sends no record: the own ones become the share of the table,
 * which had none, and is then `in_rank_order`. */
void slices_keep(slice_exchange *job);
