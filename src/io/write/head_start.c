#include "io/write/head_start.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/portable.h"
#include "io/text/paths.h"
#include "runtime/threads/background.h"

enum { PIECE_BYTES = 16 << 20, POLL_MICROSECONDS = 500 };

struct head_start {
    sparsum_context context; /* keeps a failure to itself, as the whole file is then written anew */
    output to;
    file_part part;
    background thread;
    pid_t process; /* a forked child has no such thread */
    bool finished, taken;
};

static void write_part(void *data)
{
    head_start *own = data;
    output_skip(&own->to, own->part.offset);
    for (int64_t at = 0; at < own->part.bytes && context_check(&own->context) == SPARSUM_OK;
         at += PIECE_BYTES)
        output_write(&own->to, (const char *)own->part.data + at,
                     (size_t)smaller(PIECE_BYTES, own->part.bytes - at));
    output_skip(&own->to, -own->part.offset - own->part.bytes);
    __atomic_store_n(&own->finished, true, __ATOMIC_RELEASE);
}

/* Opening a pipe would wait for its reader, or end it. */
static bool may_have_draft(const char *path)
{
    struct stat old;
    return strcmp(path, "-") != 0 && (stat(path, &old) != 0 || S_ISREG(old.st_mode));
}

head_start *head_start_new(const char *path, file_part part, sparsum_error *error)
{
    head_start *own = may_have_draft(path) ? memory_new(1, sizeof *own, error) : NULL;
    if (!own)
        return NULL;
    own->part = part;
    own->process = getpid();
    memory_share(part.data);
    bool opened = output_open(context_renew(&own->context), path, &own->to) == SPARSUM_OK;
    if (!opened || own->to.in_place || own->to.next.name[0] || own->to.next.elsewhere) {
        head_start_free(own);
        return NULL;
    }
    own->to.name = own->to.next.target;
    own->to.durable = true;
    background_start(&own->thread, true, write_part, own);
    return own;
}

void head_start_free(head_start *own)
{
    sparsum_context_cancel(&own->context);
    if (own->process == getpid())
        background_wait(&own->thread);
    output_discard(&own->to);
    memory_free(own->part.data);
    memory_free(own);
}

bool head_start_take(sparsum_context *context, head_start *own, const char *path, file_part part, output *to)
{
    char target[PATH_MAX];
    if (!own || own->process != getpid() || part.data != own->part.data || part.offset != own->part.offset ||
        !may_have_draft(path) || !path_follow_links(path, target) ||
        strcmp(target, own->to.next.target) != 0 || __atomic_exchange_n(&own->taken, true, __ATOMIC_ACQ_REL))
        return false;
    while (!__atomic_load_n(&own->finished, __ATOMIC_ACQUIRE) && context_check(context) == SPARSUM_OK)
        usleep(POLL_MICROSECONDS);
    if (!context_ok(context))
        sparsum_context_cancel(&own->context);
    background_wait(&own->thread);
    if (!context_ok(context) || !context_ok(&own->context) || !draft_still_fits(&own->to.next)) {
        output_discard(&own->to);
        return false;
    }
    *to = own->to;
    to->context = context;
    to->name = path;
    own->to.descriptor = -1;
    return true;
}
