/* The roles that a header gives its fields by their names alone. Files and Python's frames share this. */
#ifndef SPARSUM_IO_NAMING_H
#define SPARSUM_IO_NAMING_H

#include "io/roles.h"

typedef struct naming {
    const sparsum_text *names; /* NULL without a header */
    int32_t count;
    bool unique_first; /* nine tenths of the sample differ in their first field */
    bool keyed;        /* it is a database's key, which has no role */
    bool bare_ids;     /* a known name ends in "id" as "userid" does */
    int32_t *position; /* by role, or -1 */
} naming;

/* Empty where there is none. */
static inline sparsum_text name_of(const naming *fields, int32_t position)
{
    return fields->names && position >= 0 && position < fields->count ? fields->names[position] : text_of("");
}

bool is_taken(const naming *fields, int32_t position);

/* Places the roles that have usual names, and both ids where there are fields for them. A role that two names
 * claim goes to the first, and `rivals` has the second; else -1. */
void place_by_names(naming *fields, int32_t rivals[ROLES]);

/* The one field without a role whose less usual name suggests this one, or -1. */
int32_t hinted_position(const naming *fields, role meaning);

/* Such as "user" and "film", and unlike "source" and "target". */
bool has_two_kinds_of_id(const naming *fields);

/* Whether the row id has an unknown name that might be a key's, as "like_id" has before "account_id" and
 * "photo_id". */
bool may_take_a_key_for_rows(const naming *fields);

/* Whether an id or the value has a name that says so. */
bool has_named_role(const naming *fields);

/* Whether a field without a role could, by its name, hold values or times. */
bool is_spare(const naming *fields, int32_t position);

#endif
