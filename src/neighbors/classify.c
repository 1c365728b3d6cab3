/* k-nearest-neighbour classification: selects k if asked to, lets each row's neighbours vote, and
 * evaluates the predictions against the input's own labels. */
#include "neighbors/classify.h"

#include "job/settings/neighbors.h"
#include "job/settings/table.h"
#include "search/nearest.h"
#include "table/overlap.h"

#include <inttypes.h>

enum { QUERIES_PER_TASK = 128, QUERIES_AT_ONCE = 2048, ROWS_PER_READ = 256 };

struct tally {
    uint32_t class;
    double weight;
};

/* The vote among one row's neighbours, which are counted nearest first. The leader after j votes is
 * the prediction for k = j, so one search can try every k. */
struct vote {
    enum weights weights;
    struct tally *tallies; /* room for one for each neighbour */
    size_t count, leader;
    bool coincident; /* a neighbour is at distance 0 */
};

/* As in scikit-learn, neighbours whose weight would be infinite count 1 each, and the others 0. */
static double vote_weight(struct vote *vote, double distance)
{
    if (vote->weights == WEIGHTS_UNIFORM)
        return 1;
    double weight = 1 / distance;
    vote->coincident |= isinf(weight) != 0;
    return vote->coincident ? isinf(weight) != 0 : weight;
}

/* Counts one neighbour's vote, and returns the leading class. A tie goes to the lowest class. */
static uint32_t vote_cast(struct vote *vote, uint32_t class, double distance)
{
    size_t at = 0;
    while (at < vote->count && vote->tallies[at].class != class)
        at++;
    if (at == vote->count)
        vote->tallies[vote->count++] = (struct tally){class, 0};
    double weight = vote->tallies[at].weight += vote_weight(vote, distance);
    const struct tally *leader = &vote->tallies[vote->leader];
    if (weight > leader->weight || (weight == leader->weight && class < leader->class))
        vote->leader = at;
    return vote->tallies[vote->leader].class;
}

/* One search, and the votes on what it finds. */
struct voting {
    struct job *job;
    struct tables tables;
    struct classification *classification;
    size_t k;
    bool validates; /* it adds to `held_out`, and not to the predictions */
    size_t copies;  /* the further neighbours that are found, since so many may be the row itself */

    size_t stride; /* each worker has so many tallies and counts */
    struct tally *tallies;
    int64_t *correct; /* for each k, if it validates */
    struct queries batch;
    struct prediction *predictions; /* of the batch */
};

/* A vote's weight as a share of the nearest neighbour's, so that a sum of them cannot overflow. */
static double relative_weight(enum weights weights, double distance, double nearest)
{
    return weights == WEIGHTS_UNIFORM || distance == nearest ? 1 : nearest / distance;
}

static farout_status vote_on_query(const struct voting *voting, size_t index, size_t worker,
                                   farout_error *error)
{
    const struct labels *labels = voting->classification->labels;
    const double *distances = query_heap(&voting->batch, index);
    const int64_t *neighbors = query_neighbors(&voting->batch, index);
    struct tables tables = voting->tables;
    struct vote vote = {.weights = voting->job->neighbors->weights,
                        .tallies = voting->tallies + worker * voting->stride};
    struct prediction found = {.row = query_at(&voting->batch, index)->row, .given = NO_CLASS};
    if (!tables_differ(tables))
        FAROUT_TRY(farout_labels_of_row(labels, found.row, &found.given, error));

    double total = 0, agreeing = 0;
    for (size_t nearest = voting->batch.k - 1, at = nearest, votes = 0; votes < voting->k; at--) {
        if (voting->copies &&
            farout_is_same_row(tables.queries, found.row, tables.reference, neighbors[at]))
            continue;
        uint32_t class;
        FAROUT_TRY(farout_labels_of_row(labels, neighbors[at], &class, error));
        found.class = vote_cast(&vote, class, distances[at]);
        double weight = relative_weight(vote.weights, distances[at], distances[nearest]);
        total += weight;
        agreeing += class == found.given ? weight : 0;
        if (voting->validates)
            voting->correct[worker * voting->stride + votes] += found.class == found.given;
        votes++;
    }
    found.agreement = agreeing / total;
    voting->predictions[index] = found;
    return FAROUT_OK;
}

