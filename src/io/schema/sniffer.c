#include "io/schema/sniffer.h"

#include "base/memory.h"
#include "io/schema/header.h"
#include "io/schema/next_part.h"
#include "io/schema/separators.h"
#include "io/text/apostrophes.h"

enum { SAMPLE_BYTES = 256 << 10 };

/* The lines at the top that start with a mark. */
typedef struct comments {
    cursor last;    /* the last of them, or NULL */
    cursor hashtag; /* where those such as "#tea" begin that no sure comment follows, or NULL */
    cursor body;    /* what follows them all */
} comments;

static sparsum_text take_line(cursor *text)
{
    const char *end = text->at;
    while (!is_line_end(*end))
        end++;
    sparsum_text line = {text->at, (size_t)(end - text->at)};
    text->at = after_line_end(end);
    text->lines++;
    return line;
}

static bool starts_with(sparsum_text line, const char *start)
{
    return strncmp(line.data, start, strlen(start)) == 0;
}

typedef enum line_kind { A_COMMENT, A_HASHTAG, NO_COMMENT } line_kind;

/* In baskets, any item may start with a mark. SPMF describes its items after an @. */
static line_kind kind_of_line(sparsum_text line, text_shape shape)
{
    if (starts_with(line, "# ") || (line.length == 5 && starts_with(line, "sep=")))
        return A_COMMENT;
    if (shape == TEXT_OF_BASKETS || shape == TEXT_OF_ITEMS)
        return starts_with(line, "@CONVERTED_FROM_") || starts_with(line, "@ITEM=") ? A_COMMENT : NO_COMMENT;
    if (line.data[0] != '#')
        return line.data[0] == '%' ? A_COMMENT : NO_COMMENT;
    /* "#,user,item" is a header, whose first field counts the lines. */
    if (line.length > 2 && (line.data[1] == ',' || line.data[1] == ';') && line.data[2] != line.data[1])
        return NO_COMMENT;
    return is_letter(line.data[1]) || is_digit(line.data[1]) || line.data[1] == '_' ? A_HASHTAG : A_COMMENT;
}

static comments find_comments(const source *input, text_shape shape)
{
    comments top = {.body = {input->begin, input->limit, .lines = input->line}};
    for (cursor text = top.body; text.at < text.limit; top.body = text) {
        sparsum_text line = text_trimmed(take_line(&text));
        if (line.length == 0)
            continue;
        line_kind kind = kind_of_line(line, shape);
        if (kind == NO_COMMENT)
            break;
        top.last = top.body;
        top.hashtag = kind == A_COMMENT ? (cursor){0} : top.hashtag.at ? top.hashtag : top.body;
    }
    return top;
}

/* Fills the window until it has all comments that could be more than that, and enough lines after them. */
static comments pass_comments(source *input, text_shape shape)
{
    for (;;) {
        if (shape >= TEXT_OF_BASKETS)
            source_take_all(input);
        else
            source_fill(input, SAMPLE_BYTES);
        comments top = find_comments(input, shape);
        cursor kept = top.hashtag.at ? top.hashtag : top.last.at ? top.last : top.body;
        if (kept.at == input->begin && top.body.at == input->limit && !top.hashtag.at)
            kept = top.body;
        if (input->finished || kept.at == input->begin || !context_ok(input->context))
            return top;
        input->begin = kept.at;
        input->line = kept.lines;
    }
}

/* KONECT's first line is the kind of graph, and the kind of its weights. */
static void read_konect_line(const source *input, dialect *found)
{
    static const char *const WEIGHTS[] = {"",        "unweighted",      "positive", "posweighted",
                                          "signed",  "multisigned",     "weighted", "multiweighted",
                                          "dynamic", "multiposweighted"};
    cursor text = {input->begin, input->limit, .lines = 0};
    sparsum_text line = text.at < text.limit ? take_line(&text) : text_of("");
    bool marked = text_spells(take_word(&line), "%");
    sparsum_text kind = take_word(&line);
    for (int at = 0; at < COUNT_OF(WEIGHTS) && marked; at++)
        if (text_spells(text_trimmed(line), WEIGHTS[at])) {
            found->bipartite = text_spells(kind, "bip");
            found->directed = text_spells(kind, "asym");
        }
}

/* Whether ids start with # elsewhere than at the start of the comments' lines. */
static bool has_hashtags(const sample *lines, const char *body)
{
    for (int32_t line = 0; line < lines->count; line++)
        for (int32_t at = lines->lines[line].begin < body; at < 2; at++)
            if (sample_field(lines, line, at).length > 1 && sample_field(lines, line, at).data[0] == '#')
                return true;
    return false;
}

/* The last comment is the header if the text has no other, and it names each field. Between spaces, or after
 * one, it could be any sentence: there it needs usual names. */
static bool is_header_behind_mark(const sample *lines, bool spaced, text_shape shape)
{
    if (lines->count < 2 || lines->lines[0].width != sample_usual_width(lines, NULL) ||
        lines->lines[0].width != lines->lines[1].width || lines->lines[0].width < 2)
        return false;
    line_traits traits = traits_of(lines, 0);
    if (separator_is_spaces(&lines->between))
        return !spaced && traits.usual == lines->lines[0].width;
    bool named = traits.usual >= 2 || (!spaced && (traits.known >= 2 || traits.texts_above_numbers > 0));
    return traits.numbers == 0 && (named || (shape == TEXT_OF_NUMBERS && traits.texts_above_numbers > 1));
}

