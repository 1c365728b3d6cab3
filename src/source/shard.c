/* Divides an input among the ranks, and joins what they have learnt of it. */
#include "source/shard.h"

#include "io/remote.h"

#include <stdlib.h>

/* ---- Dividing ---- */

/* The size counts one extra byte, so that even an empty file has a middle. */
static farout_status measure(const struct lake *lake, size_t file, int64_t *size,
                             farout_error *error)
{
    const char *path = lake->paths.items[file];
    *size = lake->files[file].size + 1;
    if (*size > 0)
        return FAROUT_OK;
    if (farout_input_name(path) == path)
        FAROUT_TRY(farout_path_stat(path, &(struct stat){0}, error));
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                       "%s is not a regular file, so several ranks cannot share it",
                       farout_input_name(path));
}

static farout_status check_agreement(const struct source *source, uint64_t hash,
                                     farout_error *error)
{
    int64_t least[] = {(int64_t)hash, (int64_t)~hash};
    FAROUT_TRY(farout_comm_reduce(source->comm, REDUCE_MIN, least, COUNT_OF(least), error));
    if (least[0] != ~least[1])
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "the ranks do not all see the same input: its files differ in number or "
                           "size from one rank to another");
    return FAROUT_OK;
}

static int64_t within(int64_t offset, int64_t size)
{
    return offset < 0 ? 0 : offset < size ? offset : size;
}

farout_status farout_shard_plan(const struct source *source, struct byte_range *ranges,
                                farout_error *error)
{
    const struct comm *comm = source->comm;
    size_t count = source->files.count, total = 0;
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        ranges[i].size = 1;
        if (comm)
            FAROUT_TRY(measure(&source->lake, i, &ranges[i].size, error));
        total += (size_t)ranges[i].size;
        hash = random_bits(hash + total);
    }
    int64_t from = (int64_t)part_start(total, comm_ranks(comm), comm_rank(comm));
    int64_t to = (int64_t)part_start(total, comm_ranks(comm), comm_rank(comm) + 1);
    for (struct byte_range *range = ranges; range < ranges + count; range++) {
        range->from = within(from, range->size);
        range->to = within(to, range->size);
        from -= range->size;
        to -= range->size;
    }
    return check_agreement(source, hash, error);
}

int64_t farout_shard_cut(struct part *part, struct byte_range range)
{
    int64_t skipped = (int64_t)((__int128_t)part->rows * range.from / range.size);
    part->first -= skipped;
    return (int64_t)((__int128_t)part->rows * range.to / range.size) - skipped;
}

/* ---- Joining ---- */

enum { GAPS, WORDS, TALLIERS, TALLIES };

static farout_status adopt_first_word(struct comm *comm, struct source_column *column,
                                      farout_error *error)
{
    size_t finder = column->first_word ? comm->rank : comm->ranks;
    FAROUT_TRY(farout_comm_size(comm, REDUCE_MIN, &finder, error));
    farout_error place = {0};
    if (finder == comm->rank)
        farout_describe(&place, 0, "%s", column->first_word);
    FAROUT_TRY(farout_comm_broadcast(comm, finder, &place, sizeof place, error));
    free(column->first_word);
    column->first_word = strdup(place.message);
    return column->first_word ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}

static farout_status add_tallies(struct source *source, int64_t (*tallies)[TALLIES],
                                 farout_error *error)
{
    for (size_t c = 0; c < source->column_count; c++) {
        tallies[c][GAPS] = source->columns[c].gaps;
        tallies[c][WORDS] = source->columns[c].words;
        tallies[c][TALLIERS] = source->columns[c].tallied;
    }
    FAROUT_TRY(farout_comm_reduce(source->comm, REDUCE_SUM, (int64_t *)tallies,
                                  source->column_count * TALLIES, error));
    for (size_t c = 0; c < source->column_count; c++) {
        struct source_column *column = &source->columns[c];
        column->gaps = tallies[c][GAPS];
        column->words = tallies[c][WORDS];
        column->tallied = tallies[c][TALLIERS] > 0;
        if (column->words > 0)
            FAROUT_TRY(adopt_first_word(source->comm, column, error));
    }
    return FAROUT_OK;
}

static farout_status notice_idle_ranks(const struct source *source, farout_error *error)
{
    size_t ranks = source->comm->ranks, idle = source->positions == 0;
    FAROUT_TRY(farout_comm_size(source->comm, REDUCE_SUM, &idle, error));
    if (idle > 0 && idle < ranks && source->all_positions >= (int64_t)ranks)
        farout_monitor_notice(source->job->monitor,
                              "no rows for %zu of the %zu ranks: a file that must be parsed or "
                              "unpacked goes whole to one rank; give more files, or see `farout "
                              "prepare`",
                              idle, ranks);
    return FAROUT_OK;
}

farout_status farout_shard_join(struct source *source, farout_error *error)
{
    FAROUT_TRY(farout_comm_place(source->comm, source->positions, &source->origin,
                                 &source->all_positions, error));
    for (size_t i = 0; i < source->part_count; i++)
        source->parsed |= source->parts[i].compact;
    FAROUT_TRY(farout_comm_any(source->comm, &source->parsed, error));
    if (!source->comm)
        return FAROUT_OK;

    int64_t(*tallies)[TALLIES];
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, tallies, source->column_count, error));
    farout_status status = add_tallies(source, tallies, error);
    farout_release(tallies);
    return status == FAROUT_OK ? notice_idle_ranks(source, error) : status;
}
