/* Finds the multiscale outliers. Every row meets the first levels, and after that only the rows
 * with the highest bounds go on to each larger one.
 *
 * The first round is a beam search: it takes a fixed number of rows to each level, fewer the larger
 * the level is. The exact scores at its end give a threshold, which is usually the final one. The
 * second round takes on every row that was left behind with a bound that passes this, so the answer
 * is exact whatever the beam has missed. A limit on the score needs only the second.
 *
 * That makes three passes over the table and a quarter of one over the copy of level 1, unless
 * the rows that reach level 0 outgrow the budget. Where rows were dropped, or for a group, a
 * fourth lists the row numbers. */
#include "outlier/multiscale/first_levels.h"
#include "outlier/multiscale/multiscale.h"
#include "outlier/multiscale/shortlist.h"

#define MULTISCALE_FILE "multiscale"

#define LAST_WIDTH 1.3 /* times the wanted rows */
#define BEAM_GROWTH 1.7
#define LIST_GROWTH 2.3 /* a list that proves too short must be made again */

enum {
    FINEST_TREE_LEVEL = 3, /* too few rows reach a larger level to repay its tree */
    SAMPLE_LEVEL = 2,      /* the rows that it adds, which no tree has, are a sample of the table */
    BEAM_SPARE = 24,
    SPARE_GROWTH = 4,
    SPARE_SHARE = 32, /* of the rows */
    RANKING_SHARE = 32
};

enum round { ROUND_BEAM, ROUND_THRESHOLD, ROUND_DONE };

/* MULTISCALE_FILE in a checkpoint starts with this. A `struct level_query` follows for each listed
 * row, and then the values of those rows as the search reads them. */
struct progress {
    int64_t round;
    int64_t pending;             /* of the rows that go on next; -1 at the start of a round */
    struct scored_row threshold; /* no wanted row ranks after it */
    struct scored_row floor;     /* a row that is not listed has a bound that ranks after it */
};

struct search {
    const struct outlier_request *request;
    struct levels levels;
    struct shortlist list;
    struct progress progress;

    /* While the best rows are being picked */
    struct ranking *best;
    int64_t width, offered;
};

/* ---- Picking the best rows ---- */

/* A number of rows that grows with the levels that they lack: by `growth` for the wanted rows, and
 * faster for a few spare ones, since bounds are loosest at the very top. */
static int64_t beam_width(const struct search *search, size_t pending, double growth)
{
    double rows = (double)farout_table_shape(search->request->queries).rows,
           steps = (double)pending - 1;
    double spare = min_real(BEAM_SPARE * pow(SPARE_GROWTH, steps), BEAM_SPARE + rows / SPARE_SHARE);
    return (int64_t)min_real(
        LAST_WIDTH * (double)search->request->keep * pow(growth, steps) + spare, rows);
}

static farout_status start_picking(struct search *search, int64_t width, farout_error *error)
{
    const struct job *job = search->request->job;
    search->width = width;
    search->offered = 0;
    return farout_ranking_new(job, width, farout_budget_available(job->budget) / RANKING_SHARE,
                              &search->best, error);
}

static void end_picking(struct search *search)
{
    farout_ranking_free(search->best);
    search->best = NULL;
}

static farout_status rank_row(void *context, int64_t index, const struct partial_score *partial,
                              farout_error *error)
{
    (void)index;
    const struct search *search = context;
    return farout_ranking_add(search->best ? search->best : search->request->ranking,
                              partial_bound(partial, search->levels.count), error);
}

/* Raises `*cut` to about the `width`-th best of the listed rows that lack `pending` levels, and
 * never past it. */
static farout_status raise_to_best(struct search *search, size_t pending, int64_t width,
                                   struct scored_row *cut, farout_error *error)
{
    FAROUT_TRY(start_picking(search, width, error));
    FAROUT_TRY(farout_shortlist_visit(&search->list, pending, *cut, rank_row, search, error));
    farout_ranking_raise(search->best, cut);
    end_picking(search);
    return FAROUT_OK;
}

/* ---- Listing ---- */

