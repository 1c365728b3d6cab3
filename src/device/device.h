/* The block operations that every back end implements and every search is written in.
 *
 * A device has one or two slots, each holding a block of rows. While one is current, threads may
 * fill the other. Grouping a slot makes it current and makes all its rows suspects: rows that
 * have not yet been proved to miss the goal. */
#ifndef FAROUT_DEVICE_DEVICE_H
#define FAROUT_DEVICE_DEVICE_H

#include "base/rows.h"
#include "device/queries.h"
#include "device/row_profile.h"
#include "job/job.h"
#include "job/settings/device.h"

/* Positions in a block fit in 32 bits. */
#define MAX_BLOCK_ROWS ((size_t)2000000000)

/* The reach of a search that looks at the whole block. */
#define ALL_ROWS SIZE_MAX

enum { DEVICE_NAME_SIZE = 160 };

/* Consecutive positions of a slot, and where on the host to write their rows. `lane` numbers the
 * thread that writes them. */
struct piece {
    size_t slot, lane, first, count;
    void *values;
    int64_t *rows;
};

struct device;

struct device_ops {
    /* The most rows a block can hold, with that many slots and bytes of host memory. */
    size_t (*capacity)(const struct device *device, size_t slots, size_t host_bytes);
    /* Allocates the slots, once. It sets `piece_rows`. */
    farout_status (*reserve)(struct device *device, size_t slots, size_t block_rows,
                             farout_error *error);

    /* The first sets the piece's `values` and `rows`, and the second takes them once written. Each
     * lane has one piece open at a time. Both may run concurrently with any operation. A device
     * that lets them be written in place has no `close_piece`. */
    farout_status (*open_piece)(struct device *device, struct piece *piece, farout_error *error);
    farout_status (*close_piece)(struct device *device, const struct piece *piece,
                                 farout_error *error);

    /* Sorts the first `count` positions of a slot into cells of nearby rows. */
    farout_status (*group)(struct device *device, size_t slot, size_t count, farout_error *error);

    /* Removes from the suspects the rows with enough close neighbours nearby to miss the goal. */
    farout_status (*screen)(struct device *device, const struct goal *goal, farout_error *error);

    /* Fills `into` with fresh queries: members [first, first + into->count) of an even sample of
     * `sample` suspects. A sample of all the suspects is the suspects themselves. */
    farout_status (*fetch)(struct device *device, size_t sample, size_t first,
                           const struct queries *into, farout_error *error);

    /* Enters the block's rows in each query's heap, nearest cells first, and lowers its score. It
     * gives up on a query that the goal no longer admits. With a `reach` other than ALL_ROWS it
     * stops after about that many rows, or one cell. A heap must be as this kind of device left it,
     * or in descending order, and must be restarted before it meets a block again. */
    farout_status (*tighten)(struct device *device, const struct queries *queries,
                             const struct goal *goal, size_t reach, farout_error *error);

    /* May be NULL. Finds every row's neighbours in the block, comparing each pair once, and
     * advances the monitor by the block's rows. It starts the heaps itself, at the goal's bound if
     * that has one. `fetch` then gives finished queries, which have no columns. */
    farout_status (*join)(struct device *device, const struct goal *goal, farout_error *error);

    /* May be NULL. Says that these records will come and go many times, and last until `close`. */
    void (*pin)(struct device *device, const struct queries *queries);

    void (*close)(struct device *device);
};

/* The start of each back end's own state. */
struct device {
    const struct device_ops *ops;
    struct job *job;
    struct queries layout; /* of every query that it will be given; it holds no records */
    double table_rows, expected_queries; /* about how many queries will meet all those rows */
    /* May be set before `capacity`, for the algorithms that have no index. Cells are then runs of
     * consecutive positions, which a query meets in order and without skipping any, until the goal
     * no longer admits it. There is no `screen`. */
    bool unindexed;
    size_t most_block_rows; /* may be set for a loader, which then cuts smaller blocks than fit */
    /* May be set before `capacity` if there is a `join`. That is then the only search. */
    bool will_join;
    bool bounded; /* must be set before `capacity` if the goals will be, and then all of them are */
    size_t columns;
    farout_type type;
    /* Whether it takes float32 rows as they are, and divides them by their lengths itself; see
     * metric/direction.h. Queries are of length 1 all the same. */
    bool divides;

    char name[DEVICE_NAME_SIZE];
    bool is_gpu;
    /* Whether a search of the nearest cells says little about a query's score, as with wide
     * rows. */
    bool loose_probes;
    bool prefers_bulk;  /* tightening many queries at once costs less than choosing among them */
    size_t batch_rows;  /* how many queries in one call keep the device busy */
    size_t piece_rows;  /* the most rows in a piece */
    size_t block_rows;  /* in the current block, without its NO_ROW positions */
    size_t suspects;    /* how many of them are suspects */
    int64_t pairs;      /* compared so far */
    size_t peak_memory; /* in the device's own memory, if it has any */
};

/* The most rows to reserve a block for. If there is no room for so many, reserving fails and says
 * how much is missing. Each block costs a GPU many launches, so it never gets tiny ones. */
static inline size_t device_block_rows(const struct device *device, size_t slots, size_t host_bytes)
{
    return max_size(device->ops->capacity(device, slots, host_bytes), device->is_gpu ? 32 : 1);
}

/* Opens the device that the options name. For "auto" that is the quicker one for comparing about
 * `queries` rows with all the rows of `shape`. */
farout_status farout_device_open(struct job *job, const struct table_shape *shape,
                                 const struct queries *layout, double queries,
                                 struct device **device, farout_error *error);
/* The same for rows with a profile. If they suit the int8 filter, a back end that has it uses
 * it. */
farout_status farout_device_open_profiled(struct job *job, const struct table_shape *shape,
                                          struct row_profile profile, const struct queries *layout,
                                          double queries, struct device **device,
                                          farout_error *error);

#endif
