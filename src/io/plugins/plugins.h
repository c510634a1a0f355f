/* The parts of a build that wrap large libraries. They lie in a folder beside the program or the library, are
 * loaded only when a file needs them, and may be missing. */
#pragma once

#include "base/error.h"
#include "io/plugins/arrow_plugin.h"
#include "io/text/paths.h"

/* Empty if the build lacks it. */
path_text plugin_path(const char *name);

/* NULL after failing with the package to install. `file` is the one that needs it. */
const arrow_plugin *load_arrow(const char *file, sparsum_error *error);
