#pragma once

#include <stdbool.h>

/* Prints the script that completes commands, options and their words. False for a shell that it doesn't know.
 */
bool print_completion(const char *shell);
