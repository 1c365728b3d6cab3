/* k-nearest-neighbour classification: selects k if asked to, lets each row's neighbours vote, and
 * evaluates the predictions against the input's own labels. */
#include "neighbors/classify.h"

#include "job/settings/neighbors.h"
#include "search/nearest.h"

enum { QUERIES_PER_TASK = 128, QUERIES_AT_ONCE = 8192, ROWS_PER_READ = 256 };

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
    struct classification *classification;
    size_t k, stride; /* each worker has `stride` tallies and counts */
    struct tally *tallies;
    int64_t *correct;  /* for each k; NULL except in leave-one-out validation */
    uint32_t *winners; /* of the batch */
    struct queries batch;
};

static farout_status vote_on_query(const struct voting *voting, size_t index, size_t worker,
                                   farout_error *error)
{
    const struct labels *labels = voting->classification->labels;
    const double *distances = query_heap(&voting->batch, index);
    const int64_t *neighbors = query_neighbors(&voting->batch, index);
    struct vote vote = {.weights = voting->job->neighbors->weights,
                        .tallies = voting->tallies + worker * voting->stride};
    uint32_t actual = NO_CLASS, leader = NO_CLASS;
    if (voting->correct)
        FAROUT_TRY(
            farout_labels_of_row(labels, query_at(&voting->batch, index)->row, &actual, error));
    for (size_t j = 0; j < voting->k; j++) {
        uint32_t class;
        FAROUT_TRY(farout_labels_of_row(labels, neighbors[voting->k - 1 - j], &class, error));
        leader = vote_cast(&vote, class, distances[voting->k - 1 - j]);
        if (voting->correct)
            voting->correct[worker * voting->stride + j] += leader == actual;
    }
    voting->winners[index] = leader;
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
    *(struct row_class *)record =
        (struct row_class){query_at(&voting->batch, index)->row, voting->winners[index]};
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
        if (!voting->correct)
            FAROUT_TRY(farout_sorter_add(voting->classification->predictions, count,
                                         write_prediction, voting, error));
    }
    return FAROUT_OK;
}

static farout_status run_voting(struct voting *voting, struct tables tables,
                                struct search_stats *stats, farout_error *error)
{
    struct job *job = voting->job;
    voting->stride = round_up(voting->k, 8); /* no two workers share a cache line */
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, voting->tallies, job->threads * voting->stride, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, voting->winners, QUERIES_AT_ONCE, error));
    if (!tables_differ(tables))
        FAROUT_TRY(
            FAROUT_ALLOCATE(job->budget, voting->correct, job->threads * voting->stride, error));
    struct nearest nearest = {.job = job,
                              .tables = tables,
                              .k = voting->k,
                              .score = SCORE_KTH,
                              .with_rows = true,
                              .finished = vote_on_batch,
                              .context = voting,
                              .stats = stats};
    FAROUT_TRY(farout_nearest(&nearest, error));
    for (size_t worker = 0; voting->correct && worker < job->threads; worker++)
        for (size_t j = 0; j < voting->k; j++)
            voting->classification->held_out[j] += voting->correct[worker * voting->stride + j];
    return FAROUT_OK;
}

/* With one table it validates, and adds to `held_out`. With two it adds to the predictions. */
static farout_status search_and_vote(struct job *job, struct tables tables, size_t k,
                                     struct classification *classification,
                                     struct search_stats *stats, farout_error *error)
{
    struct voting voting = {.job = job, .classification = classification, .k = k};
    farout_status status = run_voting(&voting, tables, stats, error);
    farout_release(voting.tallies);
    farout_release(voting.winners);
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
    FAROUT_TRY(search_and_vote(job, itself, largest, classification, stats, error));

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
                                  struct row_class predicted, farout_error *error)
{
    uint32_t actual;
    FAROUT_TRY(farout_labels_actual(classification->labels, table, predicted.row, &actual, error));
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
        struct row_class predicted[ROWS_PER_READ];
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

farout_status farout_classify_tables(struct job *job, struct tables tables,
                                     struct classification *classification,
                                     struct search_stats *stats, farout_error *error)
{
    FAROUT_TRY(farout_labels_read(job, tables.reference, &classification->labels, error));
    classification->k = (size_t)job->neighbors->k;
    if (job->neighbors->select_k)
        FAROUT_TRY(select_k(job, tables.reference, classification, stats, error));
    FAROUT_TRY(farout_tables_check(tables, (int64_t)classification->k, error));

    FAROUT_TRY(farout_sorter_new(job, sizeof(struct row_class),
                                 farout_table_shape(tables.queries).rows,
                                 &classification->predictions, error));
    FAROUT_TRY(search_and_vote(job, tables, classification->k, classification, stats, error));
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
