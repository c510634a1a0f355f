#include "io/naming.h"

static bool is_called(const naming *fields, int32_t position, const char *name)
{
    return text_spells(name_of(fields, position), name);
}

bool is_taken(const naming *fields, int32_t position)
{
    for (role meaning = 0; meaning < ROLES; meaning++)
        if (fields->position[meaning] == position)
            return true;
    return fields->keyed && position == 0;
}

/* Beside "userid", as Postgres spells it, "gameid" is an id too. */
static bool is_called_an_id(const naming *fields, int32_t position)
{
    sparsum_text name = name_of(fields, position);
    return heads_ids(name) ||
           (fields->bare_ids && name.length > 2 && text_ends_with(name, "id") &&
            !text_ends_with(name, "paid") && !text_ends_with(name, "valid") && !text_ends_with(name, "bid"));
}

static bool has_bare_ids(const naming *fields)
{
    for (int32_t at = 0; at < fields->count; at++) {
        sparsum_text name = name_of(fields, at);
        if (name.length > 2 && strncmp(name.data + name.length - 2, "id", 2) == 0 &&
            !strchr("_ -.", name.data[name.length - 3]) && likely_role(name) != ROLE_NONE)
            return true;
    }
    return false;
}

static int count_later_ids(const naming *fields)
{
    int ids = 0;
    for (int32_t at = 1; at < fields->count; at++) {
        role meaning = likely_role(name_of(fields, at));
        ids += is_called_an_id(fields, at) || meaning == ROLE_ROW || meaning == ROLE_COLUMN;
    }
    return ids;
}

/* "id" or "row_id" before two more ids; but not "row_id" beside "col_id". */
static bool starts_with_key(const naming *fields)
{
    bool is_row_id = is_called(fields, 0, "row_id");
    for (int32_t at = 1; at < fields->count; at++)
        is_row_id &= !is_called(fields, at, "col_id") && !is_called(fields, at, "column_id");
    return fields->unique_first && count_later_ids(fields) >= 2 && (is_called(fields, 0, "id") || is_row_id);
}

bool may_take_a_key_for_rows(const naming *fields)
{
    return fields->position[ROLE_ROW] == 0 && heads_ids(name_of(fields, 0)) &&
           likely_role(name_of(fields, 0)) == ROLE_NONE && count_later_ids(fields) >= 2;
}

/* A "product_name" counts only without such as "sku". */
int32_t hinted_position(const naming *fields, role meaning)
{
    int32_t found[2] = {-1, -1};
    int32_t counts[2] = {0, 0};
    for (int32_t at = 0; at < fields->count; at++)
        if (hinted_role(name_of(fields, at)) == meaning && !is_taken(fields, at) &&
            (meaning <= ROLE_COLUMN || !heads_ids(name_of(fields, at)))) {
            bool names = heads_names(name_of(fields, at)) > 0;
            found[names] = counts[names]++ ? -1 : at;
        }
    return found[counts[0] == 0];
}

/* Only if both ids then have names, as in "film,genre" the film is the row. */
static void place_ids_by_hints(naming *fields)
{
    int32_t *position = fields->position;
    int32_t found[2];
    for (role meaning = ROLE_ROW; meaning <= ROLE_COLUMN; meaning++)
        found[meaning] = position[meaning] >= 0 ? position[meaning] : hinted_position(fields, meaning);
    if (found[ROLE_ROW] >= 0 && found[ROLE_COLUMN] >= 0)
        memcpy(position, found, sizeof found);
}

typedef enum fitness {
    UNFIT,
    LINE_NUMBERS,
    A_MEASURE,
    A_KEY,
    OUTRANKED_ID, /* as "order" is by "user" */
    UNKNOWN,
    AN_ID,
    AN_ID_AFTER_THE_ROW
} fitness;

/* How well a field would do for an id that has no name. If the other has none either, position decides. */
static fitness fitness_for_id(const naming *fields, int32_t at, role meaning, bool other_is_named)
{
    sparsum_text name = name_of(fields, at);
    role usual = usual_role(name);
    if (is_taken(fields, at) || usual > ROLE_COLUMN)
        return UNFIT;
    if (usual != ROLE_NONE)
        return OUTRANKED_ID;
    if (fields->names && names_line_numbers(name))
        return LINE_NUMBERS;
    if (!other_is_named)
        return UNKNOWN;
    if (is_called(fields, at, "id"))
        return at > 0 || fields->unique_first ? A_KEY : UNKNOWN;
    if (is_called_an_id(fields, at) && !(meaning == ROLE_COLUMN && heads_sessions(name)))
        return at > fields->position[ROLE_ROW] ? AN_ID_AFTER_THE_ROW : AN_ID;
    return heads_measures(name) ? A_MEASURE : UNKNOWN;
}

/* The first of the fittest. */
static int32_t position_for_id(const naming *fields, role meaning, bool other_is_named)
{
    int32_t best = -1;
    fitness most = UNFIT;
    for (int32_t at = 0; at < fields->count; at++) {
        fitness own = fitness_for_id(fields, at, meaning, other_is_named);
        best = own > most ? at : best;
        most = own > most ? own : most;
    }
    return best;
}

void place_by_names(naming *fields, int32_t rivals[ROLES])
{
    fields->bare_ids = has_bare_ids(fields);
    fields->keyed = starts_with_key(fields);
    int32_t *position = fields->position;
    int32_t skipped = fields->keyed;
    for (role meaning = 0; meaning < ROLES; meaning++) {
        claims found = fields->names ? usual_claims(fields->names + skipped, fields->count - skipped, meaning)
                                     : NO_CLAIMS;
        position[meaning] = found.first < 0 ? -1 : found.first + skipped;
        rivals[meaning] = found.second < 0 ? -1 : found.second + skipped;
    }
    place_ids_by_hints(fields);
    bool named = position[ROLE_ROW] >= 0 || position[ROLE_COLUMN] >= 0;
    for (role meaning = ROLE_ROW; meaning <= ROLE_COLUMN; meaning++)
        if (position[meaning] < 0)
            position[meaning] = position_for_id(fields, meaning, named);
}

static bool is_named(const naming *fields, role meaning)
{
    return likely_role(name_of(fields, fields->position[meaning])) == meaning;
}

bool has_two_kinds_of_id(const naming *fields)
{
    for (role meaning = ROLE_ROW; meaning <= ROLE_COLUMN; meaning++)
        if (!is_named(fields, meaning) || heads_vertices(name_of(fields, fields->position[meaning])))
            return false;
    return true;
}

bool has_named_role(const naming *fields)
{
    return is_named(fields, ROLE_ROW) || is_named(fields, ROLE_COLUMN) || is_named(fields, ROLE_VALUE);
}

/* NetworkX gives each edge of a multigraph a "key", and a "year" describes a film or a paper. */
bool is_spare(const naming *fields, int32_t position)
{
    sparsum_text name = name_of(fields, position);
    if (is_taken(fields, position) || !fields->names)
        return !is_taken(fields, position);
    bool is_second_time = fields->position[ROLE_TIME] >= 0 && hinted_role(name) == ROLE_TIME;
    return usual_role(name) == ROLE_NONE && !names_line_numbers(name) && !is_called_an_id(fields, position) &&
           !heads_bare_ids(name) && !is_second_time && !is_called(fields, position, "id") &&
           !is_called(fields, position, "key") && !is_called(fields, position, "year");
}
