/* Chooses k if asked to, lets the neighbours vote, and holds the outcome against the input's own
 * labels. */
#include "neighbors/classify.h"

#include "job/settings/neighbors.h"
#include "neighbors/vote.h"
#include "search/nearest.h"

enum { QUERIES_PER_TASK = 128, QUERIES_AT_ONCE = 8192, ROWS_PER_READ = 256 };

/* One search, and the votes on what it finds. */
struct poll {
    struct job *job;
    struct classification *classification;
    size_t k, stride; /* each worker has `stride` tallies and counts */
    struct tally *tallies;
    int64_t *correct;  /* for each k; NULL unless training rows are being held out */
    uint32_t *winners; /* of the batch */
    struct queries batch;
};

static farout_status poll_query(const struct poll *poll, size_t index, size_t worker,
                                farout_error *error)
{
    const struct labels *labels = poll->classification->labels;
    const double *distances = query_heap(&poll->batch, index);
    const int64_t *neighbors = query_neighbors(&poll->batch, index);
    struct vote vote = {.weights = poll->job->neighbors->weights,
                        .tallies = poll->tallies + worker * poll->stride};
    uint32_t own = NO_CLASS, leader = NO_CLASS;
    if (poll->correct)
        FAROUT_TRY(farout_labels_of_row(labels, query_at(&poll->batch, index)->row, &own, error));
    for (size_t j = 0; j < poll->k; j++) {
        uint32_t class;
        FAROUT_TRY(farout_labels_of_row(labels, neighbors[poll->k - 1 - j], &class, error));
        leader = vote_cast(&vote, class, distances[poll->k - 1 - j]);
        if (poll->correct)
            poll->correct[worker * poll->stride + j] += leader == own;
    }
    poll->winners[index] = leader;
    return FAROUT_OK;
}

static farout_status poll_queries(void *context, size_t task, size_t worker, farout_error *error)
{
    const struct poll *poll = context;
    size_t end = min_size((task + 1) * QUERIES_PER_TASK, poll->batch.count);
    for (size_t i = task * QUERIES_PER_TASK; i < end; i++) {
        FAROUT_TRY(poll_query(poll, i, worker, error));
        if (poll->k > QUERIES_PER_TASK)
            FAROUT_TRY(farout_monitor_check(poll->job->monitor, error));
    }
    return FAROUT_OK;
}

static void write_prediction(const void *context, size_t index, size_t worker, void *record)
{
    (void)worker;
    const struct poll *poll = context;
    *(struct row_class *)record =
        (struct row_class){query_at(&poll->batch, index)->row, poll->winners[index]};
}

static farout_status poll_batch(void *context, const struct queries *finished, farout_error *error)
{
    struct poll *poll = context;
    for (size_t first = 0; first < finished->count; first += QUERIES_AT_ONCE) {
        size_t count = min_size(finished->count - first, QUERIES_AT_ONCE);
        poll->batch = queries_slice(finished, first, count);
        FAROUT_TRY(farout_workers_run(poll->job->workers, divide_up(count, QUERIES_PER_TASK),
                                      poll_queries, poll, error));
        if (!poll->correct)
            FAROUT_TRY(farout_sorter_add(poll->classification->predictions, count, write_prediction,
                                         poll, error));
    }
    return FAROUT_OK;
}

static farout_status run_poll(struct poll *poll, struct tables tables, struct search_stats *stats,
                              farout_error *error)
{
    struct job *job = poll->job;
    bool holding_out = !tables_differ(tables);
    poll->stride = round_up(poll->k, 8); /* no two workers share a cache line */
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, poll->tallies, job->threads * poll->stride, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, poll->winners, QUERIES_AT_ONCE, error));
    if (holding_out)
        FAROUT_TRY(FAROUT_ALLOCATE(job->budget, poll->correct, job->threads * poll->stride, error));
    struct nearest nearest = {.job = job,
                              .tables = tables,
                              .k = poll->k,
                              .score = SCORE_KTH,
                              .with_rows = true,
                              .finished = poll_batch,
                              .context = poll,
                              .stats = stats};
    FAROUT_TRY(farout_nearest(&nearest, error));
    for (size_t worker = 0; holding_out && worker < job->threads; worker++)
        for (size_t j = 0; j < poll->k; j++)
            poll->classification->held_out[j] += poll->correct[worker * poll->stride + j];
    return FAROUT_OK;
}

