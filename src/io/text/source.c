#include "io/text/source.h"

#include <errno.h>

#include "base/memory.h"
#include "base/portable.h"
#include "base/text.h"

enum { FIRST_WINDOW = 256 << 10, ENCODED_BYTES = 64 << 10, LONGEST_CHARACTER = 4 };

/* The line that the byte at `end` of the window is on. */
static int64_t line_at(const source *input, const char *end)
{
    int64_t line = input->line;
    for (const char *at = input->buffer; at < end; at++)
        line += *at == '\n' || (*at == '\r' && (at + 1 == end || at[1] != '\n'));
    return line;
}

/* Reads `wanted` bytes, or fewer at the end of the input. */
static sparsum_status read_bytes(source *input, char *to, size_t wanted, size_t *got, sparsum_error *error)
{
    sparsum_error fault = {0};
    sparsum_status status = bytes_read(&input->file, to, wanted, got, &fault);
    bool placed = status == SPARSUM_BAD_DATA;
    const char *end = input->buffer + input->filled + (input->utf16 ? 0 : *got);
    error_pass_on(error, &fault, placed ? input->name : NULL, placed ? line_at(input, end) : 0);
    return status;
}

static sparsum_status append_utf16(source *input, size_t bytes, sparsum_error *error)
{
    while (input->filled < bytes && !input->finished) {
        size_t got = 0;
        size_t wanted = input->encoded_bytes < ENCODED_BYTES ? ENCODED_BYTES - input->encoded_bytes : 0;
        sparsum_status status = read_bytes(input, input->encoded + input->encoded_bytes, wanted, &got, error);
        if (status != SPARSUM_OK)
            return status;
        input->encoded_bytes += got;
        char *from = input->encoded;
        char *to = input->buffer + input->filled;
        size_t room = bytes + LONGEST_CHARACTER - input->filled;
        int cause =
            iconv(input->converter, &from, &input->encoded_bytes, &to, &room) == (size_t)-1 ? errno : 0;
        input->filled = (size_t)(to - input->buffer);
        if (cause == EILSEQ || (cause == EINVAL && got < wanted))
            return fail_at(error, input->name, line_at(input, to),
                           "the UTF-16 text is damaged or cut short; save the file as UTF-8");
        memmove(input->encoded, from, input->encoded_bytes);
        input->finished = got < wanted && input->encoded_bytes == 0;
    }
    return SPARSUM_OK;
}

/* Reads until the buffer holds `bytes`. */
static sparsum_status append(source *input, size_t bytes, sparsum_error *error)
{
    if (input->finished || input->filled >= bytes)
        return SPARSUM_OK;
    sparsum_status status =
        memory_reserve(&input->buffer, (int64_t)bytes + LONGEST_CHARACTER + 1 + SOURCE_SLACK, 1, error);
    if (status != SPARSUM_OK)
        return status;
    if (input->utf16)
        return append_utf16(input, bytes, error);
    size_t got = 0;
    status = read_bytes(input, input->buffer + input->filled, bytes - input->filled, &got, error);
    input->filled += got;
    input->finished = input->filled < bytes;
    return status;
}

static void find_limit(source *input)
{
    char *end = input->buffer + input->filled;
    if (input->finished && input->filled > 0 && !is_line_end(end[-1])) {
        *end++ = '\n';
        input->filled++;
    }
    *end = '\0';
    if (!input->finished && end > input->buffer && end[-1] == '\r')
        end--; /* its LF may be still to come */
    while (end > input->buffer && !is_line_end(end[-1]))
        end--;
    input->begin = input->buffer;
    input->limit = end;
}

static sparsum_status refuse_long_line(const source *input, sparsum_error *error)
{
    return fail_at(error, input->name, input->line,
                   "the line is over the limit of 64 MiB; is this a text file, and are its quotes closed?");
}

sparsum_status source_fill(source *input, size_t bytes, sparsum_error *error)
{
    input->filled -= (size_t)(input->begin - input->buffer);
    memmove(input->buffer, input->begin, input->filled);
    for (;; bytes = (size_t)smaller(2 * (int64_t)input->filled, LONGEST_LINE + 2)) {
        sparsum_status status = append(input, bytes, error);
        find_limit(input);
        if (status != SPARSUM_OK || input->finished || input->limit > input->begin)
            return status;
        if (input->filled >= LONGEST_LINE + 2)
            return refuse_long_line(input, error);
    }
}

sparsum_status source_take_all(source *input, sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    while (status == SPARSUM_OK && !input->finished)
        status = source_fill(input, 2 * input->filled, error);
    return status;
}

sparsum_status source_widen(source *input, sparsum_error *error)
{
    int64_t held = input->buffer + input->filled - input->begin;
    if (held >= LONGEST_LINE + 2)
        return refuse_long_line(input, error);
    return source_fill(input, (size_t)smaller(2 * held, LONGEST_LINE + 2), error);
}

sparsum_status source_take_line(source *input, sparsum_text *line, sparsum_error *error)
{
    *line = (sparsum_text){NULL, 0};
    sparsum_status status =
        input->begin < input->limit ? SPARSUM_OK : source_fill(input, FIRST_WINDOW, error);
    if (status != SPARSUM_OK || input->begin == input->limit)
        return status;
    const char *end = input->begin;
    while (!is_line_end(*end))
        end++;
    *line = (sparsum_text){input->begin, (size_t)(end - input->begin)};
    input->begin = after_line_end(end);
    input->line++;
    return SPARSUM_OK;
}

sparsum_status source_progress(source *input)
{
    return context_progress(input->context, "reading",
                            input->size ? (double)input->file.position / (double)input->size : -1);
}

/* Turns the bytes read so far, which start with a UTF-16 byte order mark, back into input. */
static sparsum_status start_utf16(source *input, sparsum_error *error)
{
    input->converter = iconv_open("UTF-8", "UTF-16");
    input->utf16 = (intptr_t)input->converter != -1;
    if (!input->utf16)
        return fail_errno(error, input->name, "convert its UTF-16");
    input->encoded = input->buffer;
    input->encoded_bytes = input->filled;
    input->buffer = NULL;
    input->filled = 0;
    input->finished = false;
    return append(input, FIRST_WINDOW, error);
}

sparsum_status source_open(sparsum_context *context, const char *path, source *input)
{
    *input = (source){.context = context, .line = 1};
    sparsum_status status = bytes_open(context, path, &input->file);
    input->name = input->file.name;
    input->size = input->file.size;
    status = UNTIL_FAILURE(status, append(input, FIRST_WINDOW, context->error));
    if (status == SPARSUM_OK &&
        (!memcmp(input->buffer, "\xff\xfe", 2) || !memcmp(input->buffer, "\xfe\xff", 2)))
        status = start_utf16(input, context->error);
    if (status != SPARSUM_OK)
        return status;
    input->begin = input->buffer + (memcmp(input->buffer, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    return source_fill(input, FIRST_WINDOW, context->error);
}

void source_close(source *input)
{
    bytes_close(&input->file);
    if (input->utf16)
        iconv_close(input->converter);
    memory_free(input->encoded);
    memory_free(input->buffer);
}
