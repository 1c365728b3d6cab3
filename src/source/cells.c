/* Chooses the cells to read, and converts them. */
#include "source/cells.h"

#include "job/settings/format.h"
#include "source/formula/computed.h"

enum { GAP_BATCH = 256 };

uint8_t farout_cells_wanted(const struct source *source, size_t column, const struct reader *reader,
                            size_t place, unsigned purposes)
{
    const struct source_column *own = &source->columns[column];
    enum value_type type = reader->columns[place].type;
    bool parsed = is_numeric(type) || reader->guessed;
    bool tallied = own->guessed && (!(own->roles & ROLES_UNUSED) || source->load_all);
    bool counted = (source->load_all && !parsed) ||
                   ((source->load_all || source->job->describing) && has_text(own));
    uint8_t numbers = parsed && !is_category(own) ? WANT_NUMBERS : 0;
    uint8_t texts = type == VALUE_OTHER ? 0 : WANT_TEXTS, wanted = 0;
    if (purposes & FOR_VALUES && own->loaded)
        wanted |= is_category(own) ? texts : numbers;
    if (purposes & FOR_IDS && own->roles & (ROLE_ID | ROLE_TEXT_KEPT))
        wanted |= texts;
    if (purposes & FOR_FORMULAS && own->needs && texts)
        wanted |= parsed ? own->needs : texts;
    if (purposes & FOR_TALLIES && !own->loaded)
        wanted |= (tallied ? numbers : 0) | (counted ? texts : 0);
    return wanted;
}

farout_status farout_cells_plan(const struct source *source, struct part *part,
                                const struct reader *reader, const size_t *places, uint8_t *wanted,
                                farout_error *error)
{
    part->compact = part->fits_float = true;
    part->layout.type = VALUE_FLOAT32;
    for (size_t c = 0; c < source->file_columns; c++) {
        const struct source_column *column = &source->columns[c];
        enum value_type type = reader->columns[places[c]].type;
        if (column->loaded && !is_category(column) && type == VALUE_TEXT && !reader->guessed)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "%s: column %s holds text, but in %s it holds numbers", part->name,
                               column->name, source->first_file);
        wanted[places[c]] = farout_cells_wanted(source, c, reader, places[c], FOR_ALL);
        part->width += column->loaded;
        bool wide = column->loaded && !is_category(column) && !farout_value_fits_float(type);
        part->fits_float &= !wide;
        if (wide || is_category(column))
            part->layout.type = VALUE_FLOAT64;
    }
    return FAROUT_OK;
}

void farout_cells_put(const struct source *source, const struct part *part, size_t column,
                      struct cells cells, size_t first, size_t count, struct target target)
{
    const struct source_column *own = &source->columns[column];
    double *keys = target.values;
    bool absent = false;
    if (cells.texts && is_category(own))
        for (size_t i = 0; i < count; i++)
            keys[i * target.width] =
                farout_list_has(source->job->format->na, cells.texts[first + i])
                    ? NAN
                    : farout_key_of_text(cells.texts[first + i], own->key_rule,
                                         part->decimal_comma);
    else if (!cells.numbers.first)
        absent = true;
    else if (is_category(own))
        farout_keys_of_numbers(numbers_from(cells.numbers, first), count, own->key_rule, keys,
                               target.width);
    else
        put_numbers(numbers_from(cells.numbers, first), count, target, 0, target.width);

    for (size_t i = 0; (absent || cells.missing) && i < count; i++)
        if (absent || cells.missing[first + i])
            blank_value(target, i * target.width);
}

int64_t farout_cells_gaps(const struct source *source, struct cells cells, size_t rows,
                          const char *records)
{
    int64_t gaps = 0;
    for (size_t done = 0, count; done < rows; done += count) {
        double values[GAP_BATCH];
        count = min_size(rows - done, GAP_BATCH);
        if (cells.numbers.first)
            farout_numbers_widen(numbers_from(cells.numbers, done), count, values, 1);
        for (size_t i = done; i < done + count; i++) {
            bool gap = (cells.missing && cells.missing[i]) ||
                       (cells.numbers.first ? !isfinite(values[i - done]) : !cells.texts[i].length);
            gaps += gap && (!source->computed || record_passes(source->computed, records, i));
        }
    }
    return gaps;
}
