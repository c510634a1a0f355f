#include "io/schema/contents.h"

#include <math.h>
#include <stdio.h>

#include "base/spelling.h"
#include "io/text/numbers.h"
#include "io/text/times.h"

enum { COMPARED_FIELDS = 8 }; /* only the first fields are keys or labels */

/* Whole numbers between these are Unix times since 1979, in seconds or finer, sooner than counts. */
static const double EARLIEST_UNIX_TIME = 3e8, LATEST_UNIX_TIME = 1e19;

/* The cells of a field that are not missing. */
typedef struct cell_list {
    sparsum_text at[SAMPLE_LINES];
    int32_t count;
} cell_list;

static int32_t count_if(const cell_list *cells, bool (*test)(sparsum_text))
{
    int32_t count = 0;
    for (int32_t at = 0; at < cells->count; at++)
        count += test(cells->at[at]);
    return count;
}

static bool is_truth_value(sparsum_text text)
{
    static const char *const WORDS[] = {"true", "false", "t", "f", "yes", "no", "y", "n", "like", "dislike"};
    for (int at = 0; at < COUNT_OF(WORDS); at++)
        if (text_spells(text, WORDS[at]))
            return true;
    return false;
}

static bool is_flag(sparsum_text text)
{
    return parse_flag(text) >= 0;
}

/* Such as the postal code 01234. */
static bool is_code(sparsum_text text)
{
    return text.length > 2 && text.data[0] == '0' && text_to_count(text) >= 0;
}

static bool is_fraction(sparsum_text text)
{
    double value;
    return is_number(text) && !(parse_plain_number(text, &value) && value == floor(value));
}

static bool is_decimal(sparsum_text text)
{
    return is_number(text) && strspn(text.data, "0123456789") < text.length;
}

static bool has_figures(sparsum_text text)
{
    bool currency =
        (unsigned char)text.data[0] == 0xc2 || (unsigned char)text.data[0] == 0xe2; /* as £ and € */
    return (!is_letter(text.data[0]) || currency) && text_has_digit(text);
}

static bool is_stamp(sparsum_text text)
{
    double time;
    return is_compact_date(text) ||
           (parse_plain_number(text, &time) && time >= EARLIEST_UNIX_TIME && time <= LATEST_UNIX_TIME);
}

/* Logs write 0 for a time that is not known. */
static bool is_stamp_or_zero(sparsum_text text)
{
    return is_stamp(text) || text_equals(text, text_of("0"));
}

static field_type type_of(const cell_list *cells)
{
    int32_t count = cells->count;
    if (count == 0)
        return HOLDS_NOTHING;
    if (2 * count_if(cells, is_number) > count)
        return count_if(cells, is_stamp_or_zero) == count && 2 * count_if(cells, is_stamp) > count
                   ? HOLDS_STAMPS
               : count_if(cells, is_code) > 0 ? HOLDS_WORDS
                                              : HOLDS_NUMBERS;
    if (count_if(cells, is_truth_value) == count)
        return HOLDS_NUMBERS;
    if (2 * count_if(cells, is_number_or_date) > count + count_if(cells, is_number))
        return HOLDS_DATES;
    return 2 * count_if(cells, has_figures) >= count ? HOLDS_FIGURES : HOLDS_WORDS;
}

/* From the earliest time to the latest, or -1 unless all are times in this order. */
static double span_of(const cell_list *cells, sparsum_date_order order)
{
    double earliest = INFINITY;
    double latest = -INFINITY;
    for (int32_t at = 0; at < cells->count; at++) {
        double time;
        if (!parse_time(cells->at[at], order, &time))
            return -1;
        earliest = fmin(earliest, time);
        latest = fmax(latest, time);
    }
    return fmax(latest - earliest, -1);
}

static void find_date_order(schema_field *field, const cell_list *cells)
{
    const double five_years = 5 * 365 * 86400.0;
    if (cells->count > 0 && count_if(cells, is_compact_date_with_year_last) == cells->count)
        field->ambiguity = NUMBER_OR_DATE;
    if (field->type != HOLDS_DATES)
        return;
    if (span_of(cells, SPARSUM_DATES_AUTO) < 0) {
        bool day_first = span_of(cells, SPARSUM_DATES_DMY) >= 0;
        bool month_first = span_of(cells, SPARSUM_DATES_MDY) >= 0;
        field->dates = day_first ? SPARSUM_DATES_DMY : month_first ? SPARSUM_DATES_MDY : SPARSUM_DATES_AUTO;
        field->ambiguity = day_first && month_first ? DAY_OR_MONTH : UNAMBIGUOUS;
    }
    /* Days that are taken for years spread the dates over decades. */
    double span = span_of(cells, SPARSUM_DATES_YMD);
    if (span >= 0 && span_of(cells, field->dates) > fmax(2 * span, five_years))
        field->ambiguity = YEAR_FIRST_OR_LAST;
}

