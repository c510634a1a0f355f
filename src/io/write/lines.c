#include "io/write/lines.h"

#include <math.h>

#include "base/digits.h"
#include "base/escape.h"
#include "base/memory.h"
#include "io/text/apostrophes.h"
#include "table/ids/ids.h"

enum { WIDEST_PADDING = 60, COLUMN_GAP = 2 };

/* Quoted as RFC 4180 asks, and also where a reader would drop spaces around the field. */
static char *put_delimited(char *out, sparsum_text text, char between, bool apostrophe)
{
    bool quoted = text.length > 0 && (is_blank(text.data[0]) || is_blank(text.data[text.length - 1]));
    for (size_t at = 0; at < text.length; at++) {
        char byte = text.data[at];
        out[at] = byte;
        quoted |= (byte == between) | (byte == '"') | (byte == '\n') | (byte == '\r');
    }
    if (!quoted && !apostrophe)
        return out + text.length;
    if (quoted)
        *out++ = '"';
    if (apostrophe)
        *out++ = '\'';
    for (size_t at = 0; at < text.length; at++) {
        if (text.data[at] == '"')
            *out++ = '"';
        *out++ = text.data[at];
    }
    if (quoted)
        *out++ = '"';
    return out;
}

ALWAYS_INLINE char *put_text(char *out, sparsum_text text, sparsum_style style, int64_t *guarded)
{
    if (style == SPARSUM_STYLE_TSV)
        return put_delimited(out, text, '\t', false);
    if (style == SPARSUM_STYLE_ALIGNED)
        return put_escaped(out, ESCAPE_BYTES * text.length, text);
    bool formula = style == SPARSUM_STYLE_SPREADSHEET && needs_apostrophe(text);
    *guarded += formula;
    return put_delimited(out, text, ',', formula);
}

/* Whether no set with this name needs quotes or an apostrophe. */
static bool is_plain(sparsum_text name, sparsum_style style)
{
    char between = style == SPARSUM_STYLE_TSV ? '\t' : ',';
    if (style == SPARSUM_STYLE_ALIGNED || name.length == 0 || is_blank(name.data[0]) ||
        is_blank(name.data[name.length - 1]) || (between == ',' && strchr("=@+-'", name.data[0])))
        return false;
    for (size_t at = 0; at < name.length; at++)
        if (name.data[at] == between || name.data[at] == '"' || is_line_end(name.data[at]))
            return false;
    return true;
}

/* Unless it is plain, a set is spelt beyond where its escaped text can reach. */
static char *put_set(char *out, const spelling *names, const set_column *sets, int64_t row,
                     sparsum_style style, int64_t *guarded)
{
    if (names->plain)
        return spell_set(names, sets->sets, set_of_row(sets, row), out);
    char *text = out + ESCAPE_BYTES * spelling_bytes(names, sets->sets, set_of_row(sets, row));
    char *end = spell_set(names, sets->sets, set_of_row(sets, row), text);
    return put_text(out, (sparsum_text){text, (size_t)(end - text)}, style, guarded);
}

/* Row -1 is the header. */
ALWAYS_INLINE char *put_cell(char *out, const line_format *format, int32_t index, int64_t row,
                             sparsum_style style, int64_t *guarded)
{
    const sparsum_column *column = &format->columns[index];
    int64_t at = row * column->stride;
    if (row < 0)
        return put_text(out, text_of(column->name), style, guarded);
    if (column->type == SPARSUM_SET)
        return put_set(out, &format->spellings[index], column->values, row, style, guarded);
    if (column->type == SPARSUM_FLOAT32)
        return isinf(((const float *)column->values)[at])
                   ? out
                   : digits_of_float(out, ((const float *)column->values)[at]);
    if (column->type == SPARSUM_FLOAT64)
        return digits_of_rough(out, ((const double *)column->values)[at]);
    if (column->type == SPARSUM_TEXT)
        return put_text(out, ((const sparsum_text *)column->values)[at], style, guarded);
    int32_t number = ((const int32_t *)column->values)[at];
    if (column->type == SPARSUM_INT32)
        return digits_of_integer(out, number);
    if (!column->ids->offsets)
        return digits_of_integer(out, (int64_t)column->ids->first_number + number);
    return put_text(out, ids_text(column->ids, number), style, guarded);
}

/* One for each UTF-8 character; two for those of East Asian scripts and emoji, told by the first byte. */
static int32_t terminal_cells(const char *begin, const char *end)
{
    int32_t cells = 0;
    for (const unsigned char *at = (const unsigned char *)begin; at < (const unsigned char *)end; at++)
        cells += ((*at & 0xc0) != 0x80) + ((*at >= 0xe3 && *at <= 0xed) || *at == 0xf0);
    return cells;
}

