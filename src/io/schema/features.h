/* Which features of single-cell data are read, by their types. */
#pragma once

#include "table/table.h"

static const char GENE_EXPRESSION[] = "Gene Expression";

/* Start with the type, as features_wanted gives it. */
typedef struct feature_choice {
    const char *type;   /* NULL for all */
    sparsum_ids *ids;   /* of those that are kept */
    sparsum_ids *types; /* some that the file has */
    int32_t count;      /* of all */
    int32_t *numbers;   /* each one's among the kept, or -1 */
} feature_choice;

/* `asked` is as for --features. */
const char *features_wanted(const char *asked, bool has_genes);

/* Counts the next feature. If it is kept, returns the place for its number among `ids`; else NULL. */
int32_t *features_meet(feature_choice *choice, sparsum_text type, sparsum_error *error);

/* Drops the records of the others from a table whose rows are the features, and gives it their ids. Call it
 * in any case, as it releases the choice. */
void features_keep(feature_choice *choice, const char *file, sparsum_table *table, sparsum_error *error);
