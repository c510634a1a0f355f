/* What the names in a header mean. */
#ifndef SPARSUM_IO_ROLES_H
#define SPARSUM_IO_ROLES_H

#include "base/text.h"

typedef enum role { ROLE_NONE = -1, ROLE_ROW, ROLE_COLUMN, ROLE_VALUE, ROLE_TIME, ROLES } role;

const char *role_name(role meaning);

/* What a header says by a usual name, such as "user", "Item ID" or "timestamp". */
typedef struct usual_name {
    role meaning;
    bool preferred; /* it wins over another name for its role, as "user" does over "source" */
} usual_name;

usual_name find_usual_name(sparsum_text name);

static inline role usual_role(sparsum_text name)
{
    return find_usual_name(name).meaning;
}

/* The role that a less usual name, such as "CustomerNo" or "qty", suggests. */
role hinted_role(sparsum_text name);

/* How surely a name stands above items: 3 for "item" or "sku", 2 for such as "movieId", 1 for "id", else 0.
 */
int heads_items(sparsum_text name);

/* Whether a header says this above the line numbers that pandas, R or a spreadsheet put first. */
bool names_line_numbers(sparsum_text name);

/* Of "item12": "item", and for that stem 12. Any other name has the number -1. */
sparsum_text stem_of(sparsum_text name);
int64_t number_after(sparsum_text stem, sparsum_text name);

#endif
