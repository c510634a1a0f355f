/* A window of UTF-8 text that slides over a file, compressed or not, or standard input. Once the call has
 * failed, it reads no more and gives no more lines. */
#pragma once

#include <iconv.h>

#include "base/parts.h"
#include "io/text/bytes.h"

enum {
    SOURCE_SLACK = 64, /* readable bytes after the window, for loads of a word at a time */
    LONGEST_LINE = 64 << 20
};

typedef struct source {
    sparsum_context *context;
    const char *name; /* for messages */

    /* The unread whole lines; the last line of a file is given a line end if it has none. */
    const char *begin, *limit;
    int64_t line;  /* the number of the line at `begin` */
    bool finished; /* nothing follows `limit` */

    char *buffer;
    size_t filled;
    byte_reader file;
    bool utf16;
    iconv_t converter;
    char *encoded; /* UTF-16 that is not yet converted */
    size_t encoded_bytes;

    const part_list *parts; /* if other files continue this one (io/schema/next_part.h); else NULL */
    int32_t part;
    bool starts_again;
    char *header;      /* the line, if the first part has one */
    int64_t top_lines; /* before that part's data */
} source;

/* Opens "-" as standard input, and fills a first window. Close it whether or not this succeeds. */
sparsum_status source_open(sparsum_context *context, const char *path, source *input);
void source_close(source *input);

/* Drops what lies before `begin`, and reads until the window holds about `bytes`, and at least one
 * line unless the input has ended. */
sparsum_status source_fill(source *input, size_t bytes);

/* Makes the window all the rest. */
sparsum_status source_take_all(source *input);

/* Makes the window, and all there is, this text. It takes over the memory, which has SOURCE_SLACK to spare.
 */
void source_replace(source *input, char *text, size_t bytes);

/* Doubles the window, for a record that runs past its end. */
sparsum_status source_widen(source *input);

/* Takes the next line, without its line end. It lasts until the next call. False, with an empty line, after
 * the last or a failure. */
bool source_take_line(source *input, sparsum_text *line);

/* Whether the rest is still to be read, from a file that is neither compressed nor UTF-16. The next three
 * need such a source, and count in the bytes of its file. */
bool source_can_seek(const source *input);
int64_t source_offset(const source *input); /* of `begin`, before any seek */

/* The first start of a line from `offset` on, or the end of the file. */
int64_t source_next_line(const source *input, int64_t offset);

/* Makes those bytes all there is, with `line` as the number of the first. */
sparsum_status source_seek(source *input, int64_t begin, int64_t end, int64_t line);

/* Fails with a message about this line, or for 0 about the whole file. */
#define source_fail(input, line, ...)                                                                        \
    same_status(fail_at((input)->context->error, (input)->name, line, __VA_ARGS__))

/* Reports how far the reading has come. */
sparsum_status source_progress(source *input);

/* The start of the next line, given the first byte of a line end: LF, CR or CRLF. */
static inline const char *after_line_end(const char *end)
{
    return end + 1 + (end[0] == '\r' && end[1] == '\n');
}
