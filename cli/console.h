/* Standard error: the summary, the progress bar and errors. Control characters in values are escaped. */
#pragma once

#include "sparsum.h"

typedef struct console {
    bool quiet;
    bool shows_progress; /* only on a terminal */
    bool bar_is_drawn;
    double began, next_draw;
} console;

console console_open(bool quiet);

/* Since the console was opened. */
double console_seconds(const console *screen);

/* A sparsum_progress_callback, for a console. Work that ends within half a second shows no bar. */
int console_progress(void *data, const sparsum_progress *progress);
void console_clear_bar(console *screen);

/* A line of the summary, unless the console is quiet. */
void console_say(console *screen, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* An error, which is never kept quiet. */
void console_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
