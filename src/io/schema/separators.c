#include "io/schema/separators.h"

#include "io/text/numbers.h"

/* The least likely to stand inside a field come first, and win a tie. */
static const separator SEPARATORS[] = {{"\t", 1}, {"::", 2}, {";", 1}, {",", 1}, {"|", 1}, {" ", 1}};

/* How much the lines look like a table when split this way, per line: each gains for having two ids, for a
 * number after them, and far more for a known item or the usual names of a header. */
static double plausibility(const sample *lines, const sparsum_ids *items)
{
    int score = 0;
    for (int32_t line = 0; line < lines->count; line++) {
        bool number = false;
        bool item = false;
        int names = 0;
        for (int32_t position = 0; position < sample_width(lines, line); position++) {
            sparsum_text text = sample_field(lines, line, position);
            if (separator_is_spaces(&lines->between) && text_spells(text, "|"))
                return 0;
            number |= position >= 2 && !items && is_number(text);
            item |= items && (position == 0 || !separator_is_spaces(&lines->between)) &&
                    sparsum_ids_find(items, text) >= 0;
            names += line <= MOST_TITLE_LINES && position < 64 && meaning_of(text).usual;
        }
        bool ids = sample_field(lines, line, 1).length > 0 && sample_field(lines, line, 0).length > 0;
        score +=
            ids + (number && lines->lines[line].filled >= 2) + 4 * item + (names >= 2 ? 2 * SAMPLE_LINES : 0);
    }
    return lines->count ? (double)score / lines->count : 0;
}

/* Whether the byte stands only inside numbers, as a decimal comma does. */
static bool is_only_in_numbers(const sample *lines, char byte)
{
    for (int32_t line = 0; line < lines->count; line++)
        for (int32_t position = 0; position < sample_width(lines, line); position++) {
            sparsum_text text = sample_field(lines, line, position);
            if (memchr(text.data, byte, text.length) && !is_number(text))
                return false;
        }
    return true;
}

/* Free text splits at spaces whatever the separator is, and can end in a number: "ann,Toy Story 3". */
static bool spaces_win(const sample *lines, double score, separator rival, double rivals_score)
{
    int32_t even;
    sample_usual_width(lines, &even);
    if (rivals_score < 1)
        return rivals_score < 0.75 || 4 * even > 3 * lines->count;
    return score > (double)larger(2, (int64_t)rivals_score + 1) ||
           (score == 2 && even == lines->count &&
            (rival.text[0] == '|' || is_only_in_numbers(lines, rival.text[0])));
}

static void find_in_sample(cursor text, const sparsum_ids *items, sample *lines, separator *best,
                           sparsum_error *error)
{
    double most = 0;
    for (const separator *between = SEPARATORS; between < SEPARATORS + COUNT_OF(SEPARATORS); between++) {
        sample_split(text, *between, lines, error);
        double score = plausibility(lines, items);
        if (score > most &&
            (items || !separator_is_spaces(between) || spaces_win(lines, score, *best, most))) {
            *best = *between;
            most = score;
        }
    }
}

/* How many lines have the byte; blanks count only between other bytes. */
static int64_t lines_with(cursor text, char byte)
{
    int64_t count = 0;
    for (const char *at = text.at; (at = memchr(at, byte, (size_t)(text.limit - at)));) {
        bool first = at == text.at || is_line_end(at[-1]);
        while (is_blank(*at) || *at == byte)
            at++;
        if (first && is_blank(byte))
            continue;
        count += !is_line_end(*at) || (!first && !is_blank(byte));
        while (!is_line_end(*at))
            at++;
    }
    return count;
}

/* A basket may have one item, so the whole text decides. Commas win over spaces, but a spreadsheet's
 * semicolons, tabs or bars win where they are on most lines that have either. */
static void find_in_whole(const source *input, cursor text, separator *best)
{
    int64_t most = lines_with(text, ',');
    best->text[0] = most > 0 ? ',' : ' ';
    for (const char *other = ";\t|"; *other; other++) {
        int64_t lines = lines_with(text, *other);
        if (lines > most && 2 * lines > lines_with(text, ' ')) {
            best->text[0] = *other;
            most = lines;
        }
    }
    if (best->text[0] == '|' && lines_with(text, ' ') > 0)
        source_fail(input, 0,
                    "items could be split at bars or at spaces; "
                    "say " OPT_IS(separator, "'|'") " or " OPT_IS(separator, "space"));
}

void split_at_likeliest(const source *input, cursor text, const sniffing *wanted, sample *lines)
{
    sparsum_error *error = input->context->error;
    separator best = {",", 1};
    if (wanted->separator)
        separator_parse(wanted->separator, &best, error);
    else if (wanted->shape == TEXT_OF_BASKETS)
        find_in_whole(input, text, &best);
    else
        find_in_sample(text, wanted->items, lines, &best, error);
    sample_split(text, best, lines, error);
    /* The answers to a single question may hold spaces. */
    if (wanted->shape == TEXT_OF_CATEGORIES && !wanted->separator && separator_is_spaces(&best) &&
        lines->count > 0 && lines->lines[0].width == 1)
        sample_split(text, (separator){",", 1}, lines, error);
}