/* Raising the floor takes as long as adding `width` rows, so it is done only now and then. */
static farout_status pick_row(void *context, const struct level_query *query, const void *values,
                              farout_type type, farout_error *error)
{
    (void)values, (void)type;
    struct search *search = context;
    FAROUT_TRY(farout_ranking_add(search->best,
                                  partial_bound(&query->partial, search->levels.count), error));
    if (++search->offered % (search->width / 4 + 1) == 0)
        farout_ranking_raise(search->best, &search->progress.floor);
    return FAROUT_OK;
}

static farout_status list_row(void *context, const struct level_query *query, const void *values,
                              farout_type type, farout_error *error)
{
    struct search *search = context;
    if (!may_pass(&query->partial, search->levels.count, search->progress.floor))
        return FAROUT_OK;
    FAROUT_TRY(farout_shortlist_add(&search->list, query, values, type, error));
    return search->best ? pick_row(search, query, values, type, error) : FAROUT_OK;
}

/* Guesses the floor that about `width` rows will pass, as the default search guesses its
 * threshold. A floor that only rose as they came would let several times as many through. */
static farout_status guess_floor(struct search *search, const struct forest *forest, int64_t width,
                                 farout_error *error)
{
    if (forest->count == 0 || search->levels.count <= FINEST_TREE_LEVEL ||
        tables_differ(search->levels.tables))
        return FAROUT_OK;
    struct level_table sample;
    farout_level_table(&sample, &search->levels, SAMPLE_LEVEL);
    struct levels levels = search->levels;
    levels.tables.queries = &sample.table;
    struct forest trees = *forest;
    trees.levels = &levels;
    trees.k = heap_size(&levels);

    double expected =
        (double)width * (double)sample.table.shape.rows / (double)level_rows(&levels, 0);
    struct scored_row *floor = &search->progress.floor;
    FAROUT_TRY(start_picking(search, (int64_t)(expected + 3 * sqrt(expected) + 3), error));
    FAROUT_TRY(farout_first_levels(&(struct first_levels){&trees, pick_row, search, floor}, error));
    farout_ranking_raise(search->best, floor);
    end_picking(search);
    floor->row =
        floor->score > -INFINITY ? INT64_MAX : floor->row; /* the sample's numbers are its own */
    return FAROUT_OK;
}

/* A threshold from earlier groups is a floor already. And the smallest level alone may bound the
 * scores so loosely that the second round would need most rows; keeping them all in memory then
 * costs less than starting them again. */
static bool raises_floor(const struct search *search, const struct forest *forest)
{
    const struct record_file *values = &search->list.values;
    size_t rows = (size_t)farout_table_shape(search->request->queries).rows;
    return search->progress.round == ROUND_BEAM && search->progress.threshold.score == -INFINITY &&
           (forest->count > 1 || rows > values->bytes.allowance / values->record_bytes);
}

static farout_status list_by_forest(struct search *search, const struct forest *forest,
                                    farout_error *error)
{
    if (raises_floor(search, forest)) {
        int64_t width = beam_width(search, pending_after(forest), LIST_GROWTH);
        FAROUT_TRY(guess_floor(search, forest, width, error));
        FAROUT_TRY(start_picking(search, width, error));
    }
    return farout_first_levels(
        &(struct first_levels){forest, list_row, search, &search->progress.floor}, error);
}

static farout_status list_rows(struct search *search, farout_error *error)
{
    struct forest forest;
    farout_shortlist_clear(&search->list);
    search->progress.floor = search->progress.threshold;
    farout_status status = farout_forest_build(
        &forest, &search->levels, min_size(FINEST_TREE_LEVEL, search->levels.count - 1), error);
    if (status == FAROUT_OK)
        status = list_by_forest(search, &forest, error);
    end_picking(search);
    farout_forest_close(&forest);
    return status;
}

/* ---- The rounds ---- */

static farout_status start_round(struct search *search, farout_error *error)
{
    struct progress *progress = &search->progress;
    progress->pending = (int64_t)search->levels.count - 1;
    if (!ranks_before(progress->floor, progress->threshold))
        return FAROUT_OK;
    search->request->stats->restarts += search->list.queries.count > 0;
    return list_rows(search, error);
}

static farout_status meet_level(struct search *search, farout_error *error)
{
    struct progress *progress = &search->progress;
    size_t pending = (size_t)progress->pending--;
    struct scored_row cut = progress->threshold;
    if (progress->round == ROUND_BEAM)
        FAROUT_TRY(
            raise_to_best(search, pending, beam_width(search, pending, BEAM_GROWTH), &cut, error));
    return farout_shortlist_advance(&search->list, pending, cut, error);
}

