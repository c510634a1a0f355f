#include "io/schema/header.h"

#include "io/text/numbers.h"
#include "io/text/times.h"

enum { FEWEST_FOR_A_PATTERN = 5 };

static int32_t count_below(const sample *lines, int32_t line, int32_t position, bool (*test)(sparsum_text))
{
    int32_t count = 0;
    for (int32_t below = line + 1; below < lines->count; below++)
        count += test(sample_field(lines, below, position));
    return count;
}

line_traits traits_of(const sample *lines, int32_t line)
{
    line_traits traits = {0};
    int32_t below = lines->count - line - 1;
    for (int32_t position = 0; position < smaller(sample_width(lines, line), 64); position++) {
        sparsum_text text = sample_field(lines, line, position);
        if (text.length == 0)
            continue;
        meaning meant = meaning_of(text);
        bool number = is_number_or_date(text);
        /* Most lines will do: a bad value further down is then refused as that, with its own line. */
        bool above_numbers = below > 0 && 2 * count_below(lines, line, position, is_number_or_date) >= below;
        traits.usual += meant.usual;
        traits.known += (meant.kind != NAME_UNKNOWN && meant.kind <= NAME_PEER) || meant.kind == NAME_KEY ||
                        meant.kind == NAME_TITLE || text_ends_with(text, "_id");
        traits.numbers += number;
        traits.numbers_above_numbers += number && above_numbers;
        /* What starts like a number is a mistyped value, which must be refused and not skipped. */
        traits.texts_above_numbers +=
            above_numbers && !number && !is_missing_value(text) && !is_digit(text.data[0]);
        traits.words_above_digits += below >= FEWEST_FOR_A_PATTERN && !text_has_digit(text) &&
                                     count_below(lines, line, position, text_has_digit) == below;
    }
    return traits;
}

/* Names can be numbers, such as years or ids, but then they are whole and rise. */
bool looks_like_numbers(const sample *lines, int32_t line)
{
    bool rising = true;
    for (int32_t at = 1; at < sample_width(lines, line); at++) {
        sparsum_text text = sample_field(lines, line, at);
        if (!is_number(text))
            return false;
        rising &= text_to_count(text) > (at > 1 ? text_to_count(sample_field(lines, line, at - 1)) : -1);
    }
    meaning corner = meaning_of(sample_field(lines, line, 0));
    return !rising && !corner.usual && corner.kind < NAME_TITLE;
}

int32_t counts_from(const sample *lines)
{
    int32_t first = sample_field(lines, 0, 0).length == 0;
    sparsum_text stem = stem_of(sample_field(lines, 0, first));
    for (int32_t at = first; at < sample_width(lines, 0); at++)
        if (number_after(stem, sample_field(lines, 0, at)) != at - first + (stem.length > 0))
            return -1;
    return sample_width(lines, 0) >= first + 2 ? first : -1;
}

/* Where the stem comes again below, those are ids. Above numeric ids, only pandas' line numbers give its
 * names away. */
static bool numbers_the_fields(const sample *lines)
{
    int32_t first = counts_from(lines);
    sparsum_text stem = stem_of(sample_field(lines, 0, first));
    int32_t unlike = 0;
    for (int32_t at = first; first >= 0 && at < sample_width(lines, 0); at++) {
        bool again = false;
        for (int32_t line = 1; line < lines->count; line++)
            again |= stem.length ? number_after(stem, sample_field(lines, line, at)) >= 0
                                 : at > 1 || is_number_or_date(sample_field(lines, line, at));
        unlike += !again;
    }
    return first >= 0 && lines->count > 2 &&
           (stem.length ? unlike == sample_width(lines, 0) - first : first || unlike > 0);
}

/* Such as the dashes that sqlite3, psql and Markdown put under a header. */
static bool is_rule(const sample *lines, int32_t line)
{
    if (line >= lines->count)
        return false;
    const char *at = lines->lines[line].begin;
    size_t length = strspn(at, "-=+|: \t");
    return is_line_end(at[length]) && (memmem(at, length, "---", 3) || memmem(at, length, "===", 3));
}

/* Words above nothing but crosses and empty cells. */
static bool heads_crosses(const sample *lines)
{
    for (int32_t line = 0; line < lines->count; line++)
        for (int32_t at = 1; at < sample_width(lines, line); at++) {
            sparsum_text text = sample_field(lines, line, at);
            if (line == 0 ? parse_flag(text) >= 0 || is_number(text)
                          : text.length > 0 && parse_flag(text) < 0)
                return false;
        }
    return lines->count > 1 && lines->lines[0].width > 2;
}

static bool has_size_line(const sample *lines)
{
    int32_t triplets = 0;
    for (int32_t line = 0; line < lines->count; line++) {
        bool counts = text_to_count(sample_field(lines, line, 0)) >= 0 &&
                      text_to_count(sample_field(lines, line, 1)) >= 0;
        if (line == 0 && !(counts && lines->lines[0].width == 2))
            return false;
        triplets += counts && lines->lines[line].width == 3 && is_number(sample_field(lines, line, 2));
    }
    /* The reader holds the later lines to the same, and names any that differs. */
    return 2 * triplets > lines->count - 1;
}

/* A line of data that only has words above it in the shape of a sentence. */
static bool is_prose(const sample *lines, int32_t line)
{
    const char *at = lines->lines[line].begin;
    return memmem(at, strcspn(at, "\r\n"), ", ", 2) != NULL ||
           lines->lines[line + 1].number > lines->lines[line].number + 1;
}

