#include "io/naming.h"

#include "base/error.h"

_Static_assert((int)ROLE_ROW == SPARSUM_ROLE_ROW_IDS && (int)ROLE_TIME == SPARSUM_ROLE_TIMES,
               "the same order");

static bool is_called(const naming *fields, int32_t position, const char *name)
{
    return text_equals_ignoring_case(name_of(fields, position), text_of(name));
}

bool is_taken(const naming *fields, int32_t position)
{
    for (role meaning = 0; meaning < ROLES; meaning++)
        if (fields->position[meaning] == position)
            return true;
    return fields->keyed && position == 0;
}

static bool is_free(const naming *fields, int32_t position)
{
    return !is_taken(fields, position) && usual_role(name_of(fields, position)) == ROLE_NONE;
}

/* Line numbers, or a database's key. */
static bool is_line_counter(const naming *fields, int32_t position)
{
    return fields->names &&
           (names_line_numbers(name_of(fields, position)) || is_called(fields, position, "id"));
}

bool starts_like_a_key(const naming *fields)
{
    int ids = 0;
    for (int32_t at = 1; at < fields->count; at++) {
        role meaning = likely_role(name_of(fields, at));
        ids += heads_ids(name_of(fields, at)) || meaning == ROLE_ROW || meaning == ROLE_COLUMN;
    }
    return ids >= 2 && (is_called(fields, 0, "id") || is_called(fields, 0, "row_id"));
}

/* A "product_name" counts only without such as "sku". */
int32_t hinted_position(const naming *fields, role meaning)
{
    int32_t found[2] = {-1, -1};
    int32_t counts[2] = {0, 0};
    for (int32_t at = 0; at < fields->count; at++)
        if (hinted_role(name_of(fields, at)) == meaning && !is_taken(fields, at)) {
            bool names = heads_names(name_of(fields, at));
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

/* The first free field; but line numbers come last, and beside a usual name, one that is called an id comes
 * first, above all after the row id. Under unknown names, a field "id" is taken at its word. */
static int32_t position_for_id(const naming *fields, bool other_is_named)
{
    int32_t best = -1;
    int best_score = 0;
    for (int32_t at = 0; at < fields->count; at++) {
        int score = 2;
        if (is_line_counter(fields, at) && (other_is_named || names_line_numbers(name_of(fields, at))))
            score = 1;
        else if (other_is_named && heads_ids(name_of(fields, at)))
            score = 3 + (at > fields->position[ROLE_ROW]);
        if (is_free(fields, at) && score > best_score) {
            best = at;
            best_score = score;
        }
    }
    return best;
}

void place_by_names(naming *fields, int32_t rivals[ROLES])
{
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
            position[meaning] = position_for_id(fields, named);
}

bool has_named_role(const naming *fields)
{
    bool named = false;
    for (role meaning = 0; meaning < ROLE_TIME; meaning++)
        named |= likely_role(name_of(fields, fields->position[meaning])) == meaning;
    return named;
}

/* NetworkX gives each edge of a multigraph a "key", and a "year" describes a film or a paper. */
bool is_spare(const naming *fields, int32_t position)
{
    return is_free(fields, position) && !is_line_counter(fields, position) &&
           !heads_ids(name_of(fields, position)) && !is_called(fields, position, "key") &&
           !is_called(fields, position, "year");
}

static sparsum_clue clue_to(sparsum_text name, role meaning)
{
    if (usual_role(name) == meaning)
        return SPARSUM_CLUE_USUAL_NAME;
    return hinted_role(name) == meaning ? SPARSUM_CLUE_LESS_USUAL_NAME : SPARSUM_CLUE_NONE;
}

sparsum_status sparsum_header_roles(const sparsum_text *names, int32_t count, bool first_rises,
                                    sparsum_role *roles, sparsum_clue *clues, sparsum_error *error)
{
    bool given = names && roles && clues && count >= 0;
    for (int32_t at = 0; given && at < count; at++)
        given = names[at].data != NULL;
    if (!given)
        return fail(error, SPARSUM_BAD_ARGUMENT, "sparsum_header_roles needs names, roles and clues");
    int32_t position[ROLES];
    int32_t rivals[ROLES];
    naming fields = {names, count, false, position};
    fields.keyed = first_rises && starts_like_a_key(&fields);
    place_by_names(&fields, rivals);
    for (role meaning = ROLE_VALUE; meaning < ROLES; meaning++)
        if (position[meaning] < 0)
            position[meaning] = hinted_position(&fields, meaning);
    for (int32_t at = 0; at < count; at++) {
        roles[at] = is_spare(&fields, at) ? SPARSUM_ROLE_SPARE : SPARSUM_ROLE_NONE;
        clues[at] = SPARSUM_CLUE_NONE;
        for (role meaning = 0; meaning < ROLES; meaning++)
            if (at == position[meaning] || at == rivals[meaning]) {
                roles[at] = (sparsum_role)meaning;
                clues[at] = clue_to(names[at], meaning);
            }
    }
    return SPARSUM_OK;
}
