#include "io/plugins/plugins.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/portable.h"

path_text plugin_path(const char *name)
{
    static const char *const FOLDERS[] = {".", PLUGINS_FROM_PROGRAM};
    Dl_info symbol;
    struct link_map *own = NULL;
    path_text found = {""};
    char file[PATH_MAX];
    if (!dladdr1(FOLDERS, &symbol, (void **)&own, RTLD_DL_LINKMAP) ||
        !realpath(*own->l_name ? own->l_name : "/proc/self/exe", file))
        return found;
    for (int at = 0; at < COUNT_OF(FOLDERS); at++)
        if (snprintf(found.text, sizeof found.text, "%s/%s/sparsum-plugins/%s", path_folder(file).text,
                     FOLDERS[at], name) < PATH_MAX &&
            access(found.text, R_OK) == 0)
            return found;
    return (path_text){""};
}

/* It stays loaded, as its threads' memory does. */
const arrow_plugin *load_arrow(const char *file, sparsum_error *error)
{
    path_text path = plugin_path("arrow.so");
    void *library = *path.text ? dlopen(path.text, RTLD_LAZY | RTLD_LOCAL) : NULL;
    const arrow_plugin *plugin = library ? dlsym(library, "sparsum_arrow_plugin") : NULL;
    if (!*path.text)
        error_set(error, SPARSUM_BAD_DATA, file, 0,
                  "this build has no Parquet or Arrow; install the PyPI package pyarrow, as `make` does, and "
                  "build again");
    else if (!plugin)
        error_set(error, SPARSUM_IO_FAILED, file, 0, "cannot load the plug-in for Parquet and Arrow: %s",
                  dlerror());
    return plugin;
}
