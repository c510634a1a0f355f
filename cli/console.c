#include "console.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { BAR_CELLS = 30 };
static const double FIRST_DRAW_SECONDS = 0.5;
static const double REDRAW_SECONDS = 0.1;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

console console_open(bool quiet)
{
    return (console){.quiet = quiet,
                     .shows_progress = !quiet && isatty(STDERR_FILENO),
                     .began = now(),
                     .next_draw = FIRST_DRAW_SECONDS};
}

double console_seconds(const console *screen)
{
    return now() - screen->began;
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

void console_say(console *screen, const char *format, ...)
{
    if (screen->quiet)
        return;
    console_clear_bar(screen);
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
}

grouped grouped_digits(int64_t count)
{
    int64_t unit = 1;
    while (count / unit >= 1000)
        unit *= 1000;
    grouped digits;
    int used = snprintf(digits.text, sizeof digits.text, "%" PRId64, count / unit);
    while ((unit /= 1000) > 0)
        used += snprintf(digits.text + used, sizeof digits.text - (size_t)used, ",%03" PRId64,
                         count / unit % 1000);
    return digits;
}