static farout_status end_round(struct search *search, farout_error *error)
{
    struct progress *progress = &search->progress;
    progress->round++;
    progress->pending = -1;
    if (progress->round == ROUND_DONE)
        return FAROUT_OK;
    return raise_to_best(search, 0, search->request->keep, &progress->threshold, error);
}

static farout_status take_step(struct search *search, farout_error *error)
{
    int64_t pending = search->progress.pending;
    return (pending < 0 ? start_round : pending > 0 ? meet_level : end_round)(search, error);
}

/* ---- Checkpoints ---- */

static farout_status write_progress(void *context, struct draft *draft, farout_error *error)
{
    struct search *search = context;
    FAROUT_TRY(farout_draft_append(draft, &search->progress, sizeof search->progress, error));
    return farout_shortlist_save(&search->list, draft, error);
}

static farout_status save_if_due(struct search *search, farout_error *error)
{
    struct checkpoint *checkpoint = search->request->job->checkpoint;
    if (!checkpoint ||
        (search->progress.round != ROUND_DONE && !farout_checkpoint_is_due(checkpoint)))
        return FAROUT_OK;
    return farout_checkpoint_save(checkpoint, NULL, MULTISCALE_FILE, write_progress, search, error);
}

static farout_status restore(struct search *search, struct saved *saved, farout_error *error)
{
    const struct job *job = search->request->job;
    struct progress *progress = &search->progress;
    FAROUT_TRY(farout_saved_read(saved, progress, sizeof *progress, error));
    if (progress->round < ROUND_BEAM || progress->round > ROUND_DONE ||
        progress->pending >= (int64_t)search->levels.count)
        return farout_checkpoint_damaged(saved->path, error);
    farout_monitor_notice(job->monitor, "resuming the search from the checkpoint in %s",
                          job->checkpoint_dir);
    return farout_shortlist_restore(&search->list, saved, error);
}

static farout_status resume(struct search *search, farout_error *error)
{
    struct checkpoint *checkpoint = search->request->job->checkpoint;
    if (!checkpoint)
        return FAROUT_OK;
    struct saved saved;
    farout_status status = farout_checkpoint_find(checkpoint, MULTISCALE_FILE, &saved, error);
    if (status == FAROUT_OK && saved.file >= 0)
        status = restore(search, &saved, error);
    farout_saved_close(&saved);
    return status;
}

/* ---- The whole search ---- */

/* Even if no row has needed it, the device that the options name must be usable. */
static farout_status name_device(const struct outlier_request *request, farout_error *error)
{
    struct queries layout = {.columns = request->shape.columns, .k = 1};
    struct device *device;
    FAROUT_TRY(farout_device_open(request->job, &request->shape, &layout, 1, &device, error));
    farout_loader_close(NULL, device, request->stats);
    request->stats->blocks = 1;
    return FAROUT_OK;
}

static farout_status run_search(struct search *search, farout_error *error)
{
    const struct outlier_request *request = search->request;
    struct search_stats *stats = request->stats;
    FAROUT_TRY(farout_levels_find(&search->levels, request->job,
                                  (struct tables){request->queries, request->table}, stats, error));
    FAROUT_TRY(farout_levels_copy(&search->levels, error));
    FAROUT_TRY(farout_shortlist_open(&search->list, &search->levels, error));
    FAROUT_TRY(resume(search, error));
    while (search->progress.round != ROUND_DONE) {
        FAROUT_TRY(take_step(search, error));
        FAROUT_TRY(save_if_due(search, error));
    }
    if (!*stats->device)
        FAROUT_TRY(name_device(request, error));
    return farout_shortlist_visit(&search->list, 0, search->progress.threshold, rank_row, search,
                                  error);
}

farout_status farout_search_multiscale(const struct outlier_request *request, farout_error *error)
{
    struct search search = {.request = request,
                            .progress = {request_is_top_n(request) ? ROUND_BEAM : ROUND_THRESHOLD,
                                         -1, request->goal.threshold, threshold_above(INFINITY)}};
    farout_status status = run_search(&search, error);
    end_picking(&search);
    farout_shortlist_close(&search.list);
    farout_levels_close(&search.levels);
    return status;
}
