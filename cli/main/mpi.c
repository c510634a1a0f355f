/* sparsum-mpi: the command, with the collectives filled from MPI. */
#include <mpi.h>
#include <sched.h>
#include <time.h>

#include "program.h"

enum { MESSAGE_BYTES = 1 << 30 }; /* MPI counts in int */

/* Of a parcel, from `offset` on. */
static int message_bytes(sparsum_parcel parcel, size_t offset)
{
    size_t left = parcel.bytes > offset ? parcel.bytes - offset : 0;
    return left < MESSAGE_BYTES ? (int)left : MESSAGE_BYTES;
}

/* MPI_Waitall spins, maybe on the core that the awaited rank needs. As the library's threads do, this offers
 * the core, and sleeps between polls for a while after another process has taken it. */
static void wait_for_all(int count, MPI_Request *requests)
{
    static const double SPIN_SECONDS = 3e-5, RIVAL_SECONDS = 2e-4, CROWDED_SECONDS = 0.1;
    static double crowded_until;
    double began = MPI_Wtime();
    for (int done; MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE) == MPI_SUCCESS && !done;) {
        double now = MPI_Wtime();
        if (now - began < SPIN_SECONDS)
            continue;
        if (now < crowded_until) {
            nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
            continue;
        }
        sched_yield();
        if (MPI_Wtime() - now > RIVAL_SECONDS)
            crowded_until = now + CROWDED_SECONDS;
    }
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it doesn't know that MPI_Testall ends a request
/* MPI itself ends all ranks if a call fails. */
static int exchange(void *data, const sparsum_parcel *sent, const sparsum_parcel *received)
{
    const sparsum_collectives *links = data;
    MPI_Request requests[2 * SPARSUM_MAX_PROCESSES];
    for (size_t offset = 0;; offset += MESSAGE_BYTES) {
        int count = 0;
        for (int step = 1; step < links->ranks; step++) {
            int from = (links->rank + links->ranks - step) % links->ranks;
            int to = (links->rank + step) % links->ranks;
            if (message_bytes(received[from], offset) > 0)
                MPI_Irecv((char *)received[from].data + offset, message_bytes(received[from], offset),
                          MPI_BYTE, from, 0, MPI_COMM_WORLD, &requests[count++]);
            if (message_bytes(sent[to], offset) > 0)
                MPI_Isend((char *)sent[to].data + offset, message_bytes(sent[to], offset), MPI_BYTE, to, 0,
                          MPI_COMM_WORLD, &requests[count++]);
        }
        if (count == 0)
            return 0;
        wait_for_all(count, requests);
    }
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

int main(int argc, char **argv)
{
    int threading = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    sparsum_collectives links;
    sparsum_collectives_init(&links, sizeof links);
    links.exchange = exchange;
    links.data = &links;
    MPI_Comm machine;
    MPI_Comm_rank(MPI_COMM_WORLD, &links.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &links.ranks);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &links.local_rank);
    MPI_Comm_size(machine, &links.local_ranks);
    MPI_Comm_free(&machine);
    int code = program_run(argc, argv, &links);
    MPI_Finalize();
    return code;
}