/* Whether a line that starts like "#tea" has the fields of those after the comments. */
static bool is_shaped_like_data(const sample *lines, const char *body)
{
    int32_t line = 0;
    while (line + 1 < lines->count && lines->lines[line + 1].begin < body)
        line++;
    line_traits traits = traits_of(lines, line);
    return lines->lines[line].width == sample_usual_width(lines, NULL) && traits.texts_above_numbers == 0 &&
           traits.numbers == traits.numbers_above_numbers && traits.words_above_digits < 2;
}

/* For text without a header of its own: samples it again with the comments that are a header or data. */
static void weigh_comments(const source *input, comments top, sniffing *wanted, sample *lines)
{
    sparsum_error *error = input->context->error;
    cursor names = top.last;
    names.at += strspn(names.at, " \t") + 1;
    bool spaced = *names.at == ' ';
    sample_split(names, lines->between, lines, error);
    if (names.at[-1] == '#' && is_header_behind_mark(lines, spaced, wanted->shape)) {
        wanted->header = wanted->header == SPARSUM_NO ? SPARSUM_NO : SPARSUM_YES;
        sample_split(wanted->header == SPARSUM_NO ? top.body : names, lines->between, lines, error);
        return;
    }
    if (top.hashtag.at)
        sample_split(top.hashtag, lines->between, lines, error);
    if (!top.hashtag.at || lines->count == 0 || !is_shaped_like_data(lines, top.body.at))
        sample_split(top.body, lines->between, lines, error);
    else if (wanted->header == SPARSUM_AUTO && !has_hashtags(lines, top.body.at))
        source_fail(input, top.hashtag.lines,
                    "this could be a comment, or data whose id starts with #; "
                    "say " OPT(no_header) " if it is data, or else put a space after the #");
}

static sparsum_status refuse_unsampled(const source *input, const sample *lines)
{
    cursor text = lines->rest;
    if (text.at == text.limit)
        return source_fail(input, 0, "there is no data: the file is empty, or all comments");
    field_end ending = FIELD_SEPARATOR;
    for (token found; ending == FIELD_SEPARATOR;)
        ending = next_field_in_full(&text, &lines->between, &found);
    return source_fail(input, lines->rest.lines, "%s", field_problem(ending));
}

static sparsum_status list_fields(const source *input, sparsum_date_order dates, dialect *found)
{
    const sample *lines = &found->lines;
    const sample_line *top = &lines->lines[found->header >= 0 ? found->header : found->first];
    field_list *fields = &found->fields;
    found->width = top->width + found->row_names;
    found->own_csv = found->header >= 0 && is_own_csv_header(top->begin);
    *fields = (field_list){input->context,
                           input->name,
                           top->number,
                           input->line,
                           .named = found->header >= 0,
                           .numbered = found->header == 0 && counts_from(lines) >= 0,
                           .count = (int32_t)smaller(found->width, SAMPLE_FIELDS)};
    fields->at = memory_new(fields->count, sizeof *fields->at, input->context->error);
    if (!fields->at)
        return SPARSUM_NO_MEMORY;
    for (int32_t at = 0; at < fields->count; at++)
        fields->at[at].name =
            sample_field(lines, fields->named ? found->header : lines->count, at - found->row_names);
    fields_describe(fields, lines, found->first, dates);
    return SPARSUM_OK;
}

static bool has_own_header(const sniffing *wanted, dialect *found)
{
    if (wanted->shape != TEXT_OF_RECORDS)
        return wanted->shape != TEXT_OF_NUMBERS || !looks_like_numbers(&found->lines, 0);
    return find_header("", &(sniffing){.shape = TEXT_OF_RECORDS}, found, NULL) != SPARSUM_OK ||
           found->header >= 0 || found->sized;
}

sparsum_status sniff(source *input, sniffing wanted, dialect *found)
{
    *found = (dialect){.header = -1};
    sample *lines = &found->lines;
    find_telling_part(input);
    read_konect_line(input, found);
    comments top = pass_comments(input, wanted.shape);
    bool all_hashtags = top.hashtag.at && top.body.at == top.body.limit;
    cursor text = all_hashtags ? top.hashtag : top.body;
    if (wanted.shape == TEXT_OF_BASKETS && wanted.header == SPARSUM_YES && text.at < text.limit)
        take_line(&text);
    split_at_likeliest(input, text, &wanted, lines);
    if (lines->count > 0 && top.last.at && !all_hashtags && wanted.shape < TEXT_OF_BASKETS &&
        !has_own_header(&wanted, found))
        weigh_comments(input, top, &wanted, lines);
    if (!context_ok(input->context))
        return context_status(input->context);
    if (wanted.shape == TEXT_OF_BASKETS || (wanted.shape == TEXT_OF_ITEMS && lines->count == 0)) {
        input->begin = text.at;
        input->line = text.lines;
        return SPARSUM_OK;
    }
    if (lines->count == 0)
        return refuse_unsampled(input, lines);
    found->row_names = false;
    sparsum_status status = find_header(input->name, &wanted, found, input->context->error);
    dialect_seek(found, found->first, input);
    remember_top(input, found);
    return status == SPARSUM_OK ? list_fields(input, wanted.dates, found) : status;
}

void dialect_seek(const dialect *found, int32_t line, source *input)
{
    const sample *lines = &found->lines;
    input->begin = line < lines->count ? lines->lines[line].begin : lines->rest.at;
    input->line = line < lines->count ? lines->lines[line].number : lines->rest.lines;
}

void dialect_release(dialect *found)
{
    memory_free(found->lines.fields);
    memory_free(found->fields.at);
}
