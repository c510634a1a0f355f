#include "io/hdf5/hdf5_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/portable.h"
#include "base/text.h"
#include "io/plugins/plugins.h"

enum { SLICE_NUMBERS = 1 << 20, MOMENT_MILLISECONDS = 20, SOCKET_BYTES = 1 << 20 };

static int spawn(const char *program, const char *path, int socket, pid_t *process)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t settings;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&settings);
    posix_spawnattr_setsigmask(&settings, &none);
    posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, HDF5_SOCKET);
    for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO; standard++)
        posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_WRONLY, 0);
    int cause = posix_spawn(process, program, &actions, &settings,
                            (char *[]){(char *)program, (char *)path, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&settings);
    return cause;
}

static sparsum_status start_reader(const hdf5_file *file, hdf5_reader *own)
{
    sparsum_error *error = file->context->error;
    if (own->process || error->status != SPARSUM_OK)
        return error->status;
    path_text program = plugin_path("sparsum-hdf5");
    if (!*program.text)
        return fail_at(error, file->path, 0,
                       "this build has no HDF5; install the Debian packages libhdf5-dev and liblzf-dev, as "
                       "`make` does, and build again");
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, file->path, "start its reader");
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BYTES}, sizeof(int));
    int cause = spawn(program.text, file->path, ends[1], &own->process);
    close(ends[1]);
    own->socket = ends[0];
    if (cause == 0)
        return SPARSUM_OK;
    close(ends[0]);
    own->process = 0;
    errno = cause;
    return fail_errno(error, file->path, "start its reader");
}

void hdf5_close(hdf5_file *file)
{
    for (hdf5_reader *own = file->readers; own < file->readers + MOST_HDF5_READERS && own->process; own++) {
        if (waitpid(own->process, NULL, WNOHANG) == 0)
            kill(own->process, SIGKILL);
        while (waitpid(own->process, NULL, 0) < 0 && errno == EINTR) {
        }
        close(own->socket);
    }
}

hdf5_place hdf5_at(const char *path)
{
    hdf5_place place = {0};
    snprintf(place.path, sizeof place.path, "%s", path);
    return place;
}

hdf5_place hdf5_child(hdf5_place group, const char *name)
{
    size_t used = strlen(group.path);
    snprintf(group.path + used, sizeof group.path - used, "/%s", name);
    return group;
}

hdf5_place hdf5_attribute(hdf5_place owner, const char *name)
{
    snprintf(owner.attribute, sizeof owner.attribute, "%s", name);
    return owner;
}

hdf5_place hdf5_member(hdf5_place compound, const char *name)
{
    snprintf(compound.member, sizeof compound.member, "%s", name);
    return compound;
}

phrase hdf5_in_words(const hdf5_place *place)
{
    phrase words;
    const char *part = *place->attribute ? place->attribute : place->member;
    snprintf(words.text, sizeof words.text, "%.120s%s%.60s",
             strcmp(place->path, "/") == 0 ? "the file" : place->path, *part ? ":" : "", part);
    return words;
}

/* These two run on any thread. Cancelling ends the wait, and leaves the failure to the caller. */
static bool receive(const hdf5_file *file, const hdf5_reader *own, const hdf5_place *place, void *to,
                    int64_t bytes, sparsum_error *error)
{
    for (int64_t done = 0; done < bytes && !context_cancelled(file->context);) {
        if (poll(&(struct pollfd){.fd = own->socket, .events = POLLIN}, 1, MOMENT_MILLISECONDS) <= 0)
            continue;
        ssize_t got = recv(own->socket, (char *)to + done, (size_t)(bytes - done), 0);
        if (got == 0 || (got < 0 && errno != EINTR))
            return fail_at(error, file->path, 0, "%s is damaged, so that the HDF5 library cannot read it",
                           hdf5_in_words(place).text) == SPARSUM_OK;
        done += larger(got, 0);
    }
    return !context_cancelled(file->context);
}

static bool ask(const hdf5_file *file, const hdf5_reader *own, const hdf5_request *request, hdf5_reply *reply,
                sparsum_error *error)
{
    *reply = (hdf5_reply){0};
    (void)!send(own->socket, request, sizeof *request,
                MSG_NOSIGNAL); /* it fits the empty socket, or no reply comes */
    if (!receive(file, own, request, reply, sizeof *reply, error))
        return false;
    if (*reply->fault)
        error_set(error, SPARSUM_BAD_DATA, file->path, 0, "%s %.300s",
                  reply->kind == HDF5_ABSENT && strstr(reply->fault, "damaged") ? "the file"
                                                                                : hdf5_in_words(request).text,
                  reply->fault);
    return !*reply->fault;
}

