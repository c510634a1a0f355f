#include "console.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"

enum { BAR_CELLS = 30, FORMAT_BYTES = 1024, TEXT_BYTES = 8192 };
static const double FIRST_DRAW_SECONDS = 0.5;
static const double REDRAW_SECONDS = 0.1;

console console_open(bool quiet)
{
    return (console){.quiet = quiet,
                     .shows_progress = !quiet && isatty(STDERR_FILENO),
                     .began = system_seconds(),
                     .next_draw = FIRST_DRAW_SECONDS};
}

double console_seconds(const console *screen)
{
    return system_seconds() - screen->began;
}

int console_progress(void *data, const sparsum_progress *progress)
{
    console *screen = data;
    double seconds = screen->shows_progress ? console_seconds(screen) : 0;
    if (seconds < screen->next_draw)
        return 0;
    screen->next_draw = seconds + REDRAW_SECONDS;
    screen->bar_is_drawn = true;
    if (progress->fraction < 0) {
        fprintf(stderr, "\r%-12s %.0f s\033[K", progress->stage, seconds);
        return 0;
    }
    char bar[BAR_CELLS + 1] = {0};
    for (int cell = 0; cell < BAR_CELLS; cell++)
        bar[cell] = cell < progress->fraction * BAR_CELLS ? '#' : '.';
    fprintf(stderr, "\r%-12s [%s] %3.0f%%  %.0f s\033[K", progress->stage, bar, 100 * progress->fraction,
            seconds);
    return 0;
}

void console_clear_bar(console *screen)
{
    if (screen->bar_is_drawn)
        fputs("\r\033[K", stderr);
    screen->bar_is_drawn = false;
}

/* The lines of the format stay lines, and a line end inside a value is escaped. To tell them apart, the text
 * is made a second time, from a format that has none. */
static void print_lines(const char *format, va_list values)
{
    char flat_format[FORMAT_BYTES];
    snprintf(flat_format, sizeof flat_format, "%s", format);
    for (char *at = flat_format; (at = strchr(at, '\n'));)
        *at = ' ';
    char text[TEXT_BYTES];
    char flat[TEXT_BYTES] = "";
    va_list again;
    va_copy(again, values);
    vsnprintf(text, sizeof text, format, values);
    vsnprintf(flat, sizeof flat, flat_format, again);
    va_end(again);
    for (size_t begin = 0, end = 0, length = strlen(text); end <= length; end++) {
        if (end < length && (text[end] != '\n' || flat[end] == '\n'))
            continue;
        char line[4 * TEXT_BYTES];
        sparsum_escape((sparsum_text){text + begin, end - begin}, line, sizeof line);
        fprintf(stderr, "%s\n", line);
        begin = end + 1;
    }
}

void console_say(console *screen, const char *format, ...)
{
    if (screen->quiet)
        return;
    console_clear_bar(screen);
    va_list values;
    va_start(values, format);
    print_lines(format, values);
    va_end(values);
}

void console_complain(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_lines(format, values);
    va_end(values);
}
