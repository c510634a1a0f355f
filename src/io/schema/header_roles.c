/* sparsum_header_roles: the roles by names alone, for callers who hold their own fields. */
#include "base/memory.h"
#include "io/schema/naming.h"
#include "runtime/options.h"

_Static_assert((int)ROLE_ROW == SPARSUM_ROLE_ROW_IDS && (int)ROLE_TIME == SPARSUM_ROLE_TIMES,
               "the same order");

static const sparsum_header NO_HEADER = {.size = sizeof NO_HEADER};

static bool is_whole(const sparsum_header *header)
{
    for (int32_t at = 0; at < header->count; at++)
        if (!header->names || !header->names[at].data)
            return false;
    return header->count >= 0;
}

void sparsum_header_init(sparsum_header *header, size_t size)
{
    sized_copy_out(header, size, &NO_HEADER, sizeof NO_HEADER);
}

/* Two fields are named as the ids, and they are not just two of many words that were counted. */
static bool names_records(const naming *placed)
{
    const field_list *fields = placed->fields;
    int32_t others = 0;
    for (int32_t at = 0; at < fields->count; at++)
        others += fields->at[at].meant.kind == NAME_UNKNOWN && !fields->at[at].meant.is_id;
    for (role which = ROLE_ROW; which <= ROLE_COLUMN; which++) {
        const meaning *meant = placed->by_name[which] ? &fields->at[placed->position[which]].meant : NULL;
        if (!meant || (fields->count > ROLES && !meant->usual && !meant->is_id))
            return false;
    }
    return others <= larger(fields->count / 2, 6) && fields->count <= 64;
}

static void tell_roles(const naming *placed, bool pairs_only, sparsum_role *roles, sparsum_clue *clues)
{
    for (int32_t at = 0; at < placed->fields->count; at++) {
        roles[at] = is_spare(placed, at) ? SPARSUM_ROLE_SPARE : SPARSUM_ROLE_NONE;
        clues[at] = SPARSUM_CLUE_NONE;
    }
    /* Rivals come last, so that no role hides one. */
    const int32_t *const claimants[] = {placed->position, placed->rival};
    for (int list = 0; list < COUNT_OF(claimants); list++)
        for (role which = 0; which < (pairs_only ? ROLE_VALUE : ROLES); which++) {
            int32_t at = claimants[list][which];
            if (at < 0)
                continue;
            roles[at] = (sparsum_role)which;
            if (placed->by_name[which])
                clues[at] = placed->fields->at[at].meant.usual ? SPARSUM_CLUE_USUAL_NAME
                                                               : SPARSUM_CLUE_LESS_USUAL_NAME;
        }
}

sparsum_status sparsum_header_roles(sparsum_header *header, sparsum_role *roles, sparsum_clue *clues,
                                    sparsum_error *error)
{
    if (!header || !roles || !clues)
        return fail_null(error);
    sparsum_header given = NO_HEADER;
    sparsum_status status = sized_copy_in(&given, sizeof given, header, error_clear(error));
    if (status != SPARSUM_OK)
        return status;
    if (!is_whole(&given))
        return fail(error, SPARSUM_BAD_ARGUMENT, "a header needs as many names as its count");
    field_list fields = {
        .named = true, .count = given.count, .at = memory_new(given.count, sizeof *fields.at, error)};
    if (!fields.at)
        return SPARSUM_NO_MEMORY;
    for (int32_t at = 0; at < given.count; at++)
        fields.at[at] = (schema_field){.name = given.names[at],
                                       .meant = meaning_of(given.names[at]),
                                       .type = HOLDS_NUMBERS,
                                       .distinct = at == 0 && given.unique_first};
    naming placed = place_by_names(&fields, false);
    tell_roles(&placed, given.pairs_only, roles, clues);
    bool has_ids = placed.position[ROLE_ROW] >= 0 && placed.position[ROLE_COLUMN] >= 0;
    given.two_kinds_of_id = has_ids && kinds_of_ids(&fields, placed.position) == IDS_DIFFER;
    given.rows_may_be_keys = rows_may_be_keys(&placed);
    given.names_records = names_records(&placed);
    sized_copy_out(header, header->size, &given, sizeof given);
    memory_free(fields.at);
    return SPARSUM_OK;
}
