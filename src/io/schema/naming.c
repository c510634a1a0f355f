#include "io/schema/naming.h"

static bool has_kind(const field_list *fields, name_kind kind)
{
    for (int32_t at = 0; at < fields->count; at++)
        if (fields->at[at].meant.kind == kind && fields->at[at].meant.rank > 0)
            return true;
    return false;
}

bool is_taken(const naming *placed, int32_t position)
{
    for (role which = 0; which < ROLES; which++)
        if (placed->position[which] == position)
            return true;
    return placed->keyed && position == 0;
}

/* Many words only end like an id; but beside "userid", as Postgres spells it, "widgetid" is one too. */
static bool is_called_id(const field_list *fields, const schema_field *field)
{
    bool sure = !field->meant.is_bare;
    for (int32_t at = 0; at < fields->count && !sure; at++)
        sure = fields->at[at].meant.is_bare && fields->at[at].meant.kind != NAME_UNKNOWN &&
               (field->meant.kind != NAME_UNKNOWN || fields->at[at].meant.rank > 0);
    return field->meant.is_id && sure && !field->fractions;
}

bool holds_ids(const field_list *fields, int32_t position)
{
    const schema_field *field = &fields->at[position];
    return is_called_id(fields, field) ||
           (field->meant.kind != NAME_UNKNOWN && field->meant.kind <= NAME_PEER) ||
           (position > 0 && are_siblings(field[-1].name, field->name)) ||
           (position + 1 < fields->count && are_siblings(field->name, field[1].name));
}

bool is_spare(const naming *placed, int32_t position)
{
    const schema_field *field = &placed->fields->at[position];
    name_kind kind = field->meant.kind;
    return !is_taken(placed, position) && !is_called_id(placed->fields, field) &&
           (kind == NAME_UNKNOWN || kind == NAME_PEER || kind == NAME_MEASURE || kind == NAME_REMARK ||
            kind == NAME_LOCUS || (kind == NAME_TARGET && field->flags) ||
            (role_of(kind) == ROLE_VALUE && field->meant.rank == 0) ||
            (kind == NAME_TIME && placed->position[ROLE_TIME] < 0));
}

static bool has_two_later_ids(const field_list *fields)
{
    int ids = 0;
    for (int32_t at = 1; at < fields->count; at++)
        ids += holds_ids(fields, at);
    return ids >= 2;
}

/* "id" before two more ids; but not "row_id" beside "col_id". */
static bool starts_with_key(const naming *placed)
{
    const field_list *fields = placed->fields;
    if (fields->count < 3 || !fields->at[0].distinct || !has_two_later_ids(fields))
        return false;
    const meaning *first = &fields->at[0].meant;
    return first->kind == NAME_KEY ||
           (first->is_id && strcmp(first->word, "row") == 0 && !placed->has_pair) ||
           (first->is_id && first->rank == 0 && are_siblings(fields->at[1].name, fields->at[2].name));
}

bool rows_may_be_keys(const naming *placed)
{
    return placed->position[ROLE_ROW] == 0 && placed->fields->at[0].meant.is_id &&
           placed->fields->at[0].meant.rank == 0 && has_two_later_ids(placed->fields);
}

static int claim_to_time(const naming *placed, const schema_field *field)
{
    bool dated = field->type >= HOLDS_STAMPS;
    if (field->meant.usual)
        return field->meant.rank + (field->type >= HOLDS_NUMBERS);
    /* Where no other role has a name, a "t" of plain numbers is the value. */
    bool counts = field->type == HOLDS_NUMBERS && field->meant.rank > RANK_VAGUE &&
                  (placed->by_name[ROLE_ROW] || placed->by_name[ROLE_COLUMN] || placed->by_name[ROLE_VALUE]);
    return (dated || counts) && !field->gaps && !field->nulls ? field->meant.rank + dated : 0;
}

