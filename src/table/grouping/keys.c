/* Folds the keys of categories into that of a group. */
#include "table/grouping/keys.h"

#include "job/settings/format.h"

/* Distinct categories of one column always give distinct keys. */
static uint64_t add_category(uint64_t key, double category)
{
    return random_bits(key ^ double_bits(isfinite(category) ? category + 0.0 : GAP_CATEGORY));
}

uint64_t farout_group_key(const double *categories, size_t count)
{
    uint64_t key = 0;
    for (size_t j = 0; j < count; j++)
        key = add_category(key, categories[j]);
    return key;
}

farout_status farout_group_key_from_text(struct source *source, int64_t row, uint64_t *key,
                                         farout_error *error)
{
    *key = 0;
    for (size_t id = 0; id < source->group_ids; id++) {
        size_t column = source->ids[id];
        struct text text = text_of("");
        FAROUT_TRY(farout_source_text(source, row, column, &text, error));
        bool comma = farout_source_notation(source, row, column) == NOTATION_COMMA;
        double category = farout_key_of_text(text, source->columns[column].key_rule, comma);
        bool gap = farout_list_has(source->job->format->na, text) ||
                   is_gap_value(source, column, category);
        *key = add_category(*key, gap ? NAN : category);
    }
    return FAROUT_OK;
}