static hdf5_reply ask_first(hdf5_file *file, hdf5_request request, hdf5_wish wish)
{
    hdf5_reply reply;
    request.wish = wish;
    bool answered = start_reader(file, file->readers) == SPARSUM_OK &&
                    ask(file, file->readers, &request, &reply, file->context->error);
    return context_check(file->context) == SPARSUM_OK && answered ? reply : (hdf5_reply){0};
}

hdf5_reply hdf5_describe(hdf5_file *file, hdf5_place place)
{
    return ask_first(file, place, WISH_DESCRIPTION);
}

static text_list take_texts(hdf5_file *file, hdf5_request request, hdf5_wish wish)
{
    sparsum_error *error = file->context->error;
    int64_t bytes = ask_first(file, request, wish).bytes;
    text_list list = {.bytes = memory_new(bytes + 1, 1, error)};
    if (list.bytes && receive(file, file->readers, &request, list.bytes, bytes, error))
        for (const char *at = list.bytes;
             at < list.bytes + bytes &&
             memory_reserve(&list.at, list.count + 1, sizeof *list.at, error) == SPARSUM_OK;
             at += strlen(at) + 1)
            list.at[list.count++] = text_of(at);
    if (context_check(file->context) != SPARSUM_OK)
        list.count = 0;
    return list;
}

text_list hdf5_texts(hdf5_file *file, hdf5_place place)
{
    hdf5_reply found = hdf5_describe(file, place);
    if (found.kind != HDF5_ABSENT &&
        (found.kind < HDF5_TEXT || found.kind == HDF5_OTHER || found.shape[1] != 1))
        hdf5_fail(file, place, "must be a list of %s", "texts or numbers");
    place.count = found.shape[0];
    return found.kind == HDF5_ABSENT ? (text_list){0} : take_texts(file, place, WISH_TEXTS);
}

text_list hdf5_members(hdf5_file *file, hdf5_place place)
{
    return take_texts(file, place, WISH_MEMBERS);
}

void texts_release(text_list *list)
{
    memory_free(list->at);
    memory_free(list->bytes);
    *list = (text_list){0};
}

phrase hdf5_word(hdf5_file *file, hdf5_place place)
{
    text_list list = hdf5_texts(file, place);
    phrase word;
    snprintf(word.text, sizeof word.text, "%s", list.count ? list.at->data : "");
    texts_release(&list);
    return word;
}

/* Slices hold whole chunks, so that none is inflated twice. Each round gives every reader one. */
sparsum_status hdf5_numbers(hdf5_file *file, hdf5_place place, hdf5_wish type, int64_t first, int64_t count,
                            int64_t width, void *numbers)
{
    sparsum_context *context = file->context;
    hdf5_reply found = hdf5_describe(file, place);
    if ((found.kind != HDF5_INTEGER && (found.kind != HDF5_FLOAT || type != WISH_FLOAT32)) ||
        found.shape[0] < first + count || found.shape[1] != width)
        return hdf5_fail(file, place, "must hold %s %snumbers, so the file is damaged",
                         phrase_count((first + count) * width).text, type == WISH_FLOAT32 ? "" : "whole ");
    int64_t row_bytes = width * (type == WISH_INT64 ? 8 : 4);
    int64_t slice =
        *place.attribute
            ? larger(count, 1)
            : divide_up(divide_up(SLICE_NUMBERS, larger(width, 1)), found.chunk_rows) * found.chunk_rows;
    int threads = (int)smaller(context_threads(context, count, slice), MOST_HDF5_READERS);
    for (int at = 0; at < threads; at++)
        start_reader(file, &file->readers[at]);
    for (int64_t done = 0;
         done < count && context_goes_on(context, "reading", (double)(first + done) / (double)found.shape[0]);
         done += 4 * slice * threads) {
        sparsum_error errors[MOST_HDF5_READERS] = {0};
        PARALLEL_FOR(threads, schedule(dynamic))
        for (int64_t begin = done; begin < smaller(done + 4 * slice * threads, count); begin += slice) {
            int thread = omp_get_thread_num();
            hdf5_request request = place;
            hdf5_reply reply;
            request.wish = type;
            request.first = first + begin;
            request.count = smaller(slice, count - begin);
            if (errors[thread].status != SPARSUM_OK ||
                !ask(file, &file->readers[thread], &request, &reply, &errors[thread]))
                continue;
            if (reply.bytes != request.count * row_bytes)
                error_set(&errors[thread], SPARSUM_BAD_DATA, file->path, 0,
                          "%s has more numbers than it should, so the file is damaged",
                          hdf5_in_words(&place).text);
            else
                receive(file, &file->readers[thread], &request, (char *)numbers + begin * row_bytes,
                        reply.bytes, &errors[thread]);
        }
        for (int at = 0; at < threads; at++)
            error_pass_on(context->error, &errors[at], NULL, 0);
    }
    return context_check(context);
}
