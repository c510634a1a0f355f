#include "io/header.h"

#include "io/numbers.h"
#include "io/times.h"

enum { MOST_TITLE_LINES = 10 };

typedef struct line_traits {
    int names; /* usual names */
    bool hints[ROLES];
    int numbers; /* numbers and dates */
    int numbers_above_numbers;
    int texts_above_numbers;
} line_traits;

static bool is_numeric(const sample *lines, int32_t line, int32_t position)
{
    sparsum_text text = sample_field(lines, line, position);
    double time;
    return is_number(text) || parse_time(text, SPARSUM_DATES_DMY, &time) ||
           parse_time(text, SPARSUM_DATES_MDY, &time);
}

/* Most lines will do: a bad value further down is then refused as that, with its own line. */
static bool has_numbers_below(const sample *lines, int32_t line, int32_t position)
{
    int32_t numbers = 0;
    for (int32_t below = line + 1; below < lines->count; below++)
        numbers += is_numeric(lines, below, position);
    return numbers > 0 && 2 * numbers >= lines->count - line - 1;
}

static line_traits traits_of(const sample *lines, int32_t line)
{
    line_traits traits = {0};
    for (int32_t position = 0; position < smaller(lines->lines[line].width, SAMPLE_FIELDS); position++) {
        sparsum_text text = sample_field(lines, line, position);
        bool number = is_numeric(lines, line, position);
        bool above_numbers = has_numbers_below(lines, line, position);
        traits.names += usual_role(text) != ROLE_NONE;
        if (hinted_role(text) != ROLE_NONE)
            traits.hints[hinted_role(text)] = true;
        traits.numbers += number;
        traits.numbers_above_numbers += number && above_numbers;
        /* What starts like a number is a mistyped value, which must be refused and not skipped. */
        traits.texts_above_numbers +=
            above_numbers && !number && !is_missing_value(text) && !is_digit(text.data[0]);
    }
    return traits;
}

static int32_t usual_width(const sample *lines)
{
    int32_t width = 0;
    int32_t most = 0;
    for (int32_t line = 0; line < lines->count; line++) {
        int32_t same = 0;
        for (int32_t other = 0; other < lines->count; other++)
            same += lines->lines[other].width == lines->lines[line].width;
        if (same >= most) {
            most = same;
            width = lines->lines[line].width;
        }
    }
    return width;
}

/* pandas calls unnamed fields 0, 1, 2 and so on. Above numeric ids, only its line numbers give that away. */
static bool counts_the_fields(const sample *lines)
{
    int32_t first = sample_field(lines, 0, 0).length == 0;
    for (int32_t at = first; at < smaller(lines->lines[0].width, SAMPLE_FIELDS); at++)
        if (text_to_count(sample_field(lines, 0, at)) != at - first)
            return false;
    bool text_ids[2] = {true, true};
    for (int32_t line = 1; line < lines->count; line++)
        for (int32_t at = 0; at < 2; at++)
            text_ids[at] &= !is_numeric(lines, line, at);
    return lines->lines[0].filled >= 2 && lines->count > 2 && (first || text_ids[0] || text_ids[1]);
}

/* As "V1,V2" from R. Where the stem comes again below, those are ids. */
static bool numbers_the_fields(const sample *lines)
{
    int32_t first = sample_field(lines, 0, 0).length == 0;
    sparsum_text stem = stem_of(sample_field(lines, 0, first));
    for (int32_t at = first; at < smaller(lines->lines[0].width, SAMPLE_FIELDS); at++) {
        if (number_after(stem, sample_field(lines, 0, at)) != at - first + 1)
            return false;
        for (int32_t line = 1; line < lines->count; line++)
            if (number_after(stem, sample_field(lines, line, at)) >= 0)
                return false;
    }
    return stem.length > 0 && lines->lines[0].filled >= 2 && lines->count > 2;
}

bool is_rule(const sample *lines, int32_t line)
{
    if (line >= lines->count)
        return false;
    const char *at = lines->lines[line].begin;
    size_t length = strspn(at, "-=+|: \t");
    return is_line_end(at[length]) && (memmem(at, length, "---", 3) || memmem(at, length, "===", 3));
}

int32_t find_header(const sample *lines, sparsum_choice choice)
{
    if (choice == SPARSUM_NO)
        return -1;
    if (counts_the_fields(lines) || numbers_the_fields(lines) || is_rule(lines, 1))
        return 0;
    int32_t width = usual_width(lines);
    int32_t header = -1;
    int best = 0;
    int like_data = 0; /* lines above: a sure header may call one of them a title */
    for (int32_t line = 0; line < smaller(lines->count, MOST_TITLE_LINES + 1) && like_data < 2; line++) {
        const sample_line *candidate = &lines->lines[line];
        line_traits traits = traits_of(lines, line);
        if (traits.numbers_above_numbers > 0 && candidate->width == width)
            break;
        bool likely = traits.numbers == 0 &&
                      (traits.names > 0 || (traits.hints[ROLE_ROW] && traits.hints[ROLE_COLUMN]) ||
                       traits.texts_above_numbers > 0);
        int score = traits.names >= 2 ? 2 * traits.names : likely && !like_data;
        if (candidate->filled >= 2 && score > 0 && (score += candidate->width >= width) > best) {
            best = score;
            header = line;
        }
        like_data += candidate->width == width && candidate->filled == width;
    }
    for (int32_t line = 0; header < 0 && choice == SPARSUM_YES && line < lines->count; line++)
        if (lines->lines[line].filled >= 2)
            header = line;
    return header;
}

/* A decimal comma, a space in a title or a name left out makes one more field too. So commas are out, and the
 * numbers must differ and be in quotes. */
bool has_unnamed_line_numbers(const sample *lines, int32_t header)
{
    for (int32_t line = header + 1; line < lines->count; line++) {
        int64_t number = text_to_count(sample_field(lines, line, 0));
        if (number <= 0 || lines->lines[line].begin[0] != '"' ||
            lines->lines[line].width != lines->lines[header].width + 1)
            return false;
        for (int32_t above = header + 1; above < line; above++)
            if (text_to_count(sample_field(lines, above, 0)) == number)
                return false;
    }
    return header + 1 < lines->count && lines->between.text[0] != ',';
}

bool has_size_line(const sample *lines)
{
    if (lines->count < 2 || lines->lines[0].width != 2 || text_to_count(sample_field(lines, 0, 0)) < 0 ||
        text_to_count(sample_field(lines, 0, 1)) < 0)
        return false;
    /* The reader holds the later lines to the same, and names any that differs. */
    int32_t triplets = 0;
    for (int32_t line = 1; line < lines->count; line++)
        triplets += lines->lines[line].width == 3 && text_to_count(sample_field(lines, line, 0)) >= 0 &&
                    text_to_count(sample_field(lines, line, 1)) >= 0 && is_numeric(lines, line, 2);
    return 2 * triplets > lines->count - 1;
}
