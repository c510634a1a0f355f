#include "runtime/waiting.h"

#include <errno.h>
#include <poll.h>

enum { MOMENT_MILLISECONDS = 20 };

static sparsum_status check(sparsum_context *context, sparsum_error *error)
{
    return context ? context_check(context, error) : SPARSUM_OK;
}

sparsum_status wait_until_ready(sparsum_context *context, int descriptor, short events, sparsum_error *error)
{
    for (;;) {
        int ready = poll(&(struct pollfd){.fd = descriptor, .events = events}, 1, MOMENT_MILLISECONDS);
        bool over = ready > 0 || (ready < 0 && errno != EINTR);
        sparsum_status status = check(context, error);
        if (over || status != SPARSUM_OK)
            return status;
    }
}

sparsum_status wait_a_moment(sparsum_context *context, sparsum_error *error)
{
    poll(NULL, 0, MOMENT_MILLISECONDS);
    return check(context, error);
}
