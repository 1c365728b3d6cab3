/* Interprets --dataset, and finds the obvious table when it is not given. That is the first of:
 *
 *   1. A matrix called X.
 *   2. The only matrix, if it has at least four times the values of the vectors that compete.
 *   3. The only matrix beside two or more vectors of its length that hold at least as many values.
 *   4. Such vectors alone, if they are longer than the matrix and that has at most 32 rows.
 *   5. The vectors, if there is nothing else and they have one length. */
#include "formats/dataset.h"

#include "base/numbers.h"
#include "formats/lines.h"

#include <inttypes.h>
#include <strings.h>

farout_status farout_datasets_add(struct datasets *datasets, const struct dataset *dataset,
                                  farout_error *error)
{
    struct dataset *items =
        farout_grow(datasets->names.budget, datasets->items, &datasets->capacity,
                    datasets->count + 1, sizeof *items, error);
    if (!items)
        return FAROUT_ERROR_MEMORY;
    datasets->items = items;
    struct dataset copy = *dataset;
    copy.name = farout_pool_copy(&datasets->names, text_of(dataset->name), error);
    if (dataset->refusal)
        copy.refusal = farout_pool_copy(&datasets->names, text_of(dataset->refusal), error);
    if (!copy.name || (dataset->refusal && !copy.refusal))
        return FAROUT_ERROR_MEMORY;
    items[datasets->count++] = copy;
    return FAROUT_OK;
}

void farout_datasets_end(struct datasets *datasets)
{
    farout_pool_clear(&datasets->names);
    farout_release(datasets->items);
}

static struct text without_slashes(struct text path)
{
    for (; path.length && path.bytes[0] == '/'; path.length--)
        path.bytes++;
    while (path.length && path.bytes[path.length - 1] == '/')
        path.length--;
    return path;
}

bool farout_dataset_is(const struct dataset *dataset, bool numbered, struct text choice)
{
    if (!numbered)
        return text_is(without_slashes(choice), dataset->name);
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, dataset->index);
    return text_is(choice, number) || (choice.length && choice.length == strlen(dataset->name) &&
                                       !strncasecmp(choice.bytes, dataset->name, choice.length));
}

static struct text group_of(const struct dataset *dataset)
{
    const char *slash = strrchr(dataset->name, '/');
    return (struct text){dataset->name, slash ? (size_t)(slash - dataset->name) : 0};
}

static bool is_in_group(const struct dataset *dataset, struct text group)
{
    struct text own = group_of(dataset);
    return own.length == group.length && !memcmp(own.bytes, group.bytes, own.length);
}

/* ---- Messages ---- */

enum { LIST_SIZE = 700, ENTRY_SIZE = 200 };

static void list_choices(const struct datasets *datasets, char list[LIST_SIZE])
{
    char *end = list;
    size_t i = 0;
    *end = '\0';
    for (; i < datasets->count && end + ENTRY_SIZE < list + LIST_SIZE; i++) {
        const struct dataset *dataset = &datasets->items[i];
        end += sprintf(end, "%s", i ? ", " : "");
        if (datasets->numbered)
            end += sprintf(end, "%" PRId64 "%s", dataset->index, *dataset->name ? " or " : "");
        end += sprintf(end, "%.90s", dataset->name);
        if (dataset->refusal)
            end += sprintf(end, " (%.*s)", (int)min_size(strcspn(dataset->refusal, ",;"), 50),
                           dataset->refusal);
        else if (dataset->rows >= 0)
            end += sprintf(end, " (%" PRId64 " x %zu)", dataset->rows, dataset->columns);
    }
    if (i < datasets->count)
        sprintf(end, " and %zu more", datasets->count - i);
}