static farout_status vote_on_queries(void *context, size_t task, size_t worker, farout_error *error)
{
    const struct voting *voting = context;
    size_t end = min_size((task + 1) * QUERIES_PER_TASK, voting->batch.count);
    for (size_t i = task * QUERIES_PER_TASK; i < end; i++) {
        FAROUT_TRY(vote_on_query(voting, i, worker, error));
        if (voting->k > QUERIES_PER_TASK)
            FAROUT_TRY(farout_monitor_check(voting->job->monitor, error));
    }
    return FAROUT_OK;
}

static void write_prediction(const void *context, size_t index, size_t worker, void *record)
{
    (void)worker;
    const struct voting *voting = context;
    *(struct prediction *)record = voting->predictions[index];
}

static farout_status vote_on_batch(void *context, const struct queries *finished,
                                   farout_error *error)
{
    struct voting *voting = context;
    for (size_t first = 0; first < finished->count; first += QUERIES_AT_ONCE) {
        size_t count = min_size(finished->count - first, QUERIES_AT_ONCE);
        voting->batch = queries_slice(finished, first, count);
        FAROUT_TRY(farout_workers_run(voting->job->workers, divide_up(count, QUERIES_PER_TASK),
                                      vote_on_queries, voting, error));
        if (!voting->validates)
            FAROUT_TRY(farout_sorter_add(voting->classification->predictions, count,
                                         write_prediction, voting, error));
    }
    return FAROUT_OK;
}

static farout_status run_voting(struct voting *voting, struct search_stats *stats,
                                farout_error *error)
{
    struct job *job = voting->job;
    voting->stride = round_up(voting->k, 8); /* no two workers share a cache line */
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, voting->tallies, job->threads * voting->stride, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, voting->predictions, QUERIES_AT_ONCE, error));
    if (voting->validates)
        FAROUT_TRY(
            FAROUT_ALLOCATE(job->budget, voting->correct, job->threads * voting->stride, error));
    struct nearest nearest = {.job = job,
                              .tables = voting->tables,
                              .k = voting->k + voting->copies,
                              .score = SCORE_KTH,
                              .with_rows = true,
                              .finished = vote_on_batch,
                              .context = voting,
                              .stats = stats};
    FAROUT_TRY(farout_nearest(&nearest, error));
    for (size_t worker = 0; voting->validates && worker < job->threads; worker++)
        for (size_t j = 0; j < voting->k; j++)
            voting->classification->held_out[j] += voting->correct[worker * voting->stride + j];
    return FAROUT_OK;
}

static farout_status search_and_vote(struct voting voting, struct search_stats *stats,
                                     farout_error *error)
{
    farout_status status = run_voting(&voting, stats, error);
    farout_release(voting.tallies);
    farout_release(voting.predictions);
    farout_release(voting.correct);
    return status;
}

/* ---- Choosing k ---- */

/* Selects the k that classifies the most training rows correctly. A tie goes to the smallest. */
static farout_status select_k(struct job *job, struct table *training,
                              struct classification *classification, struct search_stats *stats,
                              farout_error *error)
{
    struct tables itself = {training, training};
    size_t other_rows = (size_t)farout_table_shape(training).rows - 1;
    size_t largest = job->neighbors->k_given ? (size_t)job->neighbors->k
                                             : clamp_size(other_rows, 1, DEFAULT_LARGEST_K);
    FAROUT_TRY(farout_tables_check(itself, (int64_t)largest, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, classification->held_out, largest, error));
    FAROUT_TRY(search_and_vote(
        (struct voting){job, itself, classification, largest, .validates = true}, stats, error));

    size_t best = 0;
    for (size_t j = 1; j < largest; j++)
        best = classification->held_out[j] > classification->held_out[best] ? j : best;
    classification->tried = largest;
    classification->training_rows = farout_table_shape(training).rows;
    classification->k = best + 1;
    return FAROUT_OK;
}

/* ---- Evaluating the predictions ---- */

static farout_status evaluate_row(struct classification *classification, struct table *table,
                                  struct prediction predicted, farout_error *error)
{
    uint32_t actual = predicted.given;
    if (actual == NO_CLASS)
        FAROUT_TRY(
            farout_labels_actual(classification->labels, table, predicted.row, &actual, error));
    if (actual == NO_CLASS)
        return FAROUT_OK;
    classification->labelled++;
    classification->correct += actual == predicted.class;
    if (farout_labels_count(classification->labels) <= CONFUSION_CLASSES)
        classification->confusion[(int64_t)actual * CONFUSION_CLASSES + predicted.class]++;
    return FAROUT_OK;
}