ALWAYS_INLINE char *put_line(const line_format *format, int64_t row, sparsum_style style, char *out,
                             int64_t *guarded)
{
    for (int32_t index = 0; index < format->width; index++) {
        const char *begin = out;
        out = put_cell(out, format, index, row, style, guarded);
        if (index == format->width - 1) {
            *out++ = '\n';
        } else if (style == SPARSUM_STYLE_ALIGNED) {
            int64_t spaces =
                larger(0, format->column_widths[index] - terminal_cells(begin, out)) + COLUMN_GAP;
            memset(out, ' ', (size_t)spaces);
            out += spaces;
        } else {
            *out++ = style == SPARSUM_STYLE_TSV ? '\t' : ',';
        }
    }
    return out;
}

static void prepare_concept_lines(line_format *format, sparsum_error *error)
{
    if (format->style != SPARSUM_STYLE_TSV || format->width != 2 ||
        format->columns[0].type != SPARSUM_INT32 || format->columns[0].stride != 1 ||
        !format->spellings[1].plain)
        return;
    format->small_numbers = memory_new(SMALL_NUMBERS, sizeof *format->small_numbers, error);
    for (int32_t number = 0; format->small_numbers && number < SMALL_NUMBERS; number++) {
        char text[DIGITS_ROOM];
        char *end = digits_of_integer(text, number);
        *end++ = '\t';
        text[7] = (char)(end - text);
        memcpy(&format->small_numbers[number], text, 8);
    }
}

sparsum_status lines_prepare(line_format *format, sparsum_error *error)
{
    format->column_widths = memory_new(format->width, sizeof *format->column_widths, error);
    format->spellings = memory_new(format->width, sizeof *format->spellings, error);
    if (!format->spellings)
        return error->status;
    for (int32_t index = 0; index < format->width; index++) {
        const sparsum_column *column = &format->columns[index];
        spelling *names = &format->spellings[index];
        if (column->type != SPARSUM_SET)
            continue;
        names->plain = spelling_make(column->ids, column->values, names, error) == SPARSUM_OK;
        for (int32_t number = 0; number < column->ids->count && names->plain; number++)
            names->plain = is_plain(spelling_of(names, number), format->style);
    }
    prepare_concept_lines(format, error);
    return error->status;
}

void lines_release(line_format *format)
{
    for (int32_t index = 0; format->spellings && index < format->width; index++)
        spelling_release(&format->spellings[index]);
    memory_free(format->spellings);
    memory_free(format->small_numbers);
    memory_free(format->column_widths);
}

static int64_t longest_set(const spelling *names, const set_column *sets, int64_t rows)
{
    int64_t longest = 0;
    for (int64_t row = 0; row < (sets->sets->words ? smaller(rows, 1) : rows); row++)
        longest = larger(longest, spelling_bytes(names, sets->sets, set_of_row(sets, row)));
    return names->plain ? longest : (ESCAPE_BYTES + 1) * longest;
}

char *lines_put_header(const line_format *format, char *out)
{
    int64_t guarded = 0;
    return lines_put_rows(format, -1, 0, out, &guarded);
}

char *lines_put_rows(const line_format *format, int64_t begin, int64_t end, char *out, int64_t *guarded)
{
    if (format->small_numbers && begin >= 0)
        return SIMD_PICK(format->isa, concept_lines)->put(format, begin, end, out);
    for (int64_t row = begin; row < end; row++)
        out = format->style == SPARSUM_STYLE_TSV ? put_line(format, row, SPARSUM_STYLE_TSV, out, guarded)
                                                 : put_line(format, row, format->style, out, guarded);
    return out;
}

void lines_measure(const line_format *format, int64_t rows, char *scratch)
{
    for (int32_t index = 0; index < format->width; index++)
        for (int64_t row = -1, guarded = 0; row < rows; row++) {
            const char *end = put_cell(scratch, format, index, row, SPARSUM_STYLE_ALIGNED, &guarded);
            int64_t cells = smaller(terminal_cells(scratch, end), WIDEST_PADDING);
            format->column_widths[index] = (int32_t)larger(format->column_widths[index], cells);
        }
}

int64_t lines_longest(const line_format *format, int64_t rows)
{
    bool aligned = format->style == SPARSUM_STYLE_ALIGNED;
    int64_t bytes = 0;
    for (int32_t index = 0; index < format->width; index++) {
        const sparsum_column *column = &format->columns[index];
        int64_t longest = larger((int64_t)strlen(column->name), column->ids ? column->ids->longest : 0);
        for (int64_t row = 0; row < rows && column->type == SPARSUM_TEXT; row++)
            longest =
                larger(longest, (int64_t)((const sparsum_text *)column->values)[row * column->stride].length);
        bytes += larger(DIGITS_ROOM, aligned ? ESCAPE_BYTES * longest : 2 * longest + 3);
        if (column->type == SPARSUM_SET)
            bytes += longest_set(&format->spellings[index], column->values, rows);
        bytes += aligned ? WIDEST_PADDING + COLUMN_GAP : 1;
    }
    return bytes;
}
