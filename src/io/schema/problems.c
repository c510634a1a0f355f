#include "io/schema/problems.h"

#include <stdio.h>

#include "io/text/numbers.h"

enum { FEWEST_KEYS = 20 };

other_readings other_readings_of(const field_list *fields, const schema *roles)
{
    const int32_t *at = roles->position;
    int32_t first = at[ROLE_COLUMN] + 1 < fields->count ? at[ROLE_COLUMN] : at[ROLE_COLUMN] - 1;
    return (other_readings){
        columns_option(fields, at),
        columns_option(fields, (int32_t[]){at[ROLE_ROW], at[ROLE_COLUMN], -1, at[ROLE_TIME]}),
        columns_option(fields, (int32_t[]){at[ROLE_ROW], at[ROLE_COLUMN], at[ROLE_VALUE], -1}),
        columns_option(fields, (int32_t[]){first, first + 1, at[ROLE_VALUE], at[ROLE_TIME]})};
}

problem missing_problem(role which, sparsum_text cell)
{
    problem found;
    snprintf(found.text, sizeof found.text,
             "the %s %s%s; fill it in, or say " OPT(skip_missing) " to pass over all such lines",
                                                    role_name(which),
                                                    cell.length ? phrase_quoted(cell).text : "is empty",
                                                    cell.length == 0      ? ""
                                                    : which == ROLE_VALUE ? " is not a finite number"
                                                                          : " is missing");
    return found;
}

problem value_problem(sparsum_text cell, unsigned marks, const other_readings *ways_out)
{
    if (is_missing_value(cell) && !is_infinity(cell))
        return missing_problem(ROLE_VALUE, cell);
    problem found;
    phrase value = phrase_quoted(cell);
    if (is_infinity(cell) || is_number(cell))
        snprintf(found.text, sizeof found.text, "the value %s %s", value.text,
                 is_number(cell) ? number_problem(cell, marks)
                                 : "is not a finite number; correct or remove it");
    else if (cell.data[0] == '{')
        snprintf(
            found.text, sizeof found.text,
            "%s starts the attributes of an edge; write the graph with write_weighted_edgelist, or in Python "
            "pass the graph itself, or say %s for no weights",
            value.text, ways_out->without_values.text);
    else
        snprintf(found.text, sizeof found.text,
                 "the value %s is not a number; correct it, or say %s for no values, or " BASKETS_HINT,
                 value.text, ways_out->without_values.text);
    return found;
}

problem time_problem(sparsum_text cell, const other_readings *ways_out)
{
    if (is_missing_value(cell) && !is_infinity(cell))
        return missing_problem(ROLE_TIME, cell);
    problem found;
    snprintf(found.text, sizeof found.text,
             "the time %s is neither a number nor a date like 2024-03-09 17:30; correct it, "
             "or say " OPT_IS(dates, "dmy") " or mdy if its year comes last, or %s for no times",
                              phrase_quoted(cell).text, ways_out->without_times.text);
    return found;
}

sparsum_status refuse_keys_as_rows(const sparsum_table *table, const schema *roles,
                                   const other_readings *ways_out, sparsum_error *error)
{
    int64_t count = table->records.count + table->records.dropped;
    if (!roles->rows_may_be_keys || count < FEWEST_KEYS || table->ids[SPARSUM_ROWS]->count < count)
        return SPARSUM_OK;
    return fail_at(
        error, table->name, 0,
        "nothing in the first field comes twice, so it looks like a key and not the row id; say %s if "
        "it is a key, or else %s",
        ways_out->without_key.text, ways_out->same.text);
}
