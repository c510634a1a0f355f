/* sparsum-hdf5 FILE: answers the library's requests until its socket is closed (hdf5_protocol.h). */
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "objects.h"

int main(int count, char **arguments)
{
    FILE *requests = fdopen(HDF5_SOCKET, "r");
    FILE *replies = fdopen(HDF5_SOCKET, "w");
    if (count != 2 || !requests || !replies)
        return EXIT_FAILURE;
    signal(SIGINT, SIG_IGN); /* the library sees to Ctrl-C */
    signal(SIGVTALRM, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    hdf5_reply opening = {0};
    hid_t file = open_file(arguments[1], &opening);
    for (hdf5_request request; fread(&request, sizeof request, 1, requests) == 1;) {
        hdf5_reply reply = opening;
        void *bytes = file < 0 ? NULL : answer(file, &request, &reply);
        fwrite(&reply, sizeof reply, 1, replies);
        if (bytes)
            fwrite(bytes, 1, (size_t)reply.bytes, replies);
        fflush(replies);
        free(bytes);
    }
    _Exit(EXIT_SUCCESS);
}
