/* The first half of schema_resolve: the roles that fields get by their names and positions. */
#pragma once

#include "io/schema/contents.h"
#include "table/table.h"

typedef struct naming {
    const field_list *fields;
    bool for_concepts;
    bool has_pair; /* such as "source" and "target" */
    bool keyed;    /* the first field is a database's key */
    int32_t position[ROLES];
    int32_t rival[ROLES]; /* a second field that would do as well, or -1 */
    bool by_name[ROLES];
} naming;

naming place_by_names(const field_list *fields, bool for_concepts);

bool is_taken(const naming *placed, int32_t position);

/* Whether a field has no role, and its name would let it be the value or the time. */
bool is_spare(const naming *placed, int32_t position);

/* Whether its name says that it holds ids. */
bool holds_ids(const field_list *fields, int32_t position);

/* Whether the row id could be a key, as "like_id" before "account_id" and "photo_id" could. */
bool rows_may_be_keys(const naming *placed);

id_kinds kinds_of_ids(const field_list *fields, const int32_t position[ROLES]);
