/* Builds the collective operations from a transport's, with an exchange of states before each, and
 * counts the traffic. */
#include "base/comm.h"

#include <string.h>

enum { GATHERED_WORDS = 8192 };

/* ---- The transport ---- */

/* In a ring or a tree, the values pass a rank twice: as partial results and as final ones. */
static void reduce(struct comm *comm, enum reduction reduction, int64_t *values, size_t count)
{
    for (size_t done = 0, piece; done < count; done += piece) {
        piece = min_size(count - done, LARGEST_MESSAGE / sizeof *values);
        comm->transport->reduce(reduction, values + done, piece);
    }
    comm->traffic += (int64_t)(2 * count * sizeof *values);
}

static void broadcast(struct comm *comm, size_t root, void *bytes, size_t size)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = min_size(size - done, LARGEST_MESSAGE);
        comm->transport->broadcast(root, (char *)bytes + done, piece);
    }
    comm->traffic += root == comm->rank ? 0 : (int64_t)size;
}

/* ---- The ranks' states ---- */

/* A rank that has failed answers with its number, so the least answer is the one that counts. */
enum { ANSWER_RESTART = INT32_MAX - 1, ANSWER_READY = INT32_MAX };

/* `comm` holds this rank's own failure, if it has one. */
static void exchange_states(struct comm *comm, int64_t answer)
{
    int64_t least[] = {answer, -answer};
    reduce(comm, REDUCE_MIN, least, COUNT_OF(least));
    if (least[0] == ANSWER_RESTART) {
        comm->state = COMM_RESTARTING;
        comm->status = FAROUT_FAIL(&comm->error, FAROUT_ERROR_DATA, "a rank starts again");
    }
    if (least[0] >= ANSWER_RESTART)
        return;
    size_t failed = (size_t)least[0];
    if (failed == comm->rank && -least[1] >= ANSWER_RESTART) { /* not all have failed */
        farout_error own = comm->error;
        farout_describe(&comm->error, 0, "rank %zu on %s: %s", failed, comm->host, own.message);
    }
    comm->state = COMM_FAILED;
    broadcast(comm, failed, &comm->status, sizeof comm->status);
    broadcast(comm, failed, &comm->error, sizeof comm->error);
}

static farout_status check_ranks(struct comm *comm, farout_error *error)
{
    if (comm->state == COMM_READY)
        exchange_states(comm, ANSWER_READY);
    if (comm->state == COMM_READY)
        return FAROUT_OK;
    return FAROUT_FAIL(error, comm->status, "%s", comm->error.message);
}

bool farout_comm_restarts(struct comm *comm, bool wished)
{
    if (!comm)
        return wished;
    if (wished && comm->state == COMM_READY)
        exchange_states(comm, ANSWER_RESTART);
    return comm->state == COMM_RESTARTING;
}

void farout_comm_resume(struct comm *comm)
{
    if (comm && comm->state == COMM_RESTARTING)
        comm->state = COMM_READY;
}

farout_status farout_comm_conclude(struct comm *comm, farout_status status, farout_error *error)
{
    if (!comm)
        return status;
    if (status != FAROUT_OK && comm->state != COMM_FAILED) {
        comm->status = status;
        comm->error = *error;
        exchange_states(comm, (int64_t)comm->rank);
    }
    return check_ranks(comm, error);
}

/* ---- Collectives ---- */

farout_status farout_comm_wait(struct comm *comm, farout_error *error)
{
    return comm ? check_ranks(comm, error) : FAROUT_OK;
}

farout_status farout_comm_reduce(struct comm *comm, enum reduction reduction, int64_t *values,
                                 size_t count, farout_error *error)
{
    if (!comm)
        return FAROUT_OK;
    FAROUT_TRY(check_ranks(comm, error));
    reduce(comm, reduction, values, count);
    return FAROUT_OK;
}

farout_status farout_comm_size(struct comm *comm, enum reduction reduction, size_t *size,
                               farout_error *error)
{
    int64_t value = (int64_t)*size;
    FAROUT_TRY(farout_comm_reduce(comm, reduction, &value, 1, error));
    *size = (size_t)value;
    return FAROUT_OK;
}

farout_status farout_comm_any(struct comm *comm, bool *flag, farout_error *error)
{
    int64_t value = *flag;
    FAROUT_TRY(farout_comm_reduce(comm, REDUCE_MAX, &value, 1, error));
    *flag = value;
    return FAROUT_OK;
}

farout_status farout_comm_place(struct comm *comm, int64_t own, int64_t *before, int64_t *total,
                                farout_error *error)
{
    FAROUT_TRY(farout_comm_wait(comm, error));
    *before = *total = 0;
    for (size_t root = 0; root < comm_ranks(comm); root++) {
        int64_t value = own;
        if (comm)
            broadcast(comm, root, &value, sizeof value);
        *before += root < comm_rank(comm) ? value : 0;
        *total += value;
    }
    return FAROUT_OK;
}

farout_status farout_comm_broadcast(struct comm *comm, size_t root, void *bytes, size_t size,
                                    farout_error *error)
{
    if (!comm)
        return FAROUT_OK;
    FAROUT_TRY(check_ranks(comm, error));
    broadcast(comm, root, bytes, size);
    return FAROUT_OK;
}

farout_status farout_comm_concatenate(struct comm *comm, void *items, size_t *count,
                                      size_t item_bytes, farout_error *error)
{
    if (!comm)
        return FAROUT_OK;
    size_t own = *count * item_bytes;
    int64_t before, total;
    FAROUT_TRY(farout_comm_place(comm, (int64_t)*count, &before, &total, error));
    memmove((char *)items + (size_t)before * item_bytes, items, own);
    for (size_t root = 0, done = 0, size; root < comm->ranks; root++, done += size) {
        size = own;
        broadcast(comm, root, &size, sizeof size);
        broadcast(comm, root, (char *)items + done, size);
    }
    *count = (size_t)total;
    return FAROUT_OK;
}

farout_status farout_comm_shift(struct comm *comm, const void *sent, void *received, size_t room,
                                size_t *size, farout_error *error)
{
    FAROUT_TRY(check_ranks(comm, error));
    *size = comm->transport->shift(sent, *size, received, room);
    comm->traffic += (int64_t)*size;
    return FAROUT_OK;
}

/* A rank whose `see` has failed still takes its part in the rest, since there is no roll call. */
farout_status farout_comm_gather(struct comm *comm, const void *items, size_t count,
                                 size_t item_bytes, items_fn *see, void *context,
                                 farout_error *error)
{
    if (!comm)
        return see(context, items, count, error);
    FAROUT_TRY(check_ranks(comm, error));
    farout_status status = FAROUT_OK;
    for (size_t root = 0; root < comm->ranks; root++) {
        size_t total = count;
        broadcast(comm, root, &total, sizeof total);
        for (size_t done = 0, piece; done < total; done += piece) {
            int64_t words[GATHERED_WORDS];
            piece = min_size(total - done, sizeof words / item_bytes);
            if (root == comm->rank)
                memcpy(words, (const char *)items + done * item_bytes, piece * item_bytes);
            broadcast(comm, root, words, piece * item_bytes);
            if (status == FAROUT_OK)
                status = see(context, words, piece, error);
        }
    }
    return status;
}
