/* Finds the categories of a table, and turns their keys into indicator columns. */
#include "table/categories.h"

#include "metric/metric.h"
#include "table/scan.h"

/* Where the category is, or else where it belongs. */
static size_t locate(const struct categories *categories, struct category wanted, bool *found)
{
    size_t low = 0, high = categories->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct category *item = &categories->items[middle];
        if (item->column < wanted.column ||
            (item->column == wanted.column && item->key < wanted.key))
            low = middle + 1;
        else
            high = middle;
    }
    *found = low < categories->count && categories->items[low].column == wanted.column &&
             categories->items[low].key == wanted.key;
    return low;
}

struct category_search {
    const struct table *table;
    struct categories *sets; /* one for each worker */
};

static farout_status refuse(const struct table *table, const struct categories *categories,
                            farout_error *error)
{
    size_t largest = 0, most = 0;
    for (size_t i = 0, run = 0; i < categories->count; i++) {
        run = i > 0 && categories->items[i].column == categories->items[i - 1].column ? run + 1 : 1;
        if (run > most) {
            most = run;
            largest = categories->items[i].column;
        }
    }
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "%s: the --categorical columns have more than the limit of %d categories in "
                       "all; column %s has the most, and may suit --id better",
                       farout_table_name(table), MAX_CATEGORIES, used_column(table, largest)->name);
}

static farout_status add(const struct table *table, struct categories *categories,
                         struct category category, farout_error *error)
{
    bool found;
    struct category *place = categories->items + locate(categories, category, &found);
    if (found)
        return FAROUT_OK;
    if (categories->count == MAX_CATEGORIES)
        return refuse(table, categories, error);
    size_t after = categories->count++ - (size_t)(place - categories->items);
    memmove(place + 1, place, after * sizeof *place);
    *place = category;
    return FAROUT_OK;
}

static farout_status visit(void *context, const struct block *block, farout_error *error)
{
    const struct category_search *search = context;
    const struct table *table = search->table;
    for (size_t i = 0; i < block->count; i++) {
        for (size_t j = 0; j < table->categorical_count && block->rows[i] != NO_ROW; j++) {
            struct category category = {j, block->values[i * table->used_count + j]};
            FAROUT_TRY(add(table, &search->sets[block->worker], category, error));
        }
    }
    return FAROUT_OK;
}

static farout_status add_all(void *context, const void *items, size_t count, farout_error *error)
{
    const struct table *table = context;
    for (size_t i = 0; i < count; i++)
        FAROUT_TRY(add(table, table->categories, ((const struct category *)items)[i], error));
    return FAROUT_OK;
}

farout_status farout_categories_find(struct table *table, farout_error *error)
{
    struct job *job = table->job;
    if (job->metric.kind == METRIC_MINKOWSKI || metric_is_angular(job->metric))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "%s: column %s is categorical, which needs --metric euclidean, "
                           "manhattan, chebyshev or hamming",
                           farout_table_name(table), used_column(table, 0)->name);
    struct category_search search = {.table = table};
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, table->categories, 1, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, search.sets, job->threads, error));
    struct visitor visitor = {.phase = "finding categories",
                              .context = &search,
                              .visit = visit,
                              .state = search.sets,
                              .state_bytes = job->threads * sizeof *search.sets,
                              .digest = DIGEST_CATEGORIES};
    farout_status status = farout_scan(table, &visitor, error);
    struct categories *own = search.sets;
    for (size_t worker = 1; worker < job->threads; worker++)
        for (size_t i = 0; status == FAROUT_OK && i < search.sets[worker].count; i++)
            status = add(table, own, search.sets[worker].items[i], error);
    if (status == FAROUT_OK)
        status = farout_comm_gather(table->source.comm, own->items, own->count, sizeof *own->items,
                                    add_all, table, error);
    farout_release(search.sets);
    return status;
}

size_t farout_indicator_count(const struct table *table)
{
    const struct categories *categories = table->categories;
    enum metric_kind metric = table->job->metric.kind;
    if (!categories)
        return 0;
    if (metric == METRIC_HAMMING)
        return table->categorical_count;
    size_t count = categories->count + (categories->open ? table->categorical_count : 0);
    return metric == METRIC_EUCLIDEAN ? 2 * count : count;
}

bool farout_categories_expand(const struct table *table, double *row)
{
    const struct categories *categories = table->categories;
    size_t count = table->categorical_count, indicators = farout_indicator_count(table);
    uint16_t places[MAX_CATEGORIES];
    for (size_t j = 0; j < count; j++) {
        bool found;
        struct category category = {j, row[indicators - count + j]};
        size_t place = locate(categories, category, &found);
        if (!found && !categories->open)
            return false;
        places[j] = (uint16_t)(found ? place : categories->count + j);
    }
    memset(row, 0, indicators * sizeof *row);
    enum metric_kind metric = table->job->metric.kind;
    for (size_t j = 0; j < count; j++) {
        size_t place = places[j];
        double weight = column_weight(&table->scaling, j);
        if (metric == METRIC_EUCLIDEAN)
            row[2 * place] = row[2 * place + 1] = weight / 2;
        else if (metric == METRIC_HAMMING)
            row[j] = (double)place;
        else
            row[place] = metric == METRIC_MANHATTAN ? weight / 2 : weight;
    }
    return true;
}
