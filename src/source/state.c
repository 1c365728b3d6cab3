/* Finds the part that has a position, and sizes a source's spill buffers. */
#include "source/state.h"

#include <inttypes.h>
#include <stdio.h>

const struct part *farout_source_part(const struct source *source, int64_t position)
{
    size_t low = 0, high = source->part_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (source->parts[middle].first <= position)
            low = middle;
        else
            high = middle;
    }
    return &source->parts[low];
}

struct row_name farout_row_name(const struct source *source, const struct part *part,
                                int64_t position)
{
    struct row_name name;
    bool known = comm_rank(source->comm) == 0 || source->all_positions > 0;
    snprintf(name.text, sizeof name.text, "row %" PRId64 "%s",
             known ? source->origin + position : position - part->first,
             known ? "" : " of this file");
    return name;
}

void farout_source_start_spills(struct source *source)
{
    /* With the lanes' 1/32, these stay within the eighth that a table may hold. */
    size_t share = farout_budget_limit(source->job->budget) / 128;
    farout_spill_start(&source->values, source->job, 8 * share);
    farout_spill_start(&source->id_records, source->job, 2 * share);
    farout_spill_start(&source->id_index, source->job, share);
    farout_spill_start(&source->computed_records, source->job, share);
}

void farout_source_end_spills(struct source *source)
{
    farout_spill_end(&source->values);
    farout_spill_end(&source->id_index);
    farout_spill_end(&source->id_records);
    farout_spill_end(&source->computed_records);
}
