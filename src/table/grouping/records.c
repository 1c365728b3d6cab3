/* Unpacks a group's records. */
#include "table/grouping/records.h"

#include "base/rows.h"

farout_status farout_group_records_read(const struct group_records *group, size_t lane,
                                        int64_t first, size_t count, struct target target,
                                        int64_t *rows, farout_error *error)
{
    size_t size = group->record_bytes;
    char *records = group->lanes + lane * group->lane_records * size;
    struct numbers values = {records + sizeof(struct grouped_row), size,
                             group->type == FAROUT_FLOAT32 ? VALUE_FLOAT32 : VALUE_FLOAT64, false};
    for (size_t done = 0, piece; done < count; done += piece) {
        piece = min_size(count - done, group->lane_records);
        FAROUT_TRY(farout_sorter_read(group->sorted, group->first + first + (int64_t)done, piece,
                                      records, error));
        put_columns(values, piece, target.column_count, target_after(target, done), 0);
        for (size_t i = 0; i < piece; i++) {
            const struct grouped_row *start = (const struct grouped_row *)(records + i * size);
            rows[done + i] = isnan(value_at(start + 1, group->type, 0)) ? NO_ROW : start->row;
        }
    }
    return FAROUT_OK;
}
