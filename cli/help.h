/* The help and the manual page, from the commands and their options. */
#pragma once

#include <stdio.h>

#include "command.h"

void print_overview(FILE *to);
void print_help(const command *chosen);

/* In roff, for man. */
void print_manual(void);
