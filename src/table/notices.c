/* Says which of a table's columns were left out, and why. */
#include "table/notices.h"

#include "job/settings/table.h"
#include "table/semantic_types.h"

#include <inttypes.h>
#include <stdarg.h>

enum { COLUMNS_NAMED = 8 };

void farout_sentence_add(struct sentence *sentence, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence->text + sentence->length, sizeof sentence->text - sentence->length, format,
              arguments);
    va_end(arguments);
    sentence->length += strlen(sentence->text + sentence->length);
}

/* A nameless column with nothing in it is what a separator at the end of each line makes. */
static bool is_reported(const struct table *table, size_t column, enum fate fate)
{
    const struct source *source = &table->source;
    return table->verdicts[column].fate == fate &&
           !(table->verdicts[column].missing == source->rows && column > 0 &&
             column + 1 == source->file_columns && source->columns[column].guessed &&
             !source->columns[column].named);
}

static size_t describe_left_out(const struct table *table, enum fate fate,
                                struct sentence *sentence)
{
    const struct source *source = &table->source;
    size_t count = 0, named = 0;
    for (size_t c = 0; c < source->column_count; c++)
        count += is_reported(table, c, fate);
    if (count == 0)
        return 0;

    const char *plural = count == 1 ? "" : "s";
    if (fate == FATE_ROW_LABELS)
        farout_sentence_add(sentence, "the row labels in the column that has no name");
    else if (fate == FATE_PARTITION)
        farout_sentence_add(sentence, "%zu partition column%s", count, plural);
    else if (fate == FATE_TEXT)
        farout_sentence_add(sentence, "%zu text column%s", count, plural);
    else if (fate == FATE_OTHER)
        farout_sentence_add(sentence, "%zu column%s of neither numbers nor text", count, plural);
    else if (fate == FATE_BESIDE_VECTOR)
        farout_sentence_add(sentence, "%zu column%s beside the vector, which is used alone", count,
                            plural);
    else if (fate == FATE_NO_MEASUREMENT)
        farout_sentence_add(sentence, "%zu column%s", count,
                            count == 1 ? " that is no measurement" : "s that are no measurements");
    else
        farout_sentence_add(sentence, "%zu column%s with more than %g%% missing (--max-missing)",
                            count, plural, 100 * table->job->table->max_missing);
    for (size_t c = 0; c < source->column_count && named < COLUMNS_NAMED; c++) {
        if (!is_reported(table, c, fate))
            continue;
        farout_sentence_add(sentence, "%s %s", named++ ? "," : ":", column_name(table, c).text);
        if (fate == FATE_SPARSE)
            farout_sentence_add(sentence, " (%.3g%%)",
                                100 * (double)table->verdicts[c].missing / (double)source->rows);
        if (fate == FATE_NO_MEASUREMENT)
            farout_sentence_add(sentence, " (%s)",
                                farout_semantic_type_name(source->columns[c].semantic_type));
    }
    if (count > named)
        farout_sentence_add(sentence, " and %zu more", count - named);
    if (fate == FATE_BESIDE_VECTOR || fate == FATE_NO_MEASUREMENT)
        farout_sentence_add(sentence, "; to choose otherwise, give --columns");
    return count;
}

/* A column of mostly numbers is likely to be wanted, so say why it is text. */
static void notice_mixed_columns(const struct table *table)
{
    for (size_t c = 0, named = 0; c < table->source.column_count && named < COLUMNS_NAMED; c++) {
        const struct source_column *column = &table->source.columns[c];
        int64_t numbers = table->source.rows - table->verdicts[c].missing - column->words;
        if (table->verdicts[c].fate != FATE_TEXT || !column->first_word || numbers < column->words)
            continue;
        named++;
        farout_monitor_notice(table->job->monitor,
                              "%s is one of %" PRId64 " words among %" PRId64
                              " numbers; if they mean missing values, give them to --na",
                              column->first_word, column->words, numbers);
    }
}

void farout_notice_left_out(const struct table *table)
{
    /* What a store left out was said when it was prepared. */
    enum fate last = table->source.store ? FATE_SPARSE : FATE_NO_MEASUREMENT;
    for (enum fate fate = FATE_ROW_LABELS; fate <= last; fate++) {
        struct sentence sentence = {0};
        if (describe_left_out(table, fate, &sentence) > 0)
            farout_monitor_notice(table->job->monitor, "left out %s", sentence.text);
        if (fate == FATE_TEXT)
            notice_mixed_columns(table);
    }
}

farout_status farout_refuse_no_columns(const struct table *table, farout_error *error)
{
    struct sentence reasons = {0};
    for (enum fate fate = FATE_ROW_LABELS; fate <= FATE_SPARSE; fate++) {
        struct sentence reason = {0};
        if (describe_left_out(table, fate, &reason) > 0)
            farout_sentence_add(&reasons, "; left out %s", reason.text);
    }
    for (size_t c = 0; c < table->source.column_count; c++) {
        const char *word = table->source.columns[c].first_word;
        if (word && table->verdicts[c].fate == FATE_TEXT) {
            farout_sentence_add(
                &reasons, "; %s is not a number (see --categorical, --delimiter and --decimal)",
                word);
            break;
        }
    }
    const char *options = table->source.group_ids > 0
                              ? " beside those of --by; to compare text, name it in --categorical"
                              : " after --columns, --exclude and --id";
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has no numeric column left%s",
                       farout_table_name(table), reasons.length ? reasons.text : options);
}
