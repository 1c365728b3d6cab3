/* The processes that run one job together, which are called ranks. A NULL comm is one process by
 * itself, for which everything here is trivial.
 *
 * The functions that return a status are collective: every rank must call them, in the same order,
 * from the job's own thread. Each starts with an exchange of the ranks' states. A rank that has
 * failed takes part in that from farout_comm_conclude, and the call then fails on all the others,
 * so none waits for ever. */
#ifndef FAROUT_BASE_COMM_H
#define FAROUT_BASE_COMM_H

#include "base/error.h"
#include "base/numbers.h"

#include <stdbool.h>

enum reduction { REDUCE_SUM, REDUCE_MIN, REDUCE_MAX };

/* What a transport supplies. It ends the job itself if it cannot deliver. No message is larger than
 * LARGEST_MESSAGE. */
struct collectives {
    void (*reduce)(enum reduction reduction, int64_t *values, size_t count);
    void (*broadcast)(size_t root, void *bytes, size_t size);
    /* Sends to the next rank of the ring, and returns the size of what came from the one before. */
    size_t (*shift)(const void *sent, size_t size, void *received, size_t room);
};

#define LARGEST_MESSAGE GIB

struct comm {
    const struct collectives *transport;
    size_t rank, ranks;
    size_t local_rank, local_ranks; /* among those on this machine */
    size_t gpu_ranks;               /* those that have this one's GPU, once it is chosen */
    const char *host;
    bool speaks; /* whether this rank's notices are to be shown: the others' would be the same */

    enum { COMM_READY, COMM_RESTARTING, COMM_FAILED } state;
    farout_status status; /* with the next, the failure that all ranks have agreed on */
    farout_error error;
    int64_t traffic; /* the bytes that this rank has received */
};

static inline size_t comm_rank(const struct comm *comm)
{
    return comm ? comm->rank : 0;
}

static inline size_t comm_ranks(const struct comm *comm)
{
    return comm ? comm->ranks : 1;
}

static inline void comm_speak(struct comm *comm, bool speaks)
{
    if (comm)
        comm->speaks = speaks;
}

/* This rank's part of a GPU's memory, less room for the driver's needs in each process. */
static inline size_t comm_gpu_part(const struct comm *comm, size_t bytes)
{
    return comm && comm->gpu_ranks > 1 ? bytes / comm->gpu_ranks / 16 * 15 : bytes;
}

/* Returns once every rank has called it. */
farout_status farout_comm_wait(struct comm *comm, farout_error *error);

/* Replaces each value by its reduction over the ranks. */
farout_status farout_comm_reduce(struct comm *comm, enum reduction reduction, int64_t *values,
                                 size_t count, farout_error *error);
/* The same for one size, which is below 2^63. */
farout_status farout_comm_size(struct comm *comm, enum reduction reduction, size_t *size,
                               farout_error *error);
/* Sets `*flag` if any rank has it set. */
farout_status farout_comm_any(struct comm *comm, bool *flag, farout_error *error);
/* The sums of `own` over the lower ranks and over all. */
farout_status farout_comm_place(struct comm *comm, int64_t own, int64_t *before, int64_t *total,
                                farout_error *error);

farout_status farout_comm_broadcast(struct comm *comm, size_t root, void *bytes, size_t size,
                                    farout_error *error);

/* Replaces `*count` items by those of all the ranks, in their order. There must be room. */
farout_status farout_comm_concatenate(struct comm *comm, void *items, size_t *count,
                                      size_t item_bytes, farout_error *error);

/* Passes `*size` bytes to the next rank of the ring, and sets it to the number that came from the
 * one before. Every rank has the same `room`, of at most LARGEST_MESSAGE. Not for one process. */
farout_status farout_comm_shift(struct comm *comm, const void *sent, void *received, size_t room,
                                size_t *size, farout_error *error);

/* Shows every rank the items of all, in the order of the ranks, some at a time. An item is a few
 * words, and `see` must not change `items` or use the comm. */
typedef farout_status items_fn(void *context, const void *items, size_t count, farout_error *error);
farout_status farout_comm_gather(struct comm *comm, const void *items, size_t count,
                                 size_t item_bytes, items_fn *see, void *context,
                                 farout_error *error);

/* Whether all the ranks are to start some work again. One that wishes it makes the others' next
 * collective call fail, after which they ask too. The answer stands until all have resumed. */
bool farout_comm_restarts(struct comm *comm, bool wished);
void farout_comm_resume(struct comm *comm);

/* Every rank's last call. Gives all the status and message of the lowest that failed, if any. */
farout_status farout_comm_conclude(struct comm *comm, farout_status status, farout_error *error);

#endif
