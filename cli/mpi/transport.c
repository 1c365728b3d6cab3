/* The collectives in MPI. Its errors keep their default handler, which ends the job. */
#include "transport.h"

#include "../console.h"

#include <mpi.h>
#include <sched.h>
#include <time.h>

#define BRIEF_WAIT 50e-6 /* a shorter wait only yields the processor */
#define LONGEST_SLEEP 1e-3
#define ABORT_DELAY 3.0
#define CLAIM_SECONDS 0.5 /* ample for an empty message to arrive */

enum { TAG_SHIFT, TAG_CLAIM };

static struct comm world;
static size_t cpu_sharers = 1;

static struct {
    const char *message; /* NULL unless this rank has failed */
    int exit_status;
    double deadline;
} failure;

/* ---- Waiting ---- */

static void sleep_for(double seconds)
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

/* Several ranks may have failed. Each sends a claim to all, so that only one prints its message:
 * the first to claim, or the lowest of those that claim at once. */
static void abort_job(void)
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
    for (double end = farout_clock() + CLAIM_SECONDS; farout_clock() < end;
         sleep_for(LONGEST_SLEEP))
        if (is_claimed_below(world.rank))
            return;
    farout_error own;
    farout_describe(&own, 0, "rank %zu on %s: %s", world.rank, world.host, message);
    farout_console_say(own.message);
    MPI_Abort(MPI_COMM_WORLD, failure.exit_status);
}

/* MPI's own waits spin, and would take processors from the ranks that are still at work. A sleep is
 * a small part of the time waited, so it never adds much to that. */
static void wait_idly(MPI_Request request)
{
    double start = farout_clock();
    for (int done = 0;;) {
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
        if (done)
            return;
        double now = farout_clock();
        if (failure.message && now > failure.deadline)
            abort_job();
        if (now - start < BRIEF_WAIT)
            sched_yield();
        else
            sleep_for(min_real((now - start) / 16, LONGEST_SLEEP));
    }
}

void farout_mpi_abort_soon(const char *message, int exit_status)
{
    failure.message = message;
    failure.exit_status = exit_status;
    failure.deadline = farout_clock() + ABORT_DELAY;
}

/* ---- Collectives. Each call starts with a reduction, so only that can wait long. ---- */

static void reduce(enum reduction reduction, int64_t *values, size_t count)
{
    MPI_Op operation = reduction == REDUCE_SUM   ? MPI_SUM
                       : reduction == REDUCE_MIN ? MPI_MIN
                                                 : MPI_MAX;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, (int)count, MPI_INT64_T, operation, MPI_COMM_WORLD,
                   &request);
    wait_idly(request);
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

static void count_local_ranks(void)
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
        cpu_sharers += root != rank && CPU_COUNT(&both) > 0;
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
    count_local_ranks();
    return ranks > 1 ? &world : NULL;
}

void farout_mpi_end(void)
{
    MPI_Finalize();
}

size_t farout_mpi_cpu_sharers(void)
{
    return cpu_sharers;
}