/* Adds to `held_out` if the tables are the same, and otherwise to the predictions. */
static farout_status take_poll(struct job *job, struct tables tables, size_t k,
                               struct classification *classification, struct search_stats *stats,
                               farout_error *error)
{
    struct poll poll = {.job = job, .classification = classification, .k = k};
    farout_status status = run_poll(&poll, tables, stats, error);
    farout_release(poll.tallies);
    farout_release(poll.winners);
    farout_release(poll.correct);
    return status;
}

/* ---- Choosing k ---- */

/* Of those that do equally well, the smallest. */
static farout_status select_k(struct job *job, struct table *training,
                              struct classification *classification, struct search_stats *stats,
                              farout_error *error)
{
    struct tables itself = {training, training};
    size_t others = (size_t)farout_table_shape(training).rows - 1;
    size_t largest = job->neighbors->k_given ? (size_t)job->neighbors->k
                                             : clamp_size(others, 1, DEFAULT_LARGEST_K);
    FAROUT_TRY(farout_tables_check(itself, (int64_t)largest, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, classification->held_out, largest, error));
    FAROUT_TRY(take_poll(job, itself, largest, classification, stats, error));

    size_t best = 0;
    for (size_t j = 1; j < largest; j++)
        best = classification->held_out[j] > classification->held_out[best] ? j : best;
    classification->tried = largest;
    classification->training_rows = farout_table_shape(training).rows;
    classification->k = best + 1;
    return FAROUT_OK;
}

/* ---- Judging ---- */

static farout_status judge_row(struct classification *classification, struct table *table,
                               struct row_class given, farout_error *error)
{
    uint32_t own;
    FAROUT_TRY(farout_labels_declared(classification->labels, table, given.row, &own, error));
    if (own == NO_CLASS)
        return FAROUT_OK;
    classification->judged++;
    classification->correct += own == given.class;
    if (farout_labels_count(classification->labels) <= CONFUSION_CLASSES)
        classification->confusion[(int64_t)own * CONFUSION_CLASSES + given.class]++;
    return FAROUT_OK;
}

static farout_status judge(struct job *job, struct table *table,
                           struct classification *classification, farout_error *error)
{
    int64_t rows = farout_sorter_count(classification->predictions);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, classification->confusion,
                               (size_t)CONFUSION_CLASSES * CONFUSION_CLASSES, error));
    farout_monitor_phase(job->monitor, "comparing labels", "rows", rows);
    for (int64_t first = 0; first < rows; first += ROWS_PER_READ) {
        struct row_class given[ROWS_PER_READ];
        size_t count = min_size((size_t)(rows - first), ROWS_PER_READ);
        FAROUT_TRY(farout_monitor_check(job->monitor, error));
        FAROUT_TRY(farout_sorter_read(classification->predictions, first, count, given, error));
        for (size_t i = 0; i < count; i++)
            FAROUT_TRY(judge_row(classification, table, given[i], error));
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
    FAROUT_TRY(take_poll(job, tables, classification->k, classification, stats, error));
    FAROUT_TRY(farout_sorter_finish(classification->predictions, error));
    stats->spilled_bytes += farout_sorter_spilled_bytes(classification->predictions) +
                            farout_labels_spilled_bytes(classification->labels);
    if (farout_table_label(tables.queries) == NO_LABEL)
        return FAROUT_OK;
    return judge(job, tables.queries, classification, error);
}

void farout_classification_end(struct classification *classification)
{
    farout_labels_free(classification->labels);
    farout_sorter_free(classification->predictions);
    farout_release(classification->held_out);
    farout_release(classification->confusion);
}