farout_status farout_datasets_refuse(const struct datasets *datasets, const char *file,
                                     const char *option, farout_error *error)
{
    if (datasets->count == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s holds no table", file);
    char list[LIST_SIZE];
    list_choices(datasets, list);
    if (option)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s has no dataset '%s'; it holds %s", file,
                           option, list);
    for (size_t i = 0; i < datasets->count; i++)
        if (!datasets->items[i].is_auxiliary)
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                               "%s holds more than one table; choose with --dataset among %s", file,
                               list);
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s holds no table, only %s", file, list);
}

/* ---- Choosing ---- */

static const struct dataset *first_of_other_length(const struct dataset **chosen, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (chosen[i]->rows != chosen[0]->rows)
            return chosen[i];
    return NULL;
}

static void choose_once(const struct dataset *dataset, const struct dataset **chosen, size_t *count)
{
    for (size_t i = 0; i < *count; i++)
        if (chosen[i] == dataset)
            return;
    chosen[(*count)++] = dataset;
}

/* Adds the dataset of that name, or else those of the group. Returns whether there is any. */
static bool choose_named(const struct datasets *datasets, struct text name,
                         const struct dataset **chosen, size_t *count)
{
    for (size_t i = 0; i < datasets->count; i++) {
        if (farout_dataset_is(&datasets->items[i], datasets->numbered, name)) {
            choose_once(&datasets->items[i], chosen, count);
            return true;
        }
    }
    bool found = false;
    for (size_t i = 0; i < datasets->count && name.length && !datasets->numbered; i++) {
        if (is_in_group(&datasets->items[i], without_slashes(name))) {
            choose_once(&datasets->items[i], chosen, count);
            found = true;
        }
    }
    return found;
}

static bool choose_listed(const struct datasets *datasets, const char *list,
                          const struct dataset **chosen, size_t *count)
{
    if (choose_named(datasets, text_of(list), chosen, count))
        return true;
    for (;; list++) {
        struct text name = {list, strcspn(list, ",")};
        if (!choose_named(datasets, farout_text_trim(name), chosen, count))
            return false;
        list += name.length;
        if (!*list)
            return true;
    }
}

/* Adds each table that has rows, under the first of its names, or under X if it has that name. */
static void find_tables(const struct datasets *datasets, const struct dataset **tables,
                        size_t *count)
{
    for (const struct dataset *item = datasets->items; item < datasets->items + datasets->count;
         item++) {
        if (!item->is_table || item->is_auxiliary || item->rows == 0)
            continue;
        if (!strcasecmp(item->name, "X")) {
            tables[0] = item;
            *count = 1;
            return;
        }
        if (*count != 1 || item->refusal || item->index != tables[0]->index)
            tables[(*count)++] = item;
    }
}

static bool is_vector(const struct dataset *dataset)
{
    return !dataset->is_table && !dataset->is_auxiliary;
}

/* Chooses the arrays that are as long as the longest vector, if they can be the columns of one
 * table. It passes over single values, labels of another axis, and `matrix`, which may be NULL. */
static bool choose_columns(const struct datasets *datasets, const struct dataset *matrix,
                           const struct dataset **chosen, size_t *count)
{
    const struct dataset *end = datasets->items + datasets->count, *longest = NULL;
    for (const struct dataset *item = datasets->items; item < end; item++)
        if (is_vector(item) &&
            (!longest || (longest->is_label && !item->is_label) ||
             (longest->is_label == item->is_label && item->rows > longest->rows)))
            longest = item;
    *count = 0;
    for (const struct dataset *item = datasets->items; longest && item < end; item++) {
        if (item->is_auxiliary)
            continue;
        if (item->rows == longest->rows && is_in_group(item, group_of(longest)))
            chosen[(*count)++] = item;
        else if (item != matrix && !(is_vector(item) && (item->is_label || item->rows == 1)))
            return false;
    }
    return *count > 0;
}

