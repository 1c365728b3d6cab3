/* The local outlier factor, as scikit-learn defines it. Every sum runs from the nearest neighbour
 * to the farthest, so the result does not depend on the device, the threads or the budget. */
#include "job/settings/neighbors.h"
#include "neighbors/join.h"
#include "neighbors/scores.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>

#define LEAST_REACH 1e-10 /* keeps the density of duplicates finite */

/* What is known of the rows of one table. */
struct side {
    struct sorter *graph, *densities;
};

struct lof {
    struct job *job;
    struct search_stats *stats;
    struct side reference, queries; /* the second is empty unless the tables differ */
    struct sorter *radii;           /* the reference's k-th distances */
    _Atomic int64_t inflated;       /* rows that are no duplicates, but have some as neighbours */
    atomic_bool overflowed;
};

static double radius(void *context, const struct node *node, size_t k, const double *theirs,
                     double own)
{
    (void)context, (void)theirs, (void)own;
    return node->edges[k - 1].distance;
}

static double density(void *context, const struct node *node, size_t k, const double *radii,
                      double own)
{
    (void)own;
    struct lof *lof = context;
    double reach = 0;
    for (size_t i = 0; i < k; i++)
        reach += fmax(node->edges[i].distance, radii[i]);
    if (isinf(reach))
        lof->overflowed = true;
    return 1 / (reach / (double)k + LEAST_REACH);
}

static double factor(void *context, const struct node *node, size_t k, const double *densities,
                     double own)
{
    (void)node;
    struct lof *lof = context;
    double sum = 0, densest = 0;
    for (size_t i = 0; i < k; i++) {
        sum += densities[i] / own;
        densest = fmax(densest, densities[i]);
    }
    if (densest == 1 / LEAST_REACH && own < densest)
        lof->inflated++;
    return sum / (double)k;
}

static farout_status derive(struct lof *lof, struct join join, struct sorter **values,
                            farout_error *error)
{
    join.context = lof;
    FAROUT_TRY(farout_join(lof->job, &join, values, error));
    lof->stats->spilled_bytes += farout_sorter_spilled_bytes(*values);
    return FAROUT_OK;
}

static farout_status study(struct lof *lof, struct tables tables, struct side *side,
                           farout_error *error)
{
    FAROUT_TRY(farout_graph_build(lof->job, tables, &side->graph, lof->stats, error));
    if (!lof->radii)
        FAROUT_TRY(derive(lof, (struct join){.graph = side->graph, .formula = radius}, &lof->radii,
                          error));
    struct join join = {.graph = side->graph, .theirs = lof->radii, .formula = density};
    FAROUT_TRY(derive(lof, join, &side->densities, error));
    if (lof->overflowed)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "the distances in %s are too large for lof in float64; see --scale",
                           farout_table_name(tables.queries));
    return FAROUT_OK;
}

static farout_status find_factors(struct lof *lof, struct tables tables, struct sorter **scores,
                                  farout_error *error)
{
    struct side *scored = &lof->reference;
    FAROUT_TRY(farout_tables_check(tables, 0, error));
    FAROUT_TRY(study(lof, (struct tables){tables.reference, tables.reference}, scored, error));
    if (tables_differ(tables)) {
        farout_sorter_free(lof->reference.graph);
        lof->reference.graph = NULL;
        scored = &lof->queries;
        FAROUT_TRY(study(lof, tables, scored, error));
    }
    struct join join = {.graph = scored->graph,
                        .theirs = lof->reference.densities,
                        .own = scored->densities,
                        .formula = factor};
    FAROUT_TRY(derive(lof, join, scores, error));
    int64_t inflated = lof->inflated;
    if (inflated > 0)
        farout_monitor_notice(lof->job->monitor,
                              "the lof of %" PRId64 " row%s is inflated by neighbours that have "
                              "%" PRId64 " or more duplicates; a larger -k sees past the copies",
                              inflated, inflated == 1 ? "" : "s", lof->job->neighbors->k);
    return FAROUT_OK;
}

farout_status farout_scores_lof(struct job *job, struct tables tables, struct sorter **scores,
                                struct search_stats *stats, farout_error *error)
{
    struct lof lof = {.job = job, .stats = stats};
    farout_status status = find_factors(&lof, tables, scores, error);
    farout_sorter_free(lof.reference.graph);
    farout_sorter_free(lof.reference.densities);
    farout_sorter_free(lof.queries.graph);
    farout_sorter_free(lof.queries.densities);
    farout_sorter_free(lof.radii);
    return status;
}
