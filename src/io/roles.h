/* What the names in a header mean. */
#ifndef SPARSUM_IO_ROLES_H
#define SPARSUM_IO_ROLES_H

#include "base/text.h"

typedef enum role { ROLE_NONE = -1, ROLE_ROW, ROLE_COLUMN, ROLE_VALUE, ROLE_TIME, ROLES } role;

const char *role_name(role meaning);

/* What a header says by a usual name, such as "user", "Item ID" or "timestamp". */
role usual_role(sparsum_text name);

/* Positions in a header, or -1. */
typedef struct claims {
    int32_t first, second;
} claims;

static const claims NO_CLAIMS = {-1, -1};

/* The fields whose usual names have the best claim to a role: "user" wins over "order", and "source" gives
 * way even to "customer" unless there is a "target". With a second, the header is ambiguous. */
claims usual_claims(const sparsum_text *names, int32_t count, role meaning);

/* The role that a less usual name, such as "CustomerNo" or "qty", suggests. */
role hinted_role(sparsum_text name);

/* By a usual name or a less usual one. */
role likely_role(sparsum_text name);

/* Such as "courseId", "Store ID" or "movieid"; but many a word, as "paid", only ends like them. */
bool heads_ids(sparsum_text name);

/* Such as "shopid". */
bool heads_bare_ids(sparsum_text name);

/* Such as "source" or "row". */
bool heads_vertices(sparsum_text name);

bool heads_sessions(sparsum_text name);

/* Such as "amount" or "price". */
bool heads_measures(sparsum_text name);

/* How surely a name stands above the items' names: 2 for "title" or "product_name", 1 for such as
 * "category_name", else 0. */
int heads_names(sparsum_text name);

/* How surely a name stands above items: 4 for "item" or "sku", 3 for such as "movieId", 2 for "id" or such as
 * "category_id", 1 for such as "film", else 0. */
int heads_items(sparsum_text name);

/* Whether a header says this above the line numbers that pandas, R or a spreadsheet put first. */
bool names_line_numbers(sparsum_text name);

/* Of "item12": "item", and for that stem 12. Any other name has the number -1. */
sparsum_text stem_of(sparsum_text name);
int64_t number_after(sparsum_text stem, sparsum_text name);

#endif
