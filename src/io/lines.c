#include "io/lines.h"

#include "base/digits.h"
#include "base/portable.h"
#include "io/numbers.h"
#include "table/ids.h"

enum { WIDEST_PADDING = 60, COLUMN_GAP = 2, ESCAPE_BYTES = 4 };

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

static bool would_run_as_formula(sparsum_text text)
{
    if (text.length == 0)
        return false;
    sparsum_text content = text_trimmed(text);
    int first = content.length > 0 ? (unsigned char)content.data[0] : ' ';
    return text.data[0] == '\t' || text.data[0] == '\r' || first == '=' || first == '@' ||
           ((first == '+' || first == '-') && !is_number(content, false));
}

/* A terminal obeys control characters, also the C1 set, which UTF-8 starts with 0xc2. */
static char *put_escaped(char *out, sparsum_text text)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    for (size_t at = 0; at < text.length; at++) {
        bool in_c1 =
            (bytes[at] == 0xc2 && at + 1 < text.length && (bytes[at + 1] & 0xe0) == 0x80) ||
            ((bytes[at] & 0xe0) == 0x80 && (at == 0 || bytes[at - 1] == 0xc2 || bytes[at - 1] < 0x80));
        if (bytes[at] < ' ' || bytes[at] == 0x7f || in_c1) {
            *out++ = '\\';
            *out++ = 'x';
            *out++ = "0123456789abcdef"[bytes[at] >> 4];
            *out++ = "0123456789abcdef"[bytes[at] & 15];
        } else {
            *out++ = (char)bytes[at];
        }
    }
    return out;
}

ALWAYS_INLINE char *put_text(char *out, sparsum_text text, sparsum_style style, int64_t *guarded)
{
    if (style == SPARSUM_STYLE_TSV)
        return put_delimited(out, text, '\t', false);
    if (style == SPARSUM_STYLE_ALIGNED)
        return put_escaped(out, text);
    bool formula = would_run_as_formula(text);
    *guarded += formula;
    return put_delimited(out, text, ',', formula);
}

/* Row -1 is the header. */
ALWAYS_INLINE char *put_cell(char *out, const sparsum_column *column, int64_t row, sparsum_style style,
                             int64_t *guarded)
{
    int64_t at = row * column->stride;
    if (row < 0)
        return put_text(out, text_of(column->name), style, guarded);
    if (column->type == SPARSUM_FLOAT32)
        return digits_of_float(out, ((const float *)column->values)[at]);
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
        out = put_cell(out, &format->columns[index], row, style, guarded);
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

char *lines_put_header(const line_format *format, char *out)
{
    int64_t guarded = 0;
    return lines_put_rows(format, -1, 0, out, &guarded);
}

char *lines_put_rows(const line_format *format, int64_t begin, int64_t end, char *out, int64_t *guarded)
{
    for (int64_t row = begin; row < end; row++)
        out = format->style == SPARSUM_STYLE_TSV ? put_line(format, row, SPARSUM_STYLE_TSV, out, guarded)
                                                 : put_line(format, row, format->style, out, guarded);
    return out;
}

void lines_measure(const line_format *format, int64_t rows, char *scratch)
{
    for (int32_t index = 0; index < format->width; index++)
        for (int64_t row = -1, guarded = 0; row < rows; row++) {
            const char *end =
                put_cell(scratch, &format->columns[index], row, SPARSUM_STYLE_ALIGNED, &guarded);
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
        bytes += aligned ? WIDEST_PADDING + COLUMN_GAP : 1;
    }
    return bytes;
}
