#include "io/layout.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "io/header.h"
#include "io/survey.h"

static sparsum_status read_size_line(survey *top, sparsum_error *error)
{
    top->layout->sized = true;
    top->first = 1;
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = text_to_count(sample_field(&top->lines, 0, axis));
        if (size > INT32_MAX)
            return fail_at(error, top->file, top->lines.lines[0].number,
                           "the size %s is over the limit of 2^31 - 1 rows or columns",
                           phrase_count(size).text);
        top->layout->size[axis] = (int32_t)size;
    }
    return SPARSUM_OK;
}

static void set_field_counts(const survey *top, bool pairs_only)
{
    table_layout *layout = top->layout;
    if (pairs_only)
        layout->position[ROLE_VALUE] = layout->position[ROLE_TIME] = -1;
    for (role meaning = 0; meaning < ROLES; meaning++)
        layout->fewest_fields = (int32_t)larger(layout->fewest_fields, layout->position[meaning] + 1);
    layout->most_fields = pairs_only ? INT32_MAX : top->width;
}

__attribute__((format(printf, 2, 3))) static void describe(table_layout *layout, const char *format, ...)
{
    size_t used = strlen(layout->description);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(layout->description + used, sizeof layout->description - used, format, arguments);
    va_end(arguments);
}

/* Its ids are words that no other line of the sample has, or it is what pandas calls unnamed fields. */
static bool may_be_a_header(const survey *top)
{
    const sample *lines = &top->lines;
    if (strncmp(lines->lines[0].begin, "0,1,2", 5) == 0)
        return true;
    for (int32_t at = 0; at < smaller(top->width, SAMPLE_FIELDS); at++) {
        sparsum_text word = sample_field(lines, 0, at);
        if (stem_of(word).length < word.length)
            return false;
        for (int32_t line = 1; line < lines->count; line++)
            for (int32_t other = 0; other < 2; other++)
                if (text_equals_ignoring_case(word, sample_field(lines, line, other)))
                    return false;
    }
    return lines->count > 2;
}

static void describe_layout(const survey *top)
{
    table_layout *layout = top->layout;
    describe(layout, "split at %s, ", separator_in_words(&layout->between).text);
    if (top->header >= 0)
        describe(layout, "header on line %s", phrase_count(top->lines.lines[top->header].number).text);
    else
        describe(layout, "%s", layout->sized ? "a size line" : "no header");
    if (top->header < 0 && !layout->sized && may_be_a_header(top))
        describe(layout, " (if line %s is one, say --header)", phrase_count(first_line_number(top)).text);
    else if (top->header < 0 && top->lines.lines[0].number > 1)
        describe(layout, " (comments or empty lines up to line %s)",
                 phrase_count(top->lines.lines[0].number - 1).text);
    for (role meaning = 0; meaning < ROLES; meaning++) {
        int32_t position = layout->position[meaning];
        if (position < 0)
            continue;
        describe(layout, "%s %s", meaning == ROLE_ROW ? ";" : ",", role_name(meaning));
        if (top->header >= 0)
            describe(layout, " %s", phrase_quoted(name_at(top, position)).text);
        else
            describe(layout, " in field %d", position + 1);
    }
    if (layout->position[ROLE_TIME] >= 0 && layout->dates != SPARSUM_DATES_AUTO)
        describe(layout, " with the %s first", (const char *[]){"", "day", "month", "year"}[layout->dates]);
}

/* The sample is empty: the file has no data, or its first line can't be split. */
static sparsum_status refuse_unsampled(const source *input, const sample *lines, sparsum_error *error)
{
    if (lines->end == input->limit)
        return fail_at(error, input->name, 0, "there is no data: the file is empty, or all comments");
    cursor text = {lines->end, input->limit, 0};
    field_end ending = FIELD_SEPARATOR;
    for (field found; ending == FIELD_SEPARATOR;)
        ending = next_field_in_full(&text, &lines->between, &found);
    return fail_at(error, input->name, lines->end_number, "%s", field_problem(ending));
}

static sparsum_status survey_lines(source *input, const sparsum_read_options *options, survey *top,
                                   sparsum_error *error)
{
    const sample *lines = &top->lines;
    if (lines->count == 0)
        return refuse_unsampled(input, lines, error);
    top->layout->between = lines->between;
    sparsum_status status = SPARSUM_OK;
    if (options->header == SPARSUM_AUTO && has_size_line(lines)) {
        status = read_size_line(top, error);
    } else {
        top->header = find_header(lines, options->header);
        top->first = top->header + 1 + (top->header >= 0 && is_rule(lines, top->header + 1));
    }
    top->row_names = top->header >= 0 && has_unnamed_line_numbers(lines, top->header);
    top->width = lines->lines[top->header >= 0 ? top->header : top->first].width + top->row_names;
    if (status == SPARSUM_OK)
        status = assign_roles(top, options, error);
    if (status != SPARSUM_OK)
        return status;
    set_field_counts(top, options->pairs_only);
    describe_layout(top);
    for (int axis = 0; axis < 2; axis++) {
        sparsum_text name = name_at(top, top->layout->position[axis]);
        snprintf(top->layout->id_names[axis], sizeof top->layout->id_names[axis], "%.*s", (int)name.length,
                 name.data);
    }
    input->begin = top->first < lines->count ? lines->lines[top->first].begin : lines->end;
    input->line = first_line_number(top);
    return SPARSUM_OK;
}

sparsum_status layout_find(source *input, const sparsum_read_options *options, table_layout *layout,
                           sparsum_error *error)
{
    *layout = (table_layout){.position = {-1, -1, -1, -1}, .dates = options->dates};
    survey top = {.file = input->name, .header = -1, .layout = layout};
    sparsum_status status = sample_take(input, options->separator, &top.lines, error);
    if (status == SPARSUM_OK)
        status = survey_lines(input, options, &top, error);
    sample_release(&top.lines);
    return status;
}