static int32_t count_distinct(const cell_list *cells)
{
    int32_t distinct = 0;
    for (int32_t at = 0; at < cells->count; at++) {
        int32_t first = 0;
        while (!text_equals(cells->at[first], cells->at[at]))
            first++;
        distinct += first == at;
    }
    return distinct;
}

void fields_describe(field_list *fields, const sample *lines, int32_t first, sparsum_date_order dates)
{
    int32_t distinct_before = 0;
    for (int32_t position = 0; position < fields->count; position++) {
        schema_field *field = &fields->at[position];
        cell_list cells = {.count = 0};
        int32_t filled = 0;
        for (int32_t line = first; line < lines->count; line++) {
            sparsum_text text = cells.at[cells.count] = sample_field(lines, line, position);
            filled += text.length > 0;
            cells.count += !is_missing_value(text);
        }
        field->meant = fields->named ? meaning_of(field->name) : (meaning){0};
        field->type = type_of(&cells);
        if (field->meant.kind == NAME_REMARK)
            field->meant.kind = field->type == HOLDS_NUMBERS ? NAME_UNKNOWN : NAME_DETAIL;
        field->example = cells.count ? cells.at[0] : text_of("");
        field->gaps = cells.count < lines->count - first;
        field->any_number = count_if(&cells, is_number) + count_if(&cells, is_flag) > 0;
        field->fractions = count_if(&cells, is_fraction) > 0;
        field->decimals = count_if(&cells, is_decimal) > 0;
        field->flags = count_if(&cells, is_flag) == filled && first < lines->count;
        field->dates = dates;
        if (dates == SPARSUM_DATES_AUTO)
            find_date_order(field, &cells);
        if (position >= COMPARED_FIELDS)
            continue;
        int32_t distinct = count_distinct(&cells);
        field->distinct = 10 * distinct >= 9 * (lines->count - first);
        field->labels = field->type == HOLDS_WORDS && !field->gaps && !field->any_number &&
                        distinct < distinct_before && 2 * distinct <= cells.count;
        for (int32_t at = 0; at < cells.count && field->labels; at++)
            field->labels = !sample_has_id(lines, first, cells.at[at]);
        distinct_before = distinct;
    }
}

#define DATES(order) OPT_IS(dates, #order)

sparsum_status refuse_ambiguous_dates(const field_list *fields, int32_t position)
{
    static const char *const AMBIGUITIES[] = {
        [DAY_OR_MONTH] = "the day or the month could come first; say " DATES(dmy) " or " DATES(mdy),
        [YEAR_FIRST_OR_LAST] = "the year could come first or last; say " DATES(ymd) ", dmy or mdy",
        [NUMBER_OR_DATE] =
            ("the digits look like a date with its year last; "
             "say " DATES(dmy) " or mdy if they are, or " DATES(ymd) " to keep them a number")};
    if (position < 0 || fields->at[position].ambiguity == UNAMBIGUOUS)
        return SPARSUM_OK;
    return fail_at(fields->context->error, fields->file, fields->data_line, "in the time %s, %s",
                   phrase_quoted(fields->at[position].example).text,
                   AMBIGUITIES[fields->at[position].ambiguity]);
}

int32_t fields_find(const field_list *fields, sparsum_text wanted, const char *option)
{
    int64_t found = text_to_count(wanted) - 1;
    bool exact = found >= 0;
    for (int32_t at = 0; at < fields->count && fields->named && !exact; at++) {
        exact = text_equals(fields->at[at].name, wanted);
        found = exact || (found < 0 && text_equals_ignoring_case(fields->at[at].name, wanted)) ? at : found;
    }
    if (found >= 0 && found < fields->count)
        return (int32_t)found;
    char names[512] = "; give positions from 1, as there is no header";
    for (int32_t at = 0, used = 0; fields->named && at < fields->count && used < (int)sizeof names; at++)
        used += snprintf(names + used, sizeof names - (size_t)used, "%s %s", at ? "," : ":",
                         phrase_quoted(fields->at[at].name).text);
    spelling guess = {.typed = wanted};
    for (int32_t at = 0; fields->named && at < fields->count; at++)
        spelling_consider(&guess, fields->at[at].name);
    if (option)
        fields_fail(fields, "%s asks for %s, which is not among the %d fields here%s%s", option,
                    phrase_quoted(wanted).text, fields->count, names, spelling_question(&guess).text);
    return -1;
}

phrase field_in_words(const field_list *fields, int32_t position)
{
    if (fields->named && fields->at[position].name.length > 0)
        return phrase_quoted(fields->at[position].name);
    phrase words;
    snprintf(words.text, sizeof words.text, "field %d", position + 1);
    return words;
}