/* Whether a word of the name says that the array identifies or classifies rows. */
static bool has_label_name(const struct dataset *dataset)
{
    static const char *const words[] = {
        "y",       "label",    "labels",    "target",    "targets", "class", "classes",
        "outlier", "outliers", "anomaly",   "anomalies", "truth",   "gt",    "gnd",
        "id",      "ids",      "index",     "indices",   "name",    "names", "t",
        "time",    "times",    "timestamp", "timestamps"};
    struct text name = text_of(dataset->name + group_of(dataset).length);
    for (struct text word; (word = farout_token_take(&name, "/_-. ")).length;)
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (farout_text_is_any_case(word, words[i]))
                return true;
    return false;
}

/* Whether the vector could be the file's data in place of `matrix`, or beside it. It could not if
 * it is shorter, or only labels the matrix's rows or columns. */
static bool competes_with(const struct dataset *vector, const struct dataset *matrix)
{
    if (!is_vector(vector) || vector->is_label || vector->rows < matrix->rows)
        return false;
    return vector->rows == matrix->rows ? !has_label_name(vector)
                                        : (size_t)vector->rows != matrix->columns;
}

/* Links give one array several names. */
static bool is_first_name(const struct datasets *datasets, size_t item)
{
    for (size_t i = 0; i < item; i++)
        if (datasets->items[i].index == datasets->items[item].index)
            return false;
    return true;
}

/* Decides between a file's only matrix, which is chosen so far, and its vectors. */
static bool choose_matrix_or_columns(const struct datasets *datasets, const struct dataset **chosen,
                                     size_t *count)
{
    enum { DOMINANT_RATIO = 4, SMALL_MATRIX_ROWS = 32 };
    const struct dataset *matrix = chosen[0];
    size_t vectors = 0;
    double vector_values = 0, matrix_values = (double)matrix->rows * (double)matrix->columns;
    for (size_t i = 0; i < datasets->count; i++) {
        if (competes_with(&datasets->items[i], matrix) && is_first_name(datasets, i)) {
            vectors++;
            vector_values += (double)datasets->items[i].rows;
        }
    }
    if (matrix_values >= DOMINANT_RATIO * vector_values)
        return true;
    return vectors > 1 && vector_values >= matrix_values &&
           choose_columns(datasets, matrix, chosen, count) &&
           (chosen[0]->rows == matrix->rows || matrix->rows <= SMALL_MATRIX_ROWS);
}

/* The table called X, as machine learning has it; or the only table, unless vectors compete with
 * it; or the vectors. Tables that are all refused need no choice, as each ends in its refusal. */
static bool choose_obvious(const struct datasets *datasets, const struct dataset **chosen,
                           size_t *count)
{
    find_tables(datasets, chosen, count);
    if (*count == 0)
        return choose_columns(datasets, NULL, chosen, count);
    if (*count == 1 && chosen[0]->rows > 0 && strcasecmp(chosen[0]->name, "X") != 0)
        return choose_matrix_or_columns(datasets, chosen, count);
    for (size_t i = 0; *count > 1 && i < *count; i++)
        if (!chosen[i]->refusal)
            return false;
    return true;
}

farout_status farout_datasets_choose(const struct datasets *datasets, const char *file,
                                     const char *option, const struct dataset **chosen,
                                     size_t *count, farout_error *error)
{
    *count = 0;
    if (!(option ? choose_listed(datasets, option, chosen, count)
                 : choose_obvious(datasets, chosen, count)))
        return farout_datasets_refuse(datasets, file, option, error);
    for (size_t i = 0; i < *count; i++)
        if (chosen[i]->refusal)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s%s%s is %s", file,
                               *chosen[i]->name ? ": " : "", chosen[i]->name, chosen[i]->refusal);
    const struct dataset *odd = first_of_other_length(chosen, *count);
    if (odd && odd->rows >= 0 && chosen[0]->rows >= 0) /* opening the others gives their fault */
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "%s: %s has %" PRId64 " rows and %s has %" PRId64
                           ", so they cannot be columns of one table; change --dataset",
                           file, chosen[0]->name, chosen[0]->rows, odd->name, odd->rows);
    return FAROUT_OK;
}