static farout_status evaluate(struct job *job, struct table *table,
                              struct classification *classification, farout_error *error)
{
    int64_t rows = farout_sorter_count(classification->predictions);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, classification->confusion,
                               (size_t)CONFUSION_CLASSES * CONFUSION_CLASSES, error));
    farout_monitor_phase(job->monitor, "comparing labels", "rows", rows);
    for (int64_t first = 0; first < rows; first += ROWS_PER_READ) {
        struct prediction predicted[ROWS_PER_READ];
        size_t count = min_size((size_t)(rows - first), ROWS_PER_READ);
        FAROUT_TRY(farout_monitor_check(job->monitor, error));
        FAROUT_TRY(farout_sorter_read(classification->predictions, first, count, predicted, error));
        for (size_t i = 0; i < count; i++)
            FAROUT_TRY(evaluate_row(classification, table, predicted[i], error));
        farout_monitor_advance(job->monitor, (int64_t)count);
    }
    if (farout_labels_count(classification->labels) > CONFUSION_CLASSES) {
        farout_release(classification->confusion);
        classification->confusion = NULL;
    }
    return FAROUT_OK;
}

/* ---- The whole job ---- */

/* A row with no label can neither vote nor be checked, so a table that is classified by its own
 * rows loses it, like a row with any other gap. */
static farout_status read_labels(struct job *job, struct tables tables, struct labels **labels,
                                 farout_error *error)
{
    struct table *table = tables.reference;
    bool drops_missing = !tables_differ(tables) && job->table->missing != MISSING_ERROR;
    int64_t rows = farout_table_shape(table).rows;
    FAROUT_TRY(farout_labels_read(job, table, drops_missing, labels, error));
    int64_t kept = farout_table_shape(table).rows;
    if (kept == rows)
        return FAROUT_OK;
    const char *column = farout_table_id_name(table, farout_table_label(table));
    if (kept == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s, column %s: no row has a label",
                           farout_table_name(table), column);
    farout_monitor_notice(job->monitor,
                          "dropped %" PRId64 " of %" PRId64
                          " rows (%.3g%%), which have no label in column %s",
                          rows - kept, rows, 100 * (double)(rows - kept) / (double)rows, column);
    return FAROUT_OK;
}

static farout_status check_voters(struct tables tables, size_t k, size_t copies,
                                  farout_error *error)
{
    FAROUT_TRY(farout_tables_check(tables, (int64_t)k, error));
    int64_t rows = farout_table_shape(tables.reference).rows;
    if ((int64_t)(k + copies) <= rows)
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "k is %zu, but %s has only %" PRId64
                       " usable row%s, and no row votes for itself",
                       k, farout_table_name(tables.reference), rows, rows == 1 ? "" : "s");
}

farout_status farout_classify_tables(struct job *job, struct tables tables,
                                     struct classification *classification,
                                     struct search_stats *stats, farout_error *error)
{
    FAROUT_TRY(read_labels(job, tables, &classification->labels, error));
    if (tables_differ(tables))
        FAROUT_TRY(farout_overlap_copies(tables.queries, tables.reference, &classification->copies,
                                         error));
    classification->k = (size_t)job->neighbors->k;
    if (job->neighbors->select_k)
        FAROUT_TRY(select_k(job, tables.reference, classification, stats, error));
    FAROUT_TRY(check_voters(tables, classification->k, classification->copies, error));

    FAROUT_TRY(farout_sorter_new(job, sizeof(struct prediction),
                                 farout_table_shape(tables.queries).rows,
                                 &classification->predictions, error));
    struct voting voting = {job, tables, classification, classification->k,
                            .copies = classification->copies};
    FAROUT_TRY(search_and_vote(voting, stats, error));
    FAROUT_TRY(farout_sorter_finish(classification->predictions, error));
    stats->spilled_bytes += farout_sorter_spilled_bytes(classification->predictions) +
                            farout_labels_spilled_bytes(classification->labels);
    if (farout_table_label(tables.queries) == NO_LABEL)
        return FAROUT_OK;
    return evaluate(job, tables.queries, classification, error);
}

void farout_classification_end(struct classification *classification)
{
    farout_labels_free(classification->labels);
    farout_sorter_free(classification->predictions);
    farout_release(classification->held_out);
    farout_release(classification->confusion);
}
