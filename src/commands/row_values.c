/* Presents one real for each row as a result. */
#include "io/spill/sorter.h"
#include "result/result.h"

void farout_values_free(void *content)
{
    farout_sorter_free(content);
}

int64_t farout_values_count(const void *content)
{
    return farout_sorter_count(content);
}

farout_status farout_values_read(const void *content, int64_t first, size_t count,
                                 union datum *data, farout_error *error)
{
    struct row_value entries[MOST_ENTRIES];
    FAROUT_TRY(farout_sorter_read(content, first, count, entries, error));
    for (size_t i = 0; i < count; i++) {
        data[2 * i].integer = entries[i].row;
        data[2 * i + 1].real = entries[i].value;
    }
    return FAROUT_OK;
}
