/* The collectives in MPI. Its errors keep their default handler, which ends the job. */
#include "transport.h"

#include "../console.h"
#include "base/monitor.h"

#include <mpi.h>
#include <sched.h>
#include <time.h>

#define BRIEF_WAIT 50e-6 /* too short to sleep through */
#define LONGEST_NAP 1e-3
#define PATIENCE 3.0
#define CLAIM_SECONDS 0.5 /* ample for an empty message to arrive */

enum { TAG_SHIFT, TAG_CLAIM };

static struct comm world;
static size_t rivals = 1;

static struct {
    const char *message; /* NULL unless this rank has failed */
    int exit_status;
    double deadline;
} failure;

/* ---- Waiting ---- */

static void nap(double seconds)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)(seconds * 1e9)}, NULL);
}

static bool is_claimed_below(size_t end)
{
    int found = 0;
    for (size_t rank = 0; rank < end && !found; rank++)
        MPI_Iprobe((int)rank, TAG_CLAIM, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    return found;
}

/* Several ranks may have failed. The first to claim the last word has it, or of those that claim it
 * at once, the lowest. */
static void give_up(void)
{
    const char *message = failure.message;
    failure.message = NULL;
    if (is_claimed_below(world.ranks))
        return;
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): a freed request needs no wait */
    for (size_t rank = 0; rank < world.ranks; rank++) {
        MPI_Request request;
        MPI_Isend(NULL, 0, MPI_BYTE, (int)rank, TAG_CLAIM, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    }
    for (double end = farout_clock() + CLAIM_SECONDS; farout_clock() < end; nap(LONGEST_NAP))
        if (is_claimed_below(world.rank))
            return;
    farout_error own;
    farout_describe(&own, 0, "rank %zu on %s: %s", world.rank, world.host, message);
    farout_console_say(own.message);
    MPI_Abort(MPI_COMM_WORLD, failure.exit_status);
}

/* MPI's own waits spin, and would take processors from the ranks that are still at work. A nap is a
 * small part of the time waited, so it never adds much to that. */
static void doze(MPI_Request request)
{
    double start = farout_clock();
    for (int done = 0;;) {
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
        if (done)
            return;
        double now = farout_clock();
        if (failure.message && now > failure.deadline)
            give_up();
        if (now - start < BRIEF_WAIT)
            sched_yield();
        else
            nap(min_real((now - start) / 16, LONGEST_NAP));
    }
}

void farout_mpi_lose_patience(const char *message, int exit_status)
{
    failure.message = message;
    failure.exit_status = exit_status;
    failure.deadline = farout_clock() + PATIENCE;
}

/* ---- Collectives. A long wait is always for a roll call, which is a reduction. ---- */

static void reduce(enum reduction reduction, int64_t *values, size_t count)
{
    MPI_Op operation = reduction == REDUCE_SUM   ? MPI_SUM
                       : reduction == REDUCE_MIN ? MPI_MIN
                                                 : MPI_MAX;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, (int)count, MPI_INT64_T, operation, MPI_COMM_WORLD,
                   &request);
    doze(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void broadcast(size_t root, void *bytes, size_t size)
{
    MPI_Bcast(bytes, (int)size, MPI_BYTE, (int)root, MPI_COMM_WORLD);
}

static size_t shift(const void *sent, size_t size, void *received, size_t room)
{
    int next = (int)((world.rank + 1) % world.ranks);
    int previous = (int)((world.rank + world.ranks - 1) % world.ranks), count;
    MPI_Status status;
    MPI_Sendrecv(sent, (int)size, MPI_BYTE, next, TAG_SHIFT, received, (int)room, MPI_BYTE,
                 previous, TAG_SHIFT, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    return (size_t)count;
}

/* ---- Starting ---- */

static void meet_neighbours(void)
{
    MPI_Comm machine;
    int rank, ranks;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &rank);
    MPI_Comm_size(machine, &ranks);
    world.local_rank = (size_t)rank;
    world.local_ranks = world.gpu_ranks = (size_t)ranks;

    cpu_set_t own;
    CPU_ZERO(&own);
    sched_getaffinity(0, sizeof own, &own);
    for (int root = 0; root < ranks; root++) {
        cpu_set_t both = own;
        MPI_Bcast(&both, sizeof both, MPI_BYTE, root, machine);
        CPU_AND(&both, &both, &own);
        rivals += root != rank && CPU_COUNT(&both) > 0;
    }
    MPI_Comm_free(&machine);
}

struct comm *farout_mpi_start(int *count, char ***words)
{
    static const struct collectives collectives = {reduce, broadcast, shift};
    static char host[MPI_MAX_PROCESSOR_NAME];
    int level, rank, ranks, length;
    MPI_Init_thread(count, words, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Get_processor_name(host, &length);
    world = (struct comm){.transport = &collectives,
                          .rank = (size_t)rank,
                          .ranks = (size_t)ranks,
                          .host = host,
                          .speaks = rank == 0};
    meet_neighbours();
    return ranks > 1 ? &world : NULL;
}

void farout_mpi_end(void)
{
    MPI_Finalize();
}

size_t farout_mpi_rivals(void)
{
    return rivals;
}
