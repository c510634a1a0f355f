/* sparsum_header_roles: a header's naming, for callers who hold their own fields. */
#include "base/error.h"
#include "base/options.h"
#include "base/portable.h"
#include "io/naming.h"

_Static_assert((int)ROLE_ROW == SPARSUM_ROLE_ROW_IDS && (int)ROLE_TIME == SPARSUM_ROLE_TIMES,
               "the same order");

static const sparsum_header NO_HEADER = {.size = sizeof NO_HEADER};

static sparsum_clue clue_to(sparsum_text name, role meaning)
{
    if (usual_role(name) == meaning)
        return SPARSUM_CLUE_USUAL_NAME;
    return hinted_role(name) == meaning ? SPARSUM_CLUE_LESS_USUAL_NAME : SPARSUM_CLUE_NONE;
}

static bool is_whole(const sparsum_header *header)
{
    for (int32_t at = 0; at < header->count; at++)
        if (!header->names || !header->names[at].data)
            return false;
    return header->count >= 0;
}

void sparsum_header_init(sparsum_header *header, size_t size)
{
    options_init(header, size, &NO_HEADER, sizeof NO_HEADER);
}

sparsum_status sparsum_header_roles(sparsum_header *header, sparsum_role *roles, sparsum_clue *clues,
                                    sparsum_error *error)
{
    if (!header || !roles || !clues)
        return fail_null(error);
    sparsum_header given = NO_HEADER;
    sparsum_status status = options_merge(&given, sizeof given, header, error);
    if (status != SPARSUM_OK)
        return status;
    if (!is_whole(&given))
        return fail(error, SPARSUM_BAD_ARGUMENT, "a header needs as many names as its count");
    int32_t position[ROLES];
    int32_t rivals[ROLES];
    naming fields = {given.names, given.count, given.unique_first, .position = position};
    place_by_names(&fields, rivals);
    for (role meaning = ROLE_VALUE; meaning < ROLES; meaning++)
        if (position[meaning] < 0)
            position[meaning] = hinted_position(&fields, meaning);
    for (int32_t at = 0; at < given.count; at++) {
        roles[at] = is_spare(&fields, at) ? SPARSUM_ROLE_SPARE : SPARSUM_ROLE_NONE;
        clues[at] = SPARSUM_CLUE_NONE;
    }
    /* Rivals come last, so that no role hides one. */
    const int32_t *const claimants[] = {position, rivals};
    for (int list = 0; list < COUNT_OF(claimants); list++)
        for (role meaning = 0; meaning < (given.pairs_only ? ROLE_VALUE : ROLES); meaning++) {
            int32_t at = claimants[list][meaning];
            if (at >= 0) {
                roles[at] = (sparsum_role)meaning;
                clues[at] = clue_to(given.names[at], meaning);
            }
        }
    given.two_kinds_of_id = has_two_kinds_of_id(&fields);
    given.rows_may_be_keys = may_take_a_key_for_rows(&fields);
    options_init(header, header->size, &given, sizeof given);
    return SPARSUM_OK;
}
