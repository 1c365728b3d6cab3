/* Builds the collective operations from a transport's, with a roll call before each, and counts the
 * traffic. */
#include "base/comm.h"

#include <string.h>

enum { GATHERED_WORDS = 8192 };

/* ---- The transport ---- */

/* In a ring or a tree, the values pass a rank twice: as partial results and as final ones. */
static void reduce(struct cluster *cluster, enum reduction reduction, int64_t *values, size_t count)
{
    for (size_t done = 0, piece; done < count; done += piece) {
        piece = min_size(count - done, LARGEST_MESSAGE / sizeof *values);
        cluster->transport->reduce(reduction, values + done, piece);
    }
    cluster->traffic += (int64_t)(2 * count * sizeof *values);
}

static void broadcast(struct cluster *cluster, size_t root, void *bytes, size_t size)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = min_size(size - done, LARGEST_MESSAGE);
        cluster->transport->broadcast(root, (char *)bytes + done, piece);
    }
    cluster->traffic += root == cluster->rank ? 0 : (int64_t)size;
}

/* ---- Roll calls ---- */

/* A rank that has failed answers with its number, so the least answer is the gravest. */
enum { ANSWER_RESTART = INT32_MAX - 1, ANSWER_READY = INT32_MAX };

/* The cluster holds this rank's own failure, if it has one. */
static void call_roll(struct cluster *cluster, int64_t answer)
{
    int64_t least[] = {answer, -answer};
    reduce(cluster, REDUCE_MIN, least, COUNT_OF(least));
    if (least[0] == ANSWER_RESTART) {
        cluster->state = CLUSTER_RESTARTING;
        cluster->status = FAROUT_FAIL(&cluster->error, FAROUT_ERROR_DATA, "a rank starts again");
    }
    if (least[0] >= ANSWER_RESTART)
        return;
    size_t failed = (size_t)least[0];
    if (failed == cluster->rank && -least[1] >= ANSWER_RESTART) { /* not all have failed */
        farout_error own = cluster->error;
        farout_describe(&cluster->error, 0, "rank %zu on %s: %s", failed, cluster->host,
                        own.message);
    }
    cluster->state = CLUSTER_FAILED;
    broadcast(cluster, failed, &cluster->status, sizeof cluster->status);
    broadcast(cluster, failed, &cluster->error, sizeof cluster->error);
}

static farout_status meet(struct cluster *cluster, farout_error *error)
{
    if (cluster->state == CLUSTER_SOUND)
        call_roll(cluster, ANSWER_READY);
    if (cluster->state == CLUSTER_SOUND)
        return FAROUT_OK;
    return FAROUT_FAIL(error, cluster->status, "%s", cluster->error.message);
}

bool farout_cluster_restarts(struct cluster *cluster, bool wished)
{
    if (!cluster)
        return wished;
    if (wished && cluster->state == CLUSTER_SOUND)
        call_roll(cluster, ANSWER_RESTART);
    return cluster->state == CLUSTER_RESTARTING;
}

void farout_cluster_resume(struct cluster *cluster)
{
    if (cluster && cluster->state == CLUSTER_RESTARTING)
        cluster->state = CLUSTER_SOUND;
}

farout_status farout_cluster_conclude(struct cluster *cluster, farout_status status,
                                      farout_error *error)
{
    if (!cluster)
        return status;
    if (status != FAROUT_OK && cluster->state != CLUSTER_FAILED) {
        cluster->status = status;
        cluster->error = *error;
        call_roll(cluster, (int64_t)cluster->rank);
    }
    return meet(cluster, error);
}

/* ---- Collectives ---- */

farout_status farout_cluster_wait(struct cluster *cluster, farout_error *error)
{
    return cluster ? meet(cluster, error) : FAROUT_OK;
}

farout_status farout_cluster_reduce(struct cluster *cluster, enum reduction reduction,
                                    int64_t *values, size_t count, farout_error *error)
{
    if (!cluster)
        return FAROUT_OK;
    FAROUT_TRY(meet(cluster, error));
    reduce(cluster, reduction, values, count);
    return FAROUT_OK;
}

farout_status farout_cluster_size(struct cluster *cluster, enum reduction reduction, size_t *size,
                                  farout_error *error)
{
    int64_t value = (int64_t)*size;
    FAROUT_TRY(farout_cluster_reduce(cluster, reduction, &value, 1, error));
    *size = (size_t)value;
    return FAROUT_OK;
}

farout_status farout_cluster_any(struct cluster *cluster, bool *flag, farout_error *error)
{
    int64_t value = *flag;
    FAROUT_TRY(farout_cluster_reduce(cluster, REDUCE_MAX, &value, 1, error));
    *flag = value;
    return FAROUT_OK;
}

farout_status farout_cluster_place(struct cluster *cluster, int64_t own, int64_t *before,
                                   int64_t *total, farout_error *error)
{
    FAROUT_TRY(farout_cluster_wait(cluster, error));
    *before = *total = 0;
    for (size_t root = 0; root < cluster_ranks(cluster); root++) {
        int64_t value = own;
        if (cluster)
            broadcast(cluster, root, &value, sizeof value);
        *before += root < cluster_rank(cluster) ? value : 0;
        *total += value;
    }
    return FAROUT_OK;
}

farout_status farout_cluster_broadcast(struct cluster *cluster, size_t root, void *bytes,
                                       size_t size, farout_error *error)
{
    if (!cluster)
        return FAROUT_OK;
    FAROUT_TRY(meet(cluster, error));
    broadcast(cluster, root, bytes, size);
    return FAROUT_OK;
}

farout_status farout_cluster_concatenate(struct cluster *cluster, void *items, size_t *count,
                                         size_t item_bytes, farout_error *error)
{
    if (!cluster)
        return FAROUT_OK;
    size_t own = *count * item_bytes;
    int64_t before, total;
    FAROUT_TRY(farout_cluster_place(cluster, (int64_t)*count, &before, &total, error));
    memmove((char *)items + (size_t)before * item_bytes, items, own);
    for (size_t root = 0, done = 0, size; root < cluster->ranks; root++, done += size) {
        size = own;
        broadcast(cluster, root, &size, sizeof size);
        broadcast(cluster, root, (char *)items + done, size);
    }
    *count = (size_t)total;
    return FAROUT_OK;
}

farout_status farout_cluster_shift(struct cluster *cluster, const void *sent, void *received,
                                   size_t room, size_t *size, farout_error *error)
{
    FAROUT_TRY(meet(cluster, error));
    *size = cluster->transport->shift(sent, *size, received, room);
    cluster->traffic += (int64_t)*size;
    return FAROUT_OK;
}

/* A rank whose `see` has failed still takes its part in the rest, since there is no roll call. */
farout_status farout_cluster_gather(struct cluster *cluster, const void *items, size_t count,
                                    size_t item_bytes, items_fn *see, void *context,
                                    farout_error *error)
{
    if (!cluster)
        return see(context, items, count, error);
    FAROUT_TRY(meet(cluster, error));
    farout_status status = FAROUT_OK;
    for (size_t root = 0; root < cluster->ranks; root++) {
        size_t total = count;
        broadcast(cluster, root, &total, sizeof total);
        for (size_t done = 0, piece; done < total; done += piece) {
            int64_t words[GATHERED_WORDS];
            piece = min_size(total - done, sizeof words / item_bytes);
            if (root == cluster->rank)
                memcpy(words, (const char *)items + done * item_bytes, piece * item_bytes);
            broadcast(cluster, root, words, piece * item_bytes);
            if (status == FAROUT_OK)
                status = see(context, words, piece, error);
        }
    }
    return status;
}
