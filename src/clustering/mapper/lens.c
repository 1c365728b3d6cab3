/* Parses the list of lenses, and computes each one's values. */
#include "clustering/mapper/lens.h"

#include "job/settings/neighbors.h"
#include "search/nearest.h"

#include <stdlib.h>
#include <string.h>

#define COLUMN_PREFIX "column:"

static const char *const NAMES[] = {"pca", "density", "eccentricity", "knn", COLUMN_PREFIX};

/* Whether the list, after any blanks, starts with a lens. */
static bool starts_lens(const char *list, enum lens_kind *kind)
{
    list += strspn(list, " ");
    for (*kind = 0; *kind < COUNT_OF(NAMES); ++*kind) {
        size_t length = strlen(NAMES[*kind]);
        if (strncmp(list, NAMES[*kind], length) != 0)
            continue;
        bool ends = list[length] == '\0' || list[length] == ',';
        return *kind == LENS_COLUMN ? !ends : ends;
    }
    return false;
}

/* A column's name may contain commas: it ends only at a comma that a lens follows. */
static size_t lens_length(const char *list, enum lens_kind kind)
{
    size_t length = strcspn(list, ",");
    while (kind == LENS_COLUMN && list[length] &&
           !starts_lens(list + length + 1, &(enum lens_kind){0}))
        length += 1 + strcspn(list + length + 1, ",");
    return length;
}

farout_status farout_lenses_parse(const char *list, struct lenses *lenses, farout_error *error)
{
    *lenses = (struct lenses){0};
    for (list = list ? list : NAMES[LENS_PCA];; list++) {
        list += strspn(list, " ");
        enum lens_kind kind;
        if (!starts_lens(list, &kind))
            return FAROUT_FAIL(
                error, FAROUT_ERROR_USAGE,
                "--lens takes pca, density, eccentricity, knn or column:NAME, not '%.*s'",
                (int)strcspn(list, ","), list);
        if (lenses->count == MAX_LENSES)
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "--lens takes one lens or two, no more");
        size_t length = lens_length(list, kind);
        struct lens *lens = &lenses->each[lenses->count++];
        *lens = (struct lens){.kind = kind, .name = strndup(list, length)};
        if (!lens->name)
            return FAROUT_FAIL_MEMORY(error);
        list += length;
        if (!*list)
            break;
    }
    const struct lens *first = lenses->each;
    if (lenses->count == 2 && first->kind != LENS_PCA && strcmp(first[0].name, first[1].name) == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "--lens has %s twice", first->name);
    return FAROUT_OK;
}

struct knn_lens {
    struct row_numbers numbers;
    double *values;
};

static farout_status store_scores(void *context, const struct queries *finished,
                                  farout_error *error)
{
    (void)error;
    const struct knn_lens *lens = context;
    for (size_t i = 0; i < finished->count; i++)
        lens->values[index_of_row(lens->numbers, query_at(finished, i)->row)] =
            query_at(finished, i)->score;
    return FAROUT_OK;
}

farout_status farout_lens_knn(struct row_scan *scan, size_t k, double *values, farout_error *error)
{
    struct tables tables = {scan->reader.table, scan->reader.table};
    FAROUT_TRY(farout_tables_check(tables, (int64_t)k, error));
    return farout_nearest(&(struct nearest){.job = scan->job,
                                            .more_follows = true,
                                            .tables = tables,
                                            .k = k,
                                            .score = scan->job->neighbors->score,
                                            .finished = store_scores,
                                            .context = &(struct knn_lens){scan->numbers, values},
                                            .stats = scan->stats},
                          error);
}

/* Both principal components come from one analysis. */
static farout_status compute_components(struct row_scan *scan, const struct lenses *lenses,
                                        farout_error *error)
{
    double *values[MAX_LENSES];
    size_t count = 0;
    for (size_t i = 0; i < lenses->count; i++)
        if (lenses->each[i].kind == LENS_PCA)
            values[count++] = lenses->each[i].values;
    return count ? farout_lens_pca(scan, values, count, error) : FAROUT_OK;
}

farout_status farout_lenses_compute(struct row_scan *scan, struct lenses *lenses,
                                    farout_error *error)
{
    struct lens *end = lenses->each + lenses->count;
    /* Columns come first, as a wrong name should not wait for a slow lens. */
    for (struct lens *lens = lenses->each; lens < end; lens++) {
        FAROUT_TRY(FAROUT_ALLOCATE(scan->job->budget, lens->values, scan->reader.count, error));
        for (size_t row = 0; row < scan->reader.count; row++)
            lens->values[row] = NAN;
        if (lens->kind == LENS_COLUMN)
            FAROUT_TRY(
                farout_lens_column(scan, lens->name + strlen(COLUMN_PREFIX), lens->values, error));
    }
    FAROUT_TRY(compute_components(scan, lenses, error));
    for (struct lens *lens = lenses->each; lens < end; lens++) {
        if (lens->kind == LENS_KNN)
            FAROUT_TRY(farout_lens_knn(scan, (size_t)scan->job->neighbors->k, lens->values, error));
        else if (lens->kind == LENS_DENSITY)
            FAROUT_TRY(farout_lens_density(scan, lens, error));
        else if (lens->kind == LENS_ECCENTRICITY)
            FAROUT_TRY(farout_lens_eccentricity(scan, lens, error));
    }
    return FAROUT_OK;
}

void farout_lenses_free(struct lenses *lenses)
{
    for (size_t i = 0; i < lenses->count; i++) {
        free(lenses->each[i].name);
        farout_release(lenses->each[i].values);
    }
}
