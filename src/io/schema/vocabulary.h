/* What the name of a field means. All known names are in one table, in vocabulary.c. */
#pragma once

#include "base/text.h"

typedef enum role { ROLE_NONE = -1, ROLE_ROW, ROLE_COLUMN, ROLE_VALUE, ROLE_TIME, ROLES } role;

typedef enum name_kind {
    NAME_UNKNOWN,
    NAME_USER,
    NAME_BASKET,
    NAME_ITEM,
    NAME_SOURCE,
    NAME_TARGET,
    NAME_PEER, /* of the same kind as the other id, as a friend is */
    NAME_VALUE,
    NAME_RATING,
    NAME_QUANTITY, /* of a purchase, or below 0 of a return */
    NAME_AMOUNT,   /* such as a count */
    NAME_TIME,
    NAME_MEASURE, /* a number that says nothing of liking, as a price */
    NAME_DETAIL,  /* describes a record or its ids */
    NAME_REMARK,  /* a detail if it holds words, and otherwise as good as unknown */
    NAME_LOCUS,   /* a detail that places a gene */
    NAME_TITLE,
    NAME_KEY,
    NAME_LINE_NUMBERS
} name_kind;

/* Of two names for a role, the higher rank wins. Rank 0 claims no role. */
enum {
    RANK_FIRST = 90,
    RANK_SECOND = 80,
    RANK_CODE = 71,
    RANK_HINT = 70,
    RANK_BASKET = 60,
    RANK_VAGUE = 50,
    RANK_LONE = 30
};

typedef struct meaning {
    name_kind kind;
    int rank;
    bool usual;    /* it takes its role whatever the other fields are called */
    bool is_id;    /* as "store_id" */
    bool is_bare;  /* as "storeid", but also "hybrid" */
    bool is_title; /* as "product_name" */
    char word[32]; /* in lower case, without punctuation and such an ending */
} meaning;

meaning meaning_of(sparsum_text name);
role role_of(name_kind kind);
const char *role_name(role which);

/* Such as "protein1" and "protein2", or "Interactor A" and "Interactor B". */
bool are_siblings(sparsum_text first, sparsum_text second);

/* Of "item12": "item", and for that stem 12. Any other name has the number -1. */
sparsum_text stem_of(sparsum_text name);
int64_t number_after(sparsum_text stem, sparsum_text name);
