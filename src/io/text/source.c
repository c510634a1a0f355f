#include "io/text/source.h"

#include <errno.h>
#include <math.h>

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
static size_t read_bytes(source *input, char *to, size_t wanted)
{
    size_t got;
    if (bytes_read(&input->file, to, wanted, &got) == SPARSUM_BAD_DATA) {
        sparsum_error fault = *input->context->error;
        const char *end = input->buffer + input->filled + (input->utf16 ? 0 : got);
        error_pass_on(error_clear(input->context->error), &fault, input->name, line_at(input, end));
    }
    return got;
}

static sparsum_status append_utf16(source *input, size_t bytes)
{
    while (input->filled < bytes && !input->finished) {
        size_t wanted = input->encoded_bytes < ENCODED_BYTES ? ENCODED_BYTES - input->encoded_bytes : 0;
        size_t got = read_bytes(input, input->encoded + input->encoded_bytes, wanted);
        if (!context_ok(input->context))
            return context_status(input->context);
        input->encoded_bytes += got;
        char *from = input->encoded;
        char *to = input->buffer + input->filled;
        size_t room = bytes + LONGEST_CHARACTER - input->filled;
        int cause =
            iconv(input->converter, &from, &input->encoded_bytes, &to, &room) == (size_t)-1 ? errno : 0;
        input->filled = (size_t)(to - input->buffer);
        if (cause == EILSEQ || (cause == EINVAL && got < wanted))
            return source_fail(input, line_at(input, to),
                               "the UTF-16 text is damaged or cut short; save the file as UTF-8");
        memmove(input->encoded, from, input->encoded_bytes);
        input->finished = got < wanted && input->encoded_bytes == 0;
    }
    return SPARSUM_OK;
}

/* Reads until the buffer holds `bytes`. */
static sparsum_status append(source *input, size_t bytes)
{
    int64_t room = (int64_t)bytes + LONGEST_CHARACTER + 1 + SOURCE_SLACK;
    if (input->finished || input->filled >= bytes ||
        memory_reserve(&input->buffer, room, 1, input->context->error) != SPARSUM_OK)
        return context_status(input->context);
    if (input->utf16)
        return append_utf16(input, bytes);
    input->filled += read_bytes(input, input->buffer + input->filled, bytes - input->filled);
    input->finished = input->filled < bytes;
    return context_status(input->context);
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

static sparsum_status refuse_long_line(const source *input)
{
    return source_fail(
        input, input->line,
        "the line is over the limit of 64 MiB; is this a text file, and are its quotes closed?");
}

sparsum_status source_fill(source *input, size_t bytes)
{
    if (!context_ok(input->context))
        return context_status(input->context);
    input->filled -= (size_t)(input->begin - input->buffer);
    memmove(input->buffer, input->begin, input->filled);
    for (;; bytes = (size_t)smaller(2 * (int64_t)input->filled, LONGEST_LINE + 2)) {
        sparsum_status status = append(input, bytes);
        find_limit(input);
        if (status != SPARSUM_OK || input->finished || input->limit > input->begin)
            return status;
        if (input->filled >= LONGEST_LINE + 2)
            return refuse_long_line(input);
    }
}

sparsum_status source_take_all(source *input)
{
    while (context_ok(input->context) && !input->finished)
        source_fill(input, 2 * input->filled);
    return context_status(input->context);
}

void source_replace(source *input, char *text, size_t bytes)
{
    memory_free(input->buffer);
    input->buffer = text;
    input->filled = bytes;
    input->finished = true;
    find_limit(input);
}

sparsum_status source_widen(source *input)
{
    int64_t held = input->buffer + input->filled - input->begin;
    if (held >= LONGEST_LINE + 2)
        return refuse_long_line(input);
    return source_fill(input, (size_t)smaller(2 * held, LONGEST_LINE + 2));
}

bool source_take_line(source *input, sparsum_text *line)
{
    *line = text_of("");
    if (input->begin == input->limit)
        source_fill(input, FIRST_WINDOW);
    if (!context_ok(input->context) || input->begin == input->limit)
        return false;
    const char *end = input->begin;
    while (!is_line_end(*end))
        end++;
    *line = (sparsum_text){input->begin, (size_t)(end - input->begin)};
    input->begin = after_line_end(end);
    input->line++;
    return true;
}

bool source_can_seek(const source *input)
{
    return input->file.raw.size > 0 && !input->file.decompressor && !input->utf16 && !input->finished;
}

int64_t source_offset(const source *input)
{
    return input->file.raw.position - (input->buffer + input->filled - input->begin);
}

int64_t source_next_line(const source *input, int64_t offset)
{
    enum { STEP = 1 << 10 };
    const raw_file *file = &input->file.raw;
    for (int64_t first = offset - 1; first < file->size && context_ok(input->context); first += STEP) {
        char bytes[STEP + 1] = {0};
        read_in_parallel(input->context, file->descriptor, input->name, bytes, first,
                         smaller(STEP + 1, file->size - first));
        for (const char *at = bytes; at < bytes + STEP; at++)
            if (is_line_end(*at))
                return first + (after_line_end(at) - bytes);
    }
    return file->size;
}

sparsum_status source_seek(source *input, int64_t begin, int64_t end, int64_t line)
{
    input->file.raw.position = begin;
    input->file.raw.end = end;
    input->begin = input->limit = input->buffer;
    input->filled = 0;
    input->finished = false;
    input->line = line;
    return source_fill(input, FIRST_WINDOW);
}

sparsum_status source_progress(source *input)
{
    double share =
        input->file.raw.size ? (double)input->file.raw.position / (double)input->file.raw.size : -1;
    return context_progress(input->context, "reading",
                            input->parts ? (input->part + fmax(share, 0)) / input->parts->count : share);
}

/* Turns the bytes read so far, which start with a UTF-16 byte order mark, back into input. */
static sparsum_status start_utf16(source *input)
{
    input->converter = iconv_open("UTF-8", "UTF-16");
    input->utf16 = (intptr_t)input->converter != -1;
    if (!input->utf16)
        return fail_errno(input->context->error, input->name, "convert its UTF-16");
    input->encoded = input->buffer;
    input->encoded_bytes = input->filled;
    input->buffer = NULL;
    input->filled = 0;
    input->finished = false;
    return append(input, FIRST_WINDOW);
}

sparsum_status source_open(sparsum_context *context, const char *path, source *input)
{
    *input = (source){.context = context, .line = 1};
    bytes_open(context, path, &input->file);
    input->name = input->file.raw.name;
    if (append(input, FIRST_WINDOW) == SPARSUM_OK &&
        (!memcmp(input->buffer, "\xff\xfe", 2) || !memcmp(input->buffer, "\xfe\xff", 2)))
        start_utf16(input);
    if (context_ok(context))
        input->begin = input->buffer + (memcmp(input->buffer, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    return source_fill(input, FIRST_WINDOW);
}

void source_close(source *input)
{
    bytes_close(&input->file);
    if (input->utf16)
        iconv_close(input->converter);
    memory_free(input->header);
    memory_free(input->encoded);
    memory_free(input->buffer);
}