/* Whether there is a field for what was bought, beside the customer and the invoice. */
static bool has_goods(const field_list *fields)
{
    for (const schema_field *field = fields->at; field < fields->at + fields->count; field++)
        if (field->meant.kind == NAME_ITEM || field->meant.kind == NAME_TITLE ||
            (field->meant.kind == NAME_UNKNOWN && (field->meant.is_id || field->type == HOLDS_WORDS)))
            return true;
    return false;
}

/* Without its partner, a "source" can be a channel and a "target" what is to be predicted. */
static bool is_outnumbered(const field_list *fields, int32_t position)
{
    int ids = 0;
    for (int32_t at = 0; at < fields->count; at++)
        ids += at != position && holds_ids(fields, at);
    return ids >= 2 || (ids == 1 && position > 1 && fields->at[position].flags &&
                        fields->at[position].type == HOLDS_NUMBERS);
}

/* 0 for none. */
static int claim_of(const naming *placed, int32_t position, role which)
{
    const schema_field *field = &placed->fields->at[position];
    const meaning *meant = &field->meant;
    if (role_of(meant->kind) != which || meant->rank == 0 || is_taken(placed, position))
        return 0;
    if (which == ROLE_TIME)
        return claim_to_time(placed, field);
    if (which == ROLE_VALUE && meant->rank <= RANK_VAGUE && field->type != HOLDS_NUMBERS)
        return 0;
    if (placed->has_pair && meant->usual &&
        (meant->kind == NAME_SOURCE || meant->kind == NAME_TARGET || which == ROLE_VALUE))
        return (int)larger(meant->rank, RANK_SECOND);
    if (meant->usual && meant->rank == RANK_LONE && is_outnumbered(placed->fields, position))
        return 0;
    bool leads =
        meant->kind == NAME_BASKET && placed->for_concepts && !field->gaps && has_goods(placed->fields);
    return meant->rank + (leads ? RANK_FIRST : 0);
}

static void place_best(naming *placed, role which, bool only_usual)
{
    placed->position[which] = placed->rival[which] = -1;
    int32_t best = -1;
    int most = 0;
    for (int32_t at = 0; at < placed->fields->count; at++) {
        int claim = only_usual && !placed->fields->at[at].meant.usual ? 0 : claim_of(placed, at, which);
        if (claim > most) {
            /* Among the less usual names of a value, the better must also be the first. */
            placed->rival[which] = which == ROLE_VALUE && claim <= RANK_HINT ? best : -1;
            best = at;
            most = claim;
        } else if (claim == most && most > 0 && placed->rival[which] < 0) {
            placed->rival[which] = at;
        }
    }
    placed->position[which] = best;
    placed->by_name[which] = best >= 0;
}

typedef enum fitness {
    UNFIT,
    LINE_NUMBERS,
    A_MEASURE,
    A_KEY,
    OUTRANKED_ID, /* as "order" is by "user" */
    A_SESSION,
    ANY_FIELD,
    A_THING, /* as "artist" */
    A_DETAILS_ID,
    AN_ID,
    AN_ID_AFTER_THE_ROW,
    A_THINGS_ID /* as "artist_id" */
} fitness;

/* How well a field would do for an id that has no name. If the other has none either, position decides. */
static fitness fitness_for_id(const naming *placed, int32_t position, role which)
{
    const schema_field *field = &placed->fields->at[position];
    const meaning *meant = &field->meant;
    if (is_taken(placed, position) || (meant->usual && role_of(meant->kind) > ROLE_COLUMN))
        return UNFIT;
    if (meant->usual || meant->kind == NAME_LINE_NUMBERS)
        return meant->usual ? OUTRANKED_ID : LINE_NUMBERS;
    if (!placed->by_name[!which])
        return ANY_FIELD;
    if (meant->kind == NAME_KEY)
        return position > 0 || field->distinct ? A_KEY : ANY_FIELD;
    if (which == ROLE_COLUMN && strcmp(meant->word, "session") == 0)
        return A_SESSION;
    if (which == ROLE_COLUMN && role_of(meant->kind) == ROLE_ROW && meant->rank > 0)
        return OUTRANKED_ID;
    if (is_called_id(placed->fields, field))
        return meant->kind == NAME_DETAIL              ? A_DETAILS_ID
               : role_of(meant->kind) == which         ? A_THINGS_ID
               : position > placed->position[ROLE_ROW] ? AN_ID_AFTER_THE_ROW
                                                       : AN_ID;
    if (role_of(meant->kind) >= ROLE_VALUE || meant->kind == NAME_MEASURE)
        return A_MEASURE;
    return role_of(meant->kind) == which || meant->kind == NAME_PEER ? A_THING : ANY_FIELD;
}

