/* Matrix Market: coordinate or array; real, integer or pattern; general, symmetric or skew-symmetric.
 * Entries that repeat add up. */
#include <inttypes.h>
#include <stdio.h>

#include "io/formats/readers.h"
#include "io/text/numbers.h"
#include "io/text/read_records.h"
#include "table/ranks/hash_partition.h"

static const char BANNER[] = "%%MatrixMarket";

typedef struct mtx_header {
    bool array, pattern;
    bool symmetric, skew; /* a skew-symmetric matrix has both */
    int64_t size[2];      /* by sparsum_axis */
    int64_t entries;
} mtx_header;

static bool looks_like_mtx(const source *input)
{
    const char *at = input->begin;
    while (at < input->limit && (is_blank(*at) || is_line_end(*at)))
        at++;
    /* Some writers put a single % there. */
    return strncasecmp(at, BANNER, strlen(BANNER)) == 0 ||
           strncasecmp(at, BANNER + 1, strlen(BANNER + 1)) == 0;
}

/* The next line that is not empty, nor a comment unless `banner`; or after a failure an empty one. */
static sparsum_text take_header_line(source *input, bool banner)
{
    sparsum_text line;
    while (source_take_line(input, &line)) {
        line = text_trimmed(line);
        if (line.length > 0 && (banner || line.data[0] != '%'))
            return line;
    }
    source_fail(input, input->line, "the file ends before its size line");
    return line;
}

static sparsum_status read_banner(source *input, mtx_header *header)
{
    if (!looks_like_mtx(input))
        return source_fail(
            input, 1,
            "a Matrix Market file starts with %s; for a cell a line, use " OPT_IS(format, "table"), BANNER);
    sparsum_text line = take_header_line(input, true);
    take_word(&line);
    sparsum_text object = take_word(&line);
    sparsum_text layout = take_word(&line);
    sparsum_text type = take_word(&line);
    sparsum_text symmetry = take_word(&line);
    header->array = text_spells(layout, "array");
    header->pattern = text_spells(type, "pattern") && !header->array;
    header->skew = text_spells(symmetry, "skew-symmetric") && !header->pattern;
    header->symmetric =
        header->skew || text_spells(symmetry, "symmetric") || text_spells(symmetry, "hermitian");
    const sparsum_text *wrong = NULL;
    if (!text_spells(object, "matrix"))
        wrong = &object;
    else if (!header->array && !text_spells(layout, "coordinate"))
        wrong = &layout;
    else if (!header->pattern && !text_spells(type, "real") && !text_spells(type, "double") &&
             !text_spells(type, "integer") && !text_spells(type, "unsigned-integer") &&
             !text_spells(type, "unsigned"))
        wrong = &type;
    else if (!header->symmetric && !text_spells(symmetry, "general"))
        wrong = &symmetry;
    if (wrong)
        return source_fail(
            input, input->line - 1,
            "the banner says %s; sparsum reads \"matrix\", then coordinate or array, then real, "
            "integer, unsigned-integer or pattern, then general, symmetric or skew-symmetric",
            phrase_quoted(*wrong).text);
    return SPARSUM_OK;
}

static sparsum_status read_size(source *input, mtx_header *header)
{
    sparsum_text line = take_header_line(input, false);
    int64_t number = input->line - 1;
    int64_t rows = header->size[SPARSUM_ROWS] = text_to_count(take_word(&line));
    int64_t columns = header->size[SPARSUM_COLUMNS] = text_to_count(take_word(&line));
    header->entries = header->array ? 0 : text_to_count(take_word(&line));
    if (rows < 0 || columns < 0 || header->entries < 0 || take_word(&line).length > 0)
        return source_fail(input, number, "the size line must hold whole numbers: %s",
                           header->array ? "rows and columns" : "rows, columns and entries");
    if (rows > INT32_MAX || columns > INT32_MAX)
        return source_fail(input, number, "%s x %s is over the limit of 2^31 - 1 rows or columns",
                           phrase_count(rows).text, phrase_count(columns).text);
    if (header->symmetric && rows != columns)
        return source_fail(input, number, "a symmetric matrix must be square; change the banner to general");
    if (header->array)
        header->entries = header->symmetric ? rows * (rows + (header->skew ? -1 : 1)) / 2 : rows * columns;
    return SPARSUM_OK;
}

