/* Parsing a command line, by the tables of options. */
#pragma once

#include "command.h"

/* argv[0] is the command's name. Release the arguments whether or not this succeeds. */
sparsum_status arguments_parse(const command *chosen, int argc, char **argv, arguments *parsed,
                               sparsum_error *error);
void arguments_release(arguments *parsed);

/* The data and the options that it is read with, as a shell takes them. The caller frees it. NULL without
 * memory. */
char *arguments_source(const arguments *parsed);