/* The first of the fittest. Another is its rival, unless it stands right beside the named id. */
static void place_fittest(naming *placed, role which)
{
    int32_t best = -1;
    int32_t second = -1;
    fitness most = UNFIT;
    for (int32_t at = 0; at < placed->fields->count; at++) {
        fitness own = fitness_for_id(placed, at, which);
        second = own > most ? -1 : own == most && second < 0 ? at : second;
        best = own > most ? at : best;
        most = own > most ? own : most;
    }
    int32_t other = placed->position[!which];
    bool beside = (best == other + 1 || best == other - 1) && best >= 0 &&
                  (placed->fields->at[best].meant.kind != NAME_DETAIL || second < 0 ||
                   placed->fields->at[second].type != HOLDS_WORDS || most != ANY_FIELD);
    bool sure = beside || !placed->by_name[!which];
    placed->position[which] = best;
    placed->rival[which] = sure ? -1 : second;
}

naming place_by_names(const field_list *fields, bool for_concepts)
{
    naming placed = {fields, for_concepts, has_kind(fields, NAME_SOURCE) && has_kind(fields, NAME_TARGET),
                     .position = {-1, -1, -1, -1}};
    placed.keyed = starts_with_key(&placed);
    place_best(&placed, ROLE_ROW, false);
    place_best(&placed, ROLE_COLUMN, false);
    /* A less usual name needs one for the other id too, as in "film,genre" the film is the row. */
    if (!placed.by_name[ROLE_ROW])
        place_best(&placed, ROLE_COLUMN, true);
    else if (!placed.by_name[ROLE_COLUMN] && !has_kind(fields, NAME_BASKET))
        place_best(&placed, ROLE_ROW, true);
    for (role which = ROLE_ROW; which <= ROLE_COLUMN; which++)
        if (!placed.by_name[which])
            place_fittest(&placed, which);
    place_best(&placed, ROLE_VALUE, false);
    int32_t column = placed.position[ROLE_COLUMN];
    if (placed.by_name[ROLE_VALUE] && column >= 0 && role_of(fields->at[column].meant.kind) == ROLE_VALUE &&
        placed.rival[ROLE_VALUE] < 0)
        placed.rival[ROLE_VALUE] = column;
    place_best(&placed, ROLE_TIME, false);
    return placed;
}

id_kinds kinds_of_ids(const field_list *fields, const int32_t position[ROLES])
{
    const meaning *first = &fields->at[position[ROLE_ROW]].meant;
    const meaning *second = &fields->at[position[ROLE_COLUMN]].meant;
    if (first->kind == NAME_UNKNOWN || first->kind > NAME_ITEM) {
        const meaning *known = second;
        second = first;
        first = known;
    }
    if (first->kind == NAME_UNKNOWN || first->kind > NAME_ITEM)
        return first->kind != NAME_UNKNOWN && first->kind <= NAME_PEER ? IDS_SEEM_ALIKE : IDS_MAY_BE_ALIKE;
    if (strstr(second->word, first->word) || second->kind == NAME_PEER)
        return IDS_SEEM_ALIKE;
    if (second->kind == first->kind || (second->kind == NAME_UNKNOWN && (second->is_id || first->rank > 0)))
        return IDS_MAY_DIFFER;
    bool is_thing =
        second->kind != NAME_UNKNOWN && (second->kind <= NAME_ITEM || second->kind == NAME_DETAIL);
    return is_thing ? IDS_DIFFER : IDS_MAY_BE_ALIKE;
}
