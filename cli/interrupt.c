#include "interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic(sparsum_context *) writing;
static atomic_int received;
static int writes; /* under way: `split` writes one file within the other */

static void end_program(int number)
{
    static const char clear_line[] = "\r\033[K";
    ssize_t written = isatty(STDERR_FILENO) ? write(STDERR_FILENO, clear_line, sizeof clear_line - 1) : 0;
    (void)written; /* there is nowhere to report a failure */
    _exit(128 + number);
}

static void on_signal(int number)
{
    bool again = atomic_exchange(&received, number) != 0;
    sparsum_context *context = atomic_load(&writing);
    if (!context || again)
        end_program(number);
    sparsum_context_cancel(context);
}

void interrupt_install(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    struct sigaction before;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN) /* as nohup leaves it */
        sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void interrupt_defer(sparsum_context *context, const char *path)
{
    struct stat file;
    writes++;
    if (strcmp(path, "-") != 0 && (stat(path, &file) != 0 || S_ISREG(file.st_mode)))
        atomic_store(&writing, context);
}

void interrupt_resume(void)
{
    if (--writes > 0)
        return;
    atomic_store(&writing, NULL);
    if (atomic_load(&received))
        end_program(atomic_load(&received));
}
