#include "program.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/spelling.h"
#include "base/text.h"
#include "completion.h"
#include "help.h"
#include "interrupt.h"
#include "session.h"

enum { EXIT_FINE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

static const command *find_command(const char *name)
{
    const command *const *each = COMMANDS;
    while (*each && strcmp((*each)->name, name) != 0)
        each++;
    return *each;
}

static sparsum_status do_work(session *run)
{
    sparsum_status status = run->command->run(run);
    if (status == SPARSUM_OK && run->command->operands > 0)
        session_say_device(run);
    return status;
}

static sparsum_status carry_out(const command *chosen, session *run, const sparsum_collectives *links)
{
    bool several = links && links->ranks > 1;
    run->command = chosen;
    run->relayed = links != NULL;
    sparsum_status status = session_open(run, several && chosen->shares_work ? links : NULL);
    if (status == SPARSUM_OK && several && !chosen->shares_work)
        say(run, "note: `%s` runs on one of the %d ranks", chosen->name, links->ranks);
    return UNTIL_FAILURE(status, sparsum_context_agree(run->context, do_work(run), &run->error),
                         run->arguments.report && !run->assists ? report_write(run) : SPARSUM_OK);
}

static int run_command(const command *chosen, int argc, char **argv, const sparsum_collectives *links)
{
    session run = {0};
    sparsum_status status = arguments_parse(chosen, argc, argv, &run.arguments, &run.error);
    if (status == SPARSUM_OK && run.arguments.help)
        print_help(chosen);
    else if (status == SPARSUM_OK)
        status = carry_out(chosen, &run, links);
    session_close(&run);
    if (status == SPARSUM_OK && run.is_incomplete)
        console_complain("sparsum: the page is written, but lacks the sections that failed");
    if (status == SPARSUM_OK)
        return run.is_incomplete ? EXIT_FAILED : EXIT_FINE;
    console_complain("sparsum: %s", run.error.message);
    if (status != SPARSUM_BAD_ARGUMENT)
        return EXIT_FAILED;
    console_complain("`sparsum %s --help` lists the options.", chosen->name);
    return EXIT_USAGE;
}

/* The command, if the arguments are right and the ranks carry it out together. */
static const command *find_shared_work(int argc, char **argv, session *run)
{
    const command *chosen = argc < 2 ? NULL : find_command(argv[1]);
    bool shared = chosen && chosen->shares_work &&
                  arguments_parse(chosen, argc - 1, argv + 1, &run->arguments, &run->error) == SPARSUM_OK;
    return shared && !run->arguments.help ? chosen : NULL;
}

/* The other ranks only do their share. Rank 0 learns of their errors, and gives the exit code. */
static int assist(int argc, char **argv, const sparsum_collectives *links)
{
    session run = {.assists = true};
    const command *chosen = find_shared_work(argc, argv, &run);
    if (chosen)
        carry_out(chosen, &run, links);
    session_close(&run);
    return EXIT_FINE;
}

/* A rank that does not join the others would leave them waiting for ever. */
static bool ranks_agree(int argc, char **argv, const sparsum_collectives *links)
{
    session run = {0};
    const command *chosen = find_shared_work(argc, argv, &run);
    session_close(&run);
    if (links->ranks > SPARSUM_MAX_PROCESSES)
        return true; /* the library refuses that */
    char plans[SPARSUM_MAX_PROCESSES][48] = {0};
    if (chosen)
        snprintf(plans[links->rank], sizeof *plans, "%s %" PRIx64, chosen->name, run.arguments.fingerprint);
    sparsum_parcel sent[SPARSUM_MAX_PROCESSES];
    sparsum_parcel received[SPARSUM_MAX_PROCESSES];
    for (int32_t rank = 0; rank < links->ranks; rank++) {
        sent[rank] = (sparsum_parcel){plans[links->rank], sizeof *plans};
        received[rank] = (sparsum_parcel){plans[rank], sizeof *plans};
    }
    bool same = links->exchange(links->data, sent, received) == 0;
    for (int32_t rank = 1; rank < links->ranks; rank++)
        same &= strcmp(plans[rank], plans[0]) == 0;
    return same;
}

static int refuse_command(const char *typed)
{
    spelling guess = {.typed = text_of(typed)};
    for (const command *const *each = COMMANDS; *each; each++)
        spelling_consider(&guess, text_of((*each)->name));
    console_complain("sparsum: there is no command \"%s\"%s", typed, spelling_question(&guess).text);
    console_complain("%s`sparsum --help` lists the commands.",
                     *typed == '-' ? "Options follow the command. " : "");
    return EXIT_USAGE;
}

static int dispatch(int argc, char **argv, const sparsum_collectives *links)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("sparsum %s\n", sparsum_version());
        return EXIT_FINE;
    }
    if (strcmp(argv[1], "--manual") == 0) {
        print_manual();
        return EXIT_FINE;
    }
    if (strcmp(argv[1], "--completion") == 0) {
        if (argc == 3 && print_completion(argv[2]))
            return EXIT_FINE;
        console_complain("sparsum: --completion takes bash, zsh or fish");
        return EXIT_USAGE;
    }
    bool help = strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
    if (help && argc == 2) {
        print_overview(stdout);
        return EXIT_FINE;
    }
    const command *chosen = find_command(argv[help ? 2 : 1]);
    if (!chosen)
        return refuse_command(argv[help ? 2 : 1]);
    if (!help)
        return run_command(chosen, argc - 1, argv + 1, links);
    print_help(chosen);
    return EXIT_FINE;
}

/* A file would otherwise get the number of a closed standard stream, and with it the summary. These still
 * fail when they are used. */
static void hold_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            return;
}

int program_run(int argc, char **argv, const sparsum_collectives *links)
{
    hold_closed_streams();
    interrupt_install();
    if (links && !ranks_agree(argc, argv, links)) {
        if (links->rank == 0)
            console_complain("sparsum: the ranks differ; give them all the same command and options");
        return links->rank == 0 ? EXIT_USAGE : EXIT_FINE;
    }
    int code = links && links->rank > 0 ? assist(argc, argv, links) : dispatch(argc, argv, links);
    if (fflush(stdout) == 0)
        return code;
    perror("sparsum: standard output");
    return EXIT_FAILED;
}
