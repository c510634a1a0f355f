#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "session.h"

/* Returns NULL, or why Graphviz failed. */
static const char *run_dot(sparsum_text diagram, int input, int output)
{
    if (input < 0 || output < 0 || pwrite(input, diagram.data, diagram.length, 0) != (ssize_t)diagram.length)
        return "there is no room for its files";
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    pid_t child;
    int code = posix_spawnp(&child, "dot", &files, NULL, (char *[]){"dot", "-Tsvg", NULL}, environ);
    posix_spawn_file_actions_destroy(&files);
    if (code != 0)
        return code == ENOENT ? "it is not installed (on Debian: apt install graphviz)" : strerror(code);
    return waitpid(child, &code, 0) == child && code == 0 ? NULL : "it failed, or had no room for its files";
}

static sparsum_status write_svg(session *run, sparsum_text diagram)
{
    int input = memfd_create("dot", MFD_CLOEXEC);
    int output = memfd_create("svg", MFD_CLOEXEC);
    const char *problem = run_dot(diagram, input, output);
    size_t length = problem ? 0 : (size_t)lseek(output, 0, SEEK_END);
    char *picture = problem ? MAP_FAILED : mmap(NULL, length, PROT_READ, MAP_PRIVATE, output, 0);
    sparsum_status status = picture != MAP_FAILED
                                ? session_write_text(run, (sparsum_text){picture, length})
                                : fail(&run->error, SPARSUM_IO_FAILED,
                                       "%s needs Graphviz's dot, and %s; a name in .dot works without it",
                                       run->arguments.output, problem ? problem : "it drew nothing");
    if (picture != MAP_FAILED)
        munmap(picture, length);
    close(input);
    close(output);
    return status;
}

static sparsum_status write_diagram(session *run)
{
    sparsum_text diagram;
    if (session_only_cell(run, &diagram) != SPARSUM_OK)
        return run->error.status;
    return has_ending(run->arguments.output, ".svg") ? write_svg(run, diagram)
                                                     : session_write_text(run, diagram);
}

static sparsum_status run_lattice(session *run)
{
    const char *output = run->arguments.output;
    sparsum_lattice_options *options = run->arguments.options[0];
    options->diagram = has_ending(output, ".dot") || has_ending(output, ".svg");
    options->names = run->arguments.names;
    int64_t concepts = 0;
    sparsum_status status = UNTIL_FAILURE(
        session_read_context(run, &options->min_support),
        sparsum_lattice(run->context, run->table, options, &concepts, &run->result, &run->error),
        options->diagram ? write_diagram(run) : session_write_result(run));
    if (status == SPARSUM_OK)
        session_say_concepts(run, concepts);
    return status;
}

extern const option_table lattice_options;

const command lattice_command = {
    .name = "lattice",
    .place = 330,
    .usage = "DATA [--min-support S] [--top N] [--sort ORDER] [-o FILE.svg]",
    .operands = 1,
    .tables = {&lattice_options},
    .does = READS_CELLS | PRINTS | NAMES | DRAWS,
    .summary = "list or draw which concepts lie right below which",
    .description =
        "Prints  lower upper  for each pair of concepts with none in between. With -o FILE.dot or FILE.svg\n"
        "(which needs Graphviz) it draws the line diagram instead, of up to 200 concepts.",
    .example = "  sparsum lattice animals.cxt -o animals.svg\n"
               "  sparsum lattice groceries.csv --format baskets --top 30 -o groceries.svg",
    .run = run_lattice};
