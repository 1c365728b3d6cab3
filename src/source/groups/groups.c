/* Lists a part's row groups, and decides whether it is decoded where it lies. */
#include "source/groups/groups.h"

#include "source/formula/bounds.h"

#include <math.h>

#define MOST_GROUP_ROWS ((int64_t)1 << 42)

static farout_status start_groups(struct source *source, const struct reader *reader,
                                  const size_t *places, farout_error *error)
{
    struct budget *budget = source->job->budget;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, source->groups, 1, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, source->groups->shares_field, source->file_columns, error));
    for (size_t c = 0; c < source->file_columns; c++)
        source->groups->shares_field[c] = reader->columns[places[c]].shares_field;
    return FAROUT_OK;
}

/* Describes all of the part's groups in the room after the list's end, with their rows counted from
 * the start of the file. */
static farout_status describe(struct source *source, struct part *part, struct row_groups *file,
                              farout_error *error)
{
    struct groups *groups = source->groups;
    struct group *items = farout_grow(source->job->budget, groups->items, &groups->capacity,
                                      groups->count + file->count, sizeof *items, error);
    if (!items)
        return FAROUT_ERROR_MEMORY;
    groups->items = items;
    for (size_t i = 0; i < file->count; i++) {
        struct group *group = &items[groups->count + i];
        *group = (struct group){.part = part, .index = i, .first = part->rows};
        FAROUT_TRY(file->describe(file, i, &group->shape, error));
        group->shape.least_rows += group->shape.least_rows == 0;
        if (group->shape.rows > MOST_GROUP_ROWS || part->rows > MOST_GROUP_ROWS)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "%s is damaged: it states an impossible number of rows", part->name);
        part->rows += group->shape.rows;
    }
    return FAROUT_OK;
}

/* Whether a decoder fits its share, and a window holds enough rows that no page is unpacked more
 * than about twice in a pass. Rows that are decoded whole need the file's metadata only before the
 * search and after it, so that may take twice its share. */
static bool is_affordable(const struct source *source, const struct group *group,
                          struct metadata_memory metadata)
{
    size_t limit = farout_budget_limit(source->job->budget);
    size_t row_bytes = max_size(farout_part_row_bytes(group->part), 1);
    bool whole = source->files.count <= 1 && !source->job->reference &&
                 (size_t)group->part->rows <= limit / WHOLE_SHARE / row_bytes;
    return group->shape.decoder_bytes <= limit / DECODER_SHARE &&
           metadata.shared + metadata.per_reader <= limit / METADATA_SHARE * (whole ? 2 : 1) &&
           (whole || (size_t)group->shape.least_rows <= 2 * (limit / WINDOW_SHARE / row_bytes));
}

struct group_statistics {
    const struct reader *reader;
    const size_t *places;
    size_t index;
};

static struct bounds bounds_of(const void *context, size_t column)
{
    const struct group_statistics *statistics = context;
    const struct column *own = &statistics->reader->columns[statistics->places[column]];
    struct row_groups *file = statistics->reader->groups;
    return own->name ? file->bounds(file, statistics->index, own->name)
                     : (struct bounds){-INFINITY, INFINITY};
}

farout_status farout_row_groups_add(struct source *source, struct part *part, struct reader *reader,
                                    const size_t *places, struct byte_range range,
                                    farout_error *error)
{
    if (!source->groups)
        FAROUT_TRY(start_groups(source, reader, places, error));
    FAROUT_TRY(describe(source, part, reader->groups, error));
    struct range held = {source->positions, source->positions + farout_shard_cut(part, range)};
    part->rows = held.end - part->first;

    struct groups *groups = source->groups;
    struct group *added = groups->items + groups->count, *end = added;
    struct metadata_memory metadata = reader->groups->metadata;
    bool affordable = true;
    for (size_t i = 0; i < reader->groups->count; i++) {
        *end = added[i];
        end->first += part->first;
        end->held = overlap(held, end->first, end->shape.rows);
        if (range_length(end->held) > 0)
            affordable &= is_affordable(source, end++, metadata);
    }
    if (!affordable) {
        struct group_rows rows = {.group = added->index,
                                  .skipped = held.first - added->first,
                                  .count = range_length(held),
                                  .number = held.first - part->first};
        reader->groups->seek(reader->groups, rows);
        return FAROUT_OK;
    }

    part->place = PLACE_GROUPS;
    groups->metadata.shared = max_size(groups->metadata.shared, metadata.shared);
    groups->metadata.per_reader = max_size(groups->metadata.per_reader, metadata.per_reader);
    for (struct group *group = added; group < end; group++, groups->count++) {
        struct group_statistics statistics = {reader, places, group->index};
        group->rejected = !farout_conditions_may_hold(source, bounds_of, &statistics);
        groups->decoder_bytes = max_size(groups->decoder_bytes, group->shape.decoder_bytes);
    }
    return FAROUT_OK;
}

void farout_row_groups_free(struct groups *groups)
{
    if (!groups)
        return;
    farout_release(groups->items);
    farout_release(groups->shares_field);
    farout_release(groups);
}

struct group *farout_group_at(const struct groups *groups, int64_t position)
{
    size_t low = 0, high = groups->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(groups->items[middle].held.first <= position ? &low : &high) = middle;
    }
    return &groups->items[low];
}
