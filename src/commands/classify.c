/* farout_classify: the class of every row, and how well the classes match any given labels. */
#include "neighbors/classify.h"

#include "base/text/utf8.h"
#include "commands/run.h"

#include <inttypes.h>

enum { CLASSES_IN_NOTICES = 20, COUNT_DIGITS = 20 };

static const struct field fields[] = {{"row", FIELD_INTEGER},
                                      {"label", FIELD_TEXT},
                                      {"given", FIELD_TEXT},
                                      {"agreement", FIELD_REAL}};
enum { FIELDS_WITH_TRAINING_TABLE = 2 };

static int64_t confusion_at(const struct classification *found, size_t actual, size_t given)
{
    return found->confusion[actual * CONFUSION_CLASSES + given];
}

/* ---- Notices ---- */

static void notice_confusion(struct monitor *monitor, const struct classification *found)
{
    uint32_t classes = farout_labels_count(found->labels);
    int width = snprintf(NULL, 0, "%" PRId64, found->labelled);
    farout_monitor_notice(monitor,
                          "confusion matrix, with a line for each label in the input and a "
                          "column for each label voted for, in the same order:");
    for (uint32_t actual = 0; actual < classes; actual++) {
        char line[CLASSES_IN_NOTICES * (COUNT_DIGITS + 2) + 1], *end = line;
        for (size_t given = 0; given < classes; given++)
            end += snprintf(end, (size_t)(line + sizeof line - end), "%*" PRId64, width + 2,
                            confusion_at(found, actual, given));
        farout_monitor_notice(monitor, "%s  %s", line,
                              farout_excerpt(farout_labels_text(found->labels, actual)).text);
    }
}

static void notice_accuracy(struct monitor *monitor, const struct classification *found)
{
    farout_monitor_notice(monitor, "accuracy %.2f%%: %" PRId64 " of %" PRId64 " labelled row%s",
                          100 * (double)found->correct / (double)found->labelled, found->correct,
                          found->labelled, found->labelled == 1 ? "" : "s");
}

static void notice_disagreement(struct monitor *monitor, const struct classification *found)
{
    int64_t others = found->labelled - found->correct;
    farout_monitor_notice(monitor,
                          "%" PRId64 " of %" PRId64
                          " rows (%.3g%%) disagree%s with the vote of the nearest other rows%s",
                          others, found->labelled, 100 * (double)others / (double)found->labelled,
                          others == 1 ? "s" : "",
                          others > 0 ? "; a low agreement suggests a wrong label" : "");
}

static void notice_outcome(struct monitor *monitor, const struct classification *found,
                           bool trained)
{
    if (found->copies > 0)
        farout_monitor_notice(
            monitor, "--train has files of the input, whose rows do not vote for themselves");
    if (found->tried > 0)
        farout_monitor_notice(monitor,
                              "chose k = %zu from 1 to %zu: the other training rows then classify "
                              "%" PRId64 " of the %" PRId64 " rightly",
                              found->k, found->tried, found->held_out[found->k - 1],
                              found->training_rows);
    if (found->labelled == 0)
        return;
    (trained ? notice_accuracy : notice_disagreement)(monitor, found);
    if (farout_labels_count(found->labels) <= CLASSES_IN_NOTICES)
        notice_confusion(monitor, found);
    else if (found->confusion)
        farout_monitor_notice(monitor, "the confusion matrix is too large to show; --stats has it");
}

/* ---- Statistics ---- */

static void put_confusion(const struct classification *found, struct json *json)
{
    uint32_t classes = farout_labels_count(found->labels);
    farout_json_array(json, "labels");
    for (uint32_t i = 0; i < classes; i++)
        farout_json_text(json, NULL, farout_labels_text(found->labels, i));
    farout_json_end(json);
    farout_json_array(json, "confusion");
    for (size_t actual = 0; actual < classes; actual++) {
        farout_json_array(json, NULL);
        for (size_t given = 0; given < classes; given++)
            farout_json_integer(json, NULL, confusion_at(found, actual, given));
        farout_json_end(json);
    }
    farout_json_end(json);
}

static void add_stats(const struct run *run, struct json *json)
{
    const struct classification *found = run->result->content;
    farout_json_integer(json, "k", (int64_t)found->k);
    if (found->tried > 0) {
        farout_json_array(json, "leave_one_out");
        for (size_t j = 0; j < found->tried; j++)
            farout_json_real(json, NULL, (double)found->held_out[j] / (double)found->training_rows);
        farout_json_end(json);
    }
    if (found->labelled == 0)
        return;
    farout_json_integer(json, "labelled_rows", found->labelled);
    farout_json_real(json, "accuracy", (double)found->correct / (double)found->labelled);
    if (found->confusion)
        put_confusion(found, json);
}

/* ---- The command ---- */

static farout_status check_options(const farout_options *options, farout_error *error)
{
    if (!options->columns.label)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "classify needs --label COLUMN, the column that has the classes");
    return FAROUT_OK;
}

/* A single table is scanned now, because a later scan would count the unlabelled rows again. */
static farout_status open_tables(struct run *run, farout_error *error)
{
    FAROUT_TRY(farout_run_open(run, error));
    if (tables_differ(run->tables))
        return FAROUT_OK;
    run->result->kind.width = COUNT_OF(fields);
    return farout_table_revise(run->tables.queries, error);
}

static farout_status search(struct run *run, farout_error *error)
{
    struct classification *found = run->result->content;
    FAROUT_TRY(farout_classify_tables(run->job, run->tables, found, &run->stats.search, error));
    run->result->count = farout_sorter_count(found->predictions);
    notice_outcome(run->job->monitor, found, tables_differ(run->tables));
    return FAROUT_OK;
}

static void clear(void *content)
{
    farout_classification_end(content);
}

static union datum label_datum(const struct classification *found, uint32_t class)
{
    struct text label = farout_labels_text(found->labels, class);
    return (union datum){.text = label.bytes, .length = label.length};
}

static farout_status read_rows(const void *content, int64_t first, size_t count, union datum *data,
                               farout_error *error)
{
    const struct classification *found = content;
    struct prediction rows[MOST_ENTRIES];
    FAROUT_TRY(farout_sorter_read(found->predictions, first, count, rows, error));
    for (const struct prediction *row = rows; row < rows + count; row++) {
        (data++)->integer = row->row;
        *data++ = label_datum(found, row->class);
        if (row->given == NO_CLASS)
            continue;
        *data++ = label_datum(found, row->given);
        (data++)->real = row->agreement;
    }
    return FAROUT_OK;
}

static const struct command command = {
    .kind = {"farout_classify", fields, FIELDS_WITH_TRAINING_TABLE,
             .content_size = sizeof(struct classification), .clear = clear, .read = read_rows},
    .scales = true,
    .check_options = check_options,
    .packs_tables = true,
    .open = open_tables,
    .search = search,
    .add_stats = add_stats,
};

farout_status farout_classify(const farout_input *input, const farout_options *options,
                              farout_result **result, farout_error *error)
{
    return farout_run(&command, NULL, input, options, result, error);
}
