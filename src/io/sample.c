#include "io/sample.h"

#include "base/error.h"
#include "base/memory.h"
#include "io/numbers.h"

enum { SAMPLE_BYTES = 256 << 10 };

sparsum_text sample_field(const sample *lines, int32_t line, int32_t position)
{
    if (position < 0 || position >= smaller(lines->lines[line].width, SAMPLE_FIELDS))
        return text_of("");
    return lines->fields[lines->lines[line].first_field + position];
}

bool sample_has_only_flags(const sample *lines, int32_t first_line, int32_t first_position)
{
    for (int32_t line = first_line; line < lines->count; line++)
        for (int32_t at = first_position; at < smaller(lines->lines[line].width, SAMPLE_FIELDS); at++)
            if (sample_field(lines, line, at).length > 0 && parse_flag(sample_field(lines, line, at)) < 0)
                return false;
    return true;
}

/* Stops before a line that can't be split, which the reader will refuse in its turn. */
static sparsum_status split_lines(const source *input, separator between, sample *lines, sparsum_error *error)
{
    lines->between = between;
    lines->count = 0;
    cursor text = {input->begin, input->limit, input->line};
    for (int32_t used = 0;;) {
        lines->end = text.at;
        lines->end_number = text.lines;
        if (text.at == text.limit || lines->count == SAMPLE_LINES)
            return SPARSUM_OK;
        sparsum_status status =
            memory_reserve(&lines->fields, used + SAMPLE_FIELDS, sizeof(sparsum_text), error);
        if (status != SPARSUM_OK)
            return status;
        sample_line line = {.begin = text.at, .number = text.lines, .first_field = used};
        field_end ending = FIELD_SEPARATOR;
        for (int32_t position = 0; ending == FIELD_SEPARATOR; position++) {
            field found;
            ending = next_field_in_full(&text, &between, &found);
            if (position < SAMPLE_FIELDS)
                lines->fields[used + position] = found.text;
            line.filled += found.text.length > 0;
            line.width = found.text.length > 0 ? position + 1 : line.width;
        }
        if (ending != FIELD_LINE_END)
            return SPARSUM_OK;
        if (line.filled > 0)
            lines->lines[lines->count++] = line;
        used += (int32_t)smaller(line.width, SAMPLE_FIELDS);
    }
}

/* How much the lines look like a table when split this way, per line: each gains for having two ids,
 * for a number after them, and for the usual names of a header. */
static double plausibility(const sample *lines)
{
    int score = 0;
    for (int32_t line = 0; line < lines->count; line++) {
        if (lines->lines[line].filled < 2)
            continue;
        bool number = false;
        int names = 0;
        for (int32_t position = 0; position < smaller(lines->lines[line].width, SAMPLE_FIELDS); position++) {
            sparsum_text text = sample_field(lines, line, position);
            if (separator_is_spaces(&lines->between) && text.length == 1 && text.data[0] == '|')
                return 0;
            number |= position >= 2 && is_number(text);
            names += usual_role(text) != ROLE_NONE;
        }
        bool ids = sample_field(lines, line, 0).length > 0 && sample_field(lines, line, 1).length > 0;
        score += ids + number + (names >= 2 ? 2 * SAMPLE_LINES : 0);
    }
    return lines->count ? (double)score / lines->count : 0;
}

/* Free text splits at spaces whatever the separator is, so spaces must also split it evenly. */
static bool splits_evenly(const sample *lines)
{
    int32_t same = 0;
    for (int32_t line = 0; line < lines->count; line++)
        same += lines->lines[line].width == lines->lines[lines->count - 1].width;
    return 4 * same > 3 * lines->count;
}

static sparsum_status split_at_best_separator(const source *input, sample *lines, sparsum_error *error)
{
    separator best = {",", 1};
    double best_score = 0;
    for (int index = 0; index < SEPARATOR_COUNT; index++) {
        sparsum_status status = split_lines(input, SEPARATORS[index], lines, error);
        if (status != SPARSUM_OK)
            return status;
        double score = plausibility(lines);
        /* Short titles can split evenly too, and end in a number: "ann,Toy Story 3". */
        bool has_rival = best_score >= 1 ? score <= 2 : best_score >= 0.75 && !splits_evenly(lines);
        if (separator_is_spaces(&SEPARATORS[index]) && has_rival)
            continue;
        if (score > best_score) {
            best = SEPARATORS[index];
            best_score = score;
        }
    }
    return split_lines(input, best, lines, error);
}

sparsum_status separator_parse(const char *text, separator *between, sparsum_error *error)
{
    size_t length = strlen(text);
    if (length == 0 || length > LONGEST_SEPARATOR || strpbrk(text, "\"\r\n"))
        return fail(error, SPARSUM_BAD_ARGUMENT, "--separator takes 1 to 8 bytes, with no quote or line end");
    *between = (separator){.length = (uint8_t)length};
    memcpy(between->text, text, length);
    return SPARSUM_OK;
}

phrase separator_in_words(const separator *between)
{
    if (separator_is_spaces(between))
        return (phrase){"spaces"};
    return strcmp(between->text, "\t") == 0 ? (phrase){"tabs"} : phrase_quoted(text_of(between->text));
}

/* "#,user,item" is a header, whose first field counts the lines. */
static bool is_comment(sparsum_text line)
{
    bool counts =
        line.length > 2 && (line.data[1] == ',' || line.data[1] == ';') && line.data[2] != line.data[1];
    return line.data[0] == '%' || (line.data[0] == '#' && !counts);
}

static sparsum_status pass_comments(source *input, bool *says_bipartite, sparsum_error *error)
{
    for (;;) {
        sparsum_text line;
        sparsum_status status = source_take_line(input, &line, error);
        if (status != SPARSUM_OK || !line.data)
            return status;
        sparsum_text content = text_trimmed(line);
        *says_bipartite |= content.length > 6 && memcmp(content.data, "% bip ", 6) == 0;
        if (content.length > 0 && !is_comment(content)) {
            input->begin = line.data;
            input->line--;
            return SPARSUM_OK;
        }
    }
}

sparsum_status sample_take(source *input, const char *separator_text, sample *lines, sparsum_error *error)
{
    *lines = (sample){0};
    separator given;
    bool says_bipartite = false;
    sparsum_status status = separator_text ? separator_parse(separator_text, &given, error) : SPARSUM_OK;
    if (status == SPARSUM_OK)
        status = pass_comments(input, &says_bipartite, error);
    if (status == SPARSUM_OK)
        status = source_fill(input, SAMPLE_BYTES, error);
    if (status != SPARSUM_OK)
        return status;
    status = separator_text ? split_lines(input, given, lines, error)
                            : split_at_best_separator(input, lines, error);
    lines->says_bipartite = says_bipartite;
    return status;
}

void sample_release(sample *lines)
{
    memory_free(lines->fields);
    lines->fields = NULL;
}
