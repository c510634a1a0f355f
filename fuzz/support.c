#include "support.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

sparsum_error error;

static char folder[] = "/dev/shm/sparsum-fuzz-XXXXXX";

void broken(const char *promise)
{
    fprintf(stderr, "broken: %s; the last error: %s\n", promise, error.message);
    abort();
}

bool succeeded(sparsum_status status)
{
    bool blamed = status == SPARSUM_BAD_DATA || status == SPARSUM_BAD_ARGUMENT || status == SPARSUM_NO_MEMORY;
    require(status == SPARSUM_OK || (blamed && error.status == status && *error.message), "a clear error");
    for (const char *at = error.message; *at; at++)
        require((unsigned char)*at >= ' ', "no control character in a message");
    error = (sparsum_error){0};
    return status == SPARSUM_OK;
}

sparsum_context *context_with_threads(int32_t threads)
{
    sparsum_context *context;
    sparsum_context_options options;
    sparsum_context_options_init(&options, sizeof options);
    options.device = "cpu";
    options.threads = threads;
    options.memory_limit = 256 << 20;
    require(sparsum_context_new(&options, &context, &error) == SPARSUM_OK, "a context");
    return context;
}

sparsum_context *the_context(void)
{
    static sparsum_context *context;
    return context = context ? context : context_with_threads(1);
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place)
{
    (void)file, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 2, FTW_DEPTH);
}

const char *the_folder(void)
{
    static bool made;
    require(made || (mkdtemp(folder) && atexit(remove_folder) == 0), "a folder");
    made = true;
    return folder;
}

const char *put_file(const char *name, const void *bytes, size_t count)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", the_folder(), name);
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    require(file >= 0 && write(file, bytes, count) == (ssize_t)count && close(file) == 0, "a file");
    return path;
}

void write_out(sparsum_status status, sparsum_result **result, sparsum_style style)
{
    if (!succeeded(status))
        return;
    sparsum_write_options options;
    sparsum_write_options_init(&options, sizeof options);
    options.style = style;
    succeeded(sparsum_result_write(*result, "/dev/null", &options, &error));
    sparsum_result_free(*result);
}

sparsum_table *small_table(bool numbered)
{
    static const char *const TEXTS[] = {"ann,tea,5\nann,jam,3\nbob,tea,4\nzed,oil,1\nzed,jam,2\n",
                                        "3 3\n0 0 5\n0 1 3\n1 0 4\n2 2 1\n2 1 2\n"};
    static sparsum_table *tables[2];
    const char *text = TEXTS[numbered];
    require(tables[numbered] || sparsum_table_read(the_context(), put_file("small", text, strlen(text)), NULL,
                                                   &tables[numbered], &error) == SPARSUM_OK,
            "a table");
    return tables[numbered];
}
