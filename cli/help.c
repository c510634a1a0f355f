#include "help.h"

#include <string.h>

#include "base/portable.h"
#include "flags.h"
#include "values.h"

enum { HELP_COLUMN = 24, PLACES_A_HEADING = 100 };

static const char *const HEADINGS[] = {
    "To start with", "To recommend", "To find parts, neighbours and communities",
    "To find what goes together", "To look into files, models and this machine"};
static const char PURPOSE[] = "finds the structure in a sparse table, on an NVIDIA GPU or on the CPU";

/* The first for NULL, and NULL after the last. */
static const command *next_command(const command *last)
{
    const command *next = NULL;
    for (const command *const *each = COMMANDS; *each; each++) {
        bool is_later = !last || (*each)->place > last->place ||
                        ((*each)->place == last->place && strcmp((*each)->name, last->name) > 0);
        next = is_later && (!next || (*each)->place < next->place) ? *each : next;
    }
    return next;
}

void print_overview(FILE *to)
{
    fprintf(to, "sparsum %s.\n\nUsage: sparsum COMMAND [ARGUMENTS]\n", PURPOSE);
    const char *last = NULL;
    for (const command *each = next_command(NULL); each; each = next_command(each)) {
        const char *heading = HEADINGS[smaller(each->place / PLACES_A_HEADING, COUNT_OF(HEADINGS) - 1)];
        if (heading != last)
            fprintf(to, "\n%s:\n", last = heading);
        fprintf(to, "  %-12s  %s\n", each->name, each->summary);
    }
    fputs("\n`sparsum COMMAND --help` gives a command's options, and `sparsum --version` the version.\n"
          "`sparsum --completion bash|zsh|fish` prints a script for your shell, and `sparsum --manual` a "
          "page for man.\n\n"
          "Example:\n  sparsum explore ratings.csv --names films.csv -o report.html\n"
          "  sparsum fit ratings.csv -o films.sparsum\n"
          "  sparsum recommend films.sparsum --user ada --names films.csv\n",
          to);
}

void print_help(const command *chosen)
{
    printf("Usage: sparsum %s %s\n\n%s\n", chosen->name, chosen->usage, chosen->description);
    flag_list list = flags_of(chosen, &(arguments){0});
    const char *heading = "";
    for (const flag *each = list.at; each < list.at + list.count; each++) {
        const option_entry *entry = each->entry;
        const char *help = flag_help(each);
        if (!*help)
            continue;
        if (strcmp(heading, each->heading) != 0)
            printf("\n%s:\n", heading = each->heading);
        int used = entry->letter ? printf("  -%c, ", entry->letter) : printf("  ");
        used += printf("--%s %s", each->name, value_name(entry).text);
        if (used >= HELP_COLUMN - 1)
            printf("\n%*s%s\n", HELP_COLUMN, "", help);
        else
            printf("%*s%s\n", HELP_COLUMN - used, "", help);
    }
    printf("\nExample:\n%s\n", chosen->example);
}

/* No line of it is taken for a request. */
static void put_roff(const char *text)
{
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == '\n') && *at == '.')
            fputs("\\&", stdout);
        const char *escape = *at == '\\'   ? "\\e"
                             : *at == '-'  ? "\\-"
                             : *at == '\'' ? "\\(aq"
                             : *at == '`'  ? "\\(ga"
                                           : NULL;
        fputs(escape ? escape : (char[]){*at, '\0'}, stdout);
    }
}

static void put_roff_line(const char *before, const char *text)
{
    fputs(before, stdout);
    put_roff(text);
    putchar('\n');
}

static void put_command(const command *chosen)
{
    printf(".SS %s\n.B sparsum %s\n", chosen->name, chosen->name);
    if (*chosen->usage)
        put_roff_line("", chosen->usage);
    put_roff_line(".PP\n", chosen->description);
    flag_list list = flags_of(chosen, &(arguments){0});
    for (const flag *each = list.at; each < list.at + list.count; each++) {
        if (!*flag_help(each))
            continue;
        printf(each->entry->letter ? ".TP\n\\fB\\-%c, \\-\\-" : ".TP\n\\fB\\-\\-", each->entry->letter);
        put_roff(each->name);
        phrase value = value_name(each->entry);
        put_roff_line(*value.text ? "\\fR " : "\\fR", value.text);
        put_roff_line("", flag_help(each));
    }
    put_roff_line(".PP\n.EX\n", chosen->example);
    puts(".EE");
}

void print_manual(void)
{
    printf(".TH SPARSUM 1 \"\" \"sparsum %s\"\n.SH NAME\nsparsum \\- %s\n"
           ".SH SYNOPSIS\n.B sparsum\nCOMMAND [ARGUMENTS]\n.SH DESCRIPTION\n"
           "Results go to standard output, and a summary to standard error.\n",
           sparsum_version(), PURPOSE);
    for (const command *each = next_command(NULL); each; each = next_command(each)) {
        printf(".TP\n.B %s\n", each->name);
        put_roff_line("", each->summary);
    }
    puts(".SH COMMANDS");
    for (const command *each = next_command(NULL); each; each = next_command(each))
        put_command(each);
    puts(".SH EXIT STATUS\nIt is 0 on success, 1 on bad data or a failure, 2 on bad usage, and 130 on "
         "Ctrl-C.");
}