static bool has_name_among_ids(const sample *lines, int32_t line)
{
    for (int32_t at = 0; at < 2; at++) {
        sparsum_text name = sample_field(lines, line, at);
        if (name.length > 0 && meaning_of(name).kind == NAME_UNKNOWN && sample_has_id(lines, line + 1, name))
            return true;
    }
    return false;
}

/* The line with the best names, or else the first that cannot be data. Those above it are a title.
 * `ambiguity` is set where only its words speak for it, and something speaks against it. */
static int32_t header_of_records(const sample *lines, bool *ambiguity)
{
    if (numbers_the_fields(lines) || is_rule(lines, 1) || heads_crosses(lines))
        return 0;
    int32_t width = sample_usual_width(lines, NULL);
    int32_t header = -1;
    int32_t like_data = -1; /* a line above */
    for (int32_t line = 0, best = 0; line < smaller(lines->count, MOST_TITLE_LINES + 1); line++) {
        const sample_line *candidate = &lines->lines[line];
        line_traits traits = traits_of(lines, line);
        if (traits.numbers_above_numbers > 0 && candidate->width == width)
            break;
        bool no_data = traits.texts_above_numbers > 0 || traits.words_above_digits >= 2;
        bool likely =
            traits.numbers == 0 && like_data < 0 && (no_data || traits.usual > 0 || traits.known >= 2);
        int score = traits.usual >= 2 ? 2 * traits.usual : likely;
        if (candidate->filled >= 2 && score > 0 && (score += candidate->width >= width) > best) {
            best = score;
            header = line;
            *ambiguity =
                !no_data && (like_data >= 0 ? !is_prose(lines, like_data) : has_name_among_ids(lines, line));
        }
        if (candidate->width == width && candidate->filled == width && like_data >= 0)
            break;
        like_data = candidate->width == width && candidate->filled == width ? line : like_data;
    }
    return header;
}

/* A wide table starts with its header, or with one cell above it, or with the first line of Excel's pivots.
 */
static int32_t first_wide_line(const sample *lines)
{
    if (lines->count < 3 || lines->lines[1].filled < 2)
        return 0;
    sparsum_text name = sample_field(lines, 1, 0);
    bool as_in_r = lines->lines[1].width == 2 && name.length > 0 &&
                   (is_number(name) || is_number(sample_field(lines, 1, 1)));
    return text_spells(sample_field(lines, 0, 1), "Column Labels") ||
           (lines->lines[0].width == 1 && !as_in_r);
}

/* R's write.table names no field for the names of the rows. In records, a decimal comma or a space in a title
 * makes one more field too; so there they must be distinct numbers in quotes, and commas are out. */
static bool has_row_names(const sample *lines, int32_t header, bool wide)
{
    int32_t longer = 0;
    for (int32_t line = header + 1; line < lines->count; line++) {
        sparsum_text name = sample_field(lines, line, 0);
        bool numbered = text_to_count(name) > 0 && lines->lines[line].begin[0] == '"';
        for (int32_t above = header + 1; above < line && numbered && !wide; above++)
            numbered = !text_equals(name, sample_field(lines, above, 0));
        longer += lines->lines[line].width == lines->lines[header].width + 1 && (wide || numbered);
    }
    int32_t below = lines->count - header - 1;
    return wide ? 2 * longer > below && sample_field(lines, header, 0).length > 0
                : longer > 0 && longer == below && lines->between.text[0] != ',';
}

/* Its ids are words that no other line of the sample has, or it is what pandas calls unnamed fields. */
static bool may_be_a_header(const sample *lines)
{
    for (int32_t at = 0; at < sample_width(lines, 0); at++) {
        sparsum_text word = sample_field(lines, 0, at);
        if (stem_of(word).length < word.length || sample_has_id(lines, 1, word))
            return strncmp(lines->lines[0].begin, "0,1,2", 5) == 0;
    }
    return lines->count > 2;
}

sparsum_status find_header(const char *file, const sniffing *wanted, dialect *found, sparsum_error *error)
{
    const sample *lines = &found->lines;
    bool wide = wanted->shape == TEXT_OF_NUMBERS || wanted->shape == TEXT_OF_CATEGORIES;
    bool open = wanted->header == SPARSUM_AUTO;
    bool ambiguity = false;
    found->sized = open && wanted->shape == TEXT_OF_RECORDS && has_size_line(lines);
    found->first = wide ? first_wide_line(lines) : found->sized;
    found->header = wanted->header == SPARSUM_NO || found->sized ? -1
                    : wide                                       ? found->first
                                                                 : header_of_records(lines, &ambiguity);
    for (int32_t line = 0; found->header < 0 && wanted->header == SPARSUM_YES && line < lines->count; line++)
        found->header = lines->lines[line].filled >= 2 ? line : -1;
    found->may_have_header = found->header < 0 && open && !found->sized && may_be_a_header(lines);
    if (found->header < 0)
        return SPARSUM_OK;
    if (open && wanted->shape != TEXT_OF_ITEMS &&
        (ambiguity || (wanted->shape == TEXT_OF_NUMBERS && looks_like_numbers(lines, found->header))))
        return fail_at(error, file, lines->lines[found->header].number,
                       "this line could be data or a header%s; "
                       "say " OPT(no_header) " if it is data, or else " OPT(header), found->header > 0 ? " below a title" : "");
    found->first = found->header + 1 + is_rule(lines, found->header + 1);
    found->row_names = has_row_names(lines, found->header, wide);
    return SPARSUM_OK;
}