ALWAYS_INLINE const char *skip_blanks(const char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

ALWAYS_INLINE sparsum_text word_at(const char *at)
{
    const char *end = at;
    while (!is_blank(*end) && !is_line_end(*end))
        end++;
    return (sparsum_text){at, (size_t)(end - at)};
}

static void refuse_index(chunk *part, int64_t line, const mtx_header *header, int axis, const char *at)
{
    const char *name = axis == SPARSUM_ROWS ? "row" : "column";
    if (is_line_end(*at))
        chunk_fail(part, line, "the %s number is missing; is the file cut short?", name);
    else
        chunk_fail(part, line,
                   "the %s must be a whole number from 1 to %" PRId64 ", as the size line says, not %s", name,
                   header->size[axis], phrase_quoted(word_at(at)).text);
}

static void refuse_value(chunk *part, int64_t line, sparsum_text word)
{
    if (word.length == 0)
        chunk_fail(part, line,
                   "the value is missing; is the file cut short, or should its banner say pattern?");
    else
        chunk_fail(part, line, "the value %s is not a finite float32 number; correct or remove the entry",
                   phrase_quoted(word).text);
}

/* Returns the line end, or NULL after failing the chunk. */
ALWAYS_INLINE const char *parse_entry(const mtx_header *header, chunk *part, const char *at, int64_t record,
                                      int64_t line)
{
    for (int axis = 0; axis < 2 && !header->array; axis++) {
        int64_t number;
        const char *end = scan_digits(at, &number);
        if (number < 1 || number > header->size[axis] || !(is_blank(*end) || is_line_end(*end))) {
            refuse_index(part, line, header, axis, at);
            return NULL;
        }
        part->parsed.numbers[axis][record] = (int32_t)(number - 1);
        at = skip_blanks(end);
    }
    if (!header->pattern) {
        sparsum_text word = word_at(at);
        double value;
        if (!parse_plain_number(word, &value) || !narrow_to_float(value, &part->parsed.values[record])) {
            refuse_value(part, line, word);
            return NULL;
        }
        if (part->parsed.exact)
            part->parsed.exact[record][0] = exact_number_in(word, POINT_ONLY, value);
        at = skip_blanks(at + word.length);
    }
    if (is_line_end(*at))
        return at;
    chunk_fail(part, line, "%s follows the entry; correct the line or the banner",
               phrase_quoted(word_at(at)).text);
    return NULL;
}

static void parse_lines(const void *settings, chunk *part)
{
    const mtx_header header = *(const mtx_header *)settings;
    const char *at = part->begin;
    int64_t record = 0;
    int64_t line = 0;
    for (; at < part->stop; at = after_line_end(at), line++) {
        at = skip_blanks(at);
        if (*at == '%' || is_line_end(*at)) {
            while (!is_line_end(*at))
                at++;
            continue;
        }
        at = parse_entry(&header, part, at, record, line);
        if (!at)
            return;
        chunk_note_line(part, record++, line);
    }
    part->parsed.count = record;
    part->text.at = at;
    part->text.lines = line;
}

/* An array lists its columns one after another; a symmetric one, each from the diagonal down, or if it is
 * skew from below it. */
static void number_array_entries(const mtx_header *header, records *all)
{
    int64_t record = 0;
    for (int32_t column = 0; record < all->count; column++)
        for (int32_t row = header->symmetric ? column + header->skew : 0; row < header->size[SPARSUM_ROWS];
             row++, record++) {
            all->numbers[SPARSUM_ROWS][record] = row;
            all->numbers[SPARSUM_COLUMNS][record] = column;
        }
}

static sparsum_status append_mirror_image(const source *input, bool skew, sparsum_table *table)
{
    records *all = &table->records;
    int64_t stored = all->count;
    sparsum_status status = records_reserve(all, 2 * stored, all->values, false, input->context->error);
    int32_t *rows = all->numbers[SPARSUM_ROWS];
    int32_t *columns = all->numbers[SPARSUM_COLUMNS];
    uint64_t unmatched = 0;
    for (int64_t record = 0; record < stored && status == SPARSUM_OK; record++) {
        if (rows[record] == columns[record] && skew && all->values && all->values[record] != 0)
            return source_fail(
                input, records_line(all, record),
                "a skew-symmetric matrix has only zeros on its diagonal; correct the entry or the banner");
        if (rows[record] == columns[record])
            continue;
        unmatched += asymmetry(rows[record], columns[record]);
        rows[all->count] = columns[record];
        columns[all->count] = rows[record];
        if (all->values)
            all->values[all->count] = skew ? 0 - all->values[record] : all->values[record];
        if (all->exact && all->values) {
            all->exact[all->count][0] = all->exact[record][0];
            all->exact[all->count][0].negative = all->values[all->count] < 0;
        }
        all->count++;
    }
    all->mirrored_from = stored;
    all->sifted = all->count;
    if (all->count > stored && unmatched == 0 && table->repeats == SPARSUM_REPEATS_AUTO)
        return source_fail(
            input, 1,
            "a symmetric file lists one triangle, and this lists both; change the banner to general");
    return status;
}

static sparsum_status check_count(const source *input, const mtx_header *header, const records *all)
{
    int64_t count = all->count + all->dropped;
    if (count < header->entries)
        return source_fail(
            input, input->line - 1,
            "the file ends after %s of the %s entries that its size line gives; is it cut short?",
            phrase_count(count).text, phrase_count(header->entries).text);
    if (count > header->entries)
        return source_fail(input, records_input_line(all, header->entries),
                           "there are more entries than the %s that the size line gives; correct that line",
                           phrase_count(header->entries).text);
    return SPARSUM_OK;
}

static void read_mtx(source *input, const sparsum_read_options *options, sparsum_table *table)
{
    (void)options;
    mtx_header header = {0};
    read_banner(input, &header);
    read_size(input, &header);
    for (int axis = 0; axis < 2; axis++)
        ids_new_range(1, (int32_t)header.size[axis], &table->ids[axis], input->context->error);
    record_format format = {.parse = parse_lines,
                            .settings = &header,
                            .shortest_record = header.array ? 2 : 4,
                            .values = !header.pattern,
                            .unnumbered = header.array};
    /* The size line is believed only as far as the file could bear it out. */
    format.expected_records = smaller(header.entries, input->file.raw.size / format.shortest_record);
    if (read_records(input, &format, table) != SPARSUM_OK ||
        check_count(input, &header, &table->records) != SPARSUM_OK)
        return;
    if (header.array)
        number_array_entries(&header, &table->records);
    hash_partition_records(input->context, table);
    if (header.symmetric)
        append_mirror_image(input, header.skew, table);
    snprintf(table->layout, sizeof table->layout, "%s, %s, %s", header.array ? "array" : "coordinate",
             header.pattern ? "pattern" : "values",
             header.skew        ? "skew-symmetric"
             : header.symmetric ? "symmetric"
                                : "general");
}

static certainty recognize(const source *input, const sparsum_read_options *options)
{
    (void)options;
    return looks_like_mtx(input) ? SURE : UNRECOGNIZED;
}

const file_format format_mtx = {
    "Matrix Market", read_mtx, TAKES_NOTHING, IDS_MAY_BE_ALIKE, SPARSUM_REPEATS_SUM, .recognize = recognize};
