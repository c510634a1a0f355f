#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/portable.h"
#include "base/text.h"

enum { FIRST_WINDOW = 256 << 10, THREAD_BYTES = 256 << 10, ENCODED_BYTES = 64 << 10, LONGEST_CHARACTER = 4 };

/* 0, or the errno of the failure; a file that ends early gives ENODATA. */
static int read_exactly(int descriptor, char *to, int64_t offset, int64_t bytes)
{
    while (bytes > 0) {
        ssize_t got = pread(descriptor, to, (size_t)bytes, offset);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return got < 0 ? errno : ENODATA;
        to += got;
        offset += got;
        bytes -= got;
    }
    return 0;
}

sparsum_status read_in_parallel(const sparsum_context *context, int descriptor, const char *name, void *to,
                                int64_t offset, int64_t bytes, sparsum_error *error)
{
    int cause = 0;
    int threads = context_threads(context, bytes, THREAD_BYTES);
#pragma omp parallel for reduction(max : cause) num_threads(threads)
    for (int part = 0; part < threads; part++) {
        int64_t at = bytes * part / threads;
        int failure =
            read_exactly(descriptor, (char *)to + at, offset + at, bytes * (part + 1) / threads - at);
        cause = failure ? failure : cause;
    }
    errno = cause;
    return cause ? fail_errno(error, name, "read it") : SPARSUM_OK;
}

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
    if (!input->stream) {
        *got = (size_t)smaller((int64_t)wanted, input->size - input->position);
        input->position += (int64_t)*got;
        return read_in_parallel(input->context, input->descriptor, input->name, to,
                                input->position - (int64_t)*got, (int64_t)*got, error);
    }
    *got = gzfread(to, 1, wanted, input->stream);
    int code;
    gzerror(input->stream, &code);
    if (code == Z_OK)
        return SPARSUM_OK;
    if (code == Z_ERRNO)
        return fail_errno(error, input->name, "read it");
    if (code == Z_MEM_ERROR)
        return fail(error, SPARSUM_NO_MEMORY, "out of memory while unpacking %s", input->name);
    const char *end = input->buffer + input->filled + (input->utf16 ? 0 : *got);
    return fail_at(error, input->name, line_at(input, end), "the gzip data %s; fetch or pack the file again",
                   code == Z_BUF_ERROR ? "is cut short" : "is damaged");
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

sparsum_status source_progress(source *input, sparsum_error *error)
{
    int64_t position = input->stream ? gzoffset(input->stream) : input->position;
    return context_progress(input->context, "reading",
                            input->size ? (double)position / (double)input->size : -1, error);
}

static sparsum_status open_file(source *input, const char *path, sparsum_error *error)
{
    bool standard = strcmp(path, "-") == 0;
    input->name = standard ? "standard input" : path;
    input->descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat file;
    if (input->descriptor < 0 || fstat(input->descriptor, &file) != 0)
        return fail_errno(error, input->name, "open it");
    if (S_ISDIR(file.st_mode))
        return fail_at(error, input->name, 0, "this is a folder; name a file inside it");
    input->size = S_ISREG(file.st_mode) && lseek(input->descriptor, 0, SEEK_CUR) == 0 ? file.st_size : 0;

    char magic[2];
    if (input->size >= 2 && read_exactly(input->descriptor, magic, 0, 2) == 0 &&
        memcmp(magic, "\x1f\x8b", 2) != 0)
        return SPARSUM_OK;
    input->stream = gzdopen(input->descriptor, "rb"); /* passes plain text through */
    if (!input->stream)
        return fail(error, SPARSUM_NO_MEMORY, "out of memory while opening %s", input->name);
    gzbuffer(input->stream, THREAD_BYTES);
    return SPARSUM_OK;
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

sparsum_status source_open(sparsum_context *context, const char *path, source *input, sparsum_error *error)
{
    *input = (source){.context = context, .line = 1, .descriptor = -1};
    sparsum_status status = open_file(input, path, error);
    if (status == SPARSUM_OK)
        status = append(input, FIRST_WINDOW, error);
    if (status == SPARSUM_OK &&
        (!memcmp(input->buffer, "\xff\xfe", 2) || !memcmp(input->buffer, "\xfe\xff", 2)))
        status = start_utf16(input, error);
    if (status != SPARSUM_OK)
        return status;
    input->begin = input->buffer + (memcmp(input->buffer, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    return source_fill(input, FIRST_WINDOW, error);
}

void source_close(source *input)
{
    if (input->stream)
        gzclose_r(input->stream);
    else if (input->descriptor >= 0)
        close(input->descriptor);
    if (input->utf16)
        iconv_close(input->converter);
    memory_free(input->encoded);
    memory_free(input->buffer);
}
