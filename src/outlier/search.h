/* What the schedules of the outlier search share. */
#ifndef FAROUT_OUTLIER_SEARCH_H
#define FAROUT_OUTLIER_SEARCH_H

#include "outlier/candidates.h"
#include "outlier/detect.h"
#include "outlier/ring.h"
#include "outlier/search_saver.h"

/* The question, and where its answer goes. */
struct outlier_request {
    struct job *job;
    struct table *table;
    struct table *queries;    /* the rows to score: `table` itself, unless the goal is foreign */
    struct row_source source; /* for the default search of a sample, in place of those two */
    struct table_shape shape; /* of `table` */
    struct goal goal;         /* its threshold is certain: no wanted row ranks after it */
    int64_t keep;       /* the rows to rank; all of the table's if only the threshold limits them */
    const double *hint; /* a guess at the last reported score, or NULL */
    struct ranking *ranking;
    struct search_stats *stats;
};

/* Whether only some of the best rows are wanted, so that a threshold is worth guessing. */
static inline bool request_is_top_n(const struct outlier_request *request)
{
    return request->keep < farout_table_shape(request->queries).rows;
}

/* The algorithms. Each adds to the ranking at least the best `keep` rows that the goal admits. */
farout_status farout_search_default(const struct outlier_request *request, farout_error *error);
farout_status farout_search_against(const struct outlier_request *request, farout_error *error);
farout_status farout_search_brute(const struct outlier_request *request, farout_error *error);
farout_status farout_search_baseline(const struct outlier_request *request, farout_error *error);

/* The threshold by the options' estimator; NaN if there is none, or its sample is too small. */
farout_status farout_estimate(const struct outlier_request *request, double *threshold,
                              farout_error *error);

/* Ranks queries that have seen every row, and raises the goal's threshold if it can. */
farout_status farout_rank_queries(struct ranking *ranking, const struct queries *finished,
                                  struct goal *goal, farout_error *error);

/* The default search's state. In a cluster every rank runs the schedule on its share, in step with
 * the others. Each has its own candidates, and all have the same goal and the same ranking. */
struct search {
    const struct outlier_request *request;
    struct device *device;
    struct block_loader *loader;
    struct candidates candidates;
    struct ring ring;
    struct goal goal;     /* its threshold may be a guess */
    bool hinted;          /* and if so, the user's */
    double safety_factor; /* how many times more rows than usual a guess leaves above it */
    struct search_cursor cursor;
    struct search_saver *saver;
};

/* resident.c and streamed.c rank the rows that the goal admits, raising its threshold as they go.
 * The first is for a table that is a single block. */
farout_status farout_search_in_core(struct search *search, farout_error *error);
farout_status farout_search_out_of_core(struct search *search, farout_error *error);

/* guess.c: screens the current block at a threshold that about `keep` of its rows should pass. */
farout_status farout_guess_and_screen(struct search *search, struct goal *goal, double keep,
                                      farout_error *error);
/* Raises the search's threshold to a guess for the whole table. It costs a pass, and ends with the
 * last block current. */
farout_status farout_guess_by_pass(struct search *search, farout_error *error);

/* Starts the progress of a lap, of which some blocks are done if the run was resumed. */
void farout_search_start_phase(const struct search *search, const char *phase, size_t done);

/* Of the current blocks of all the ranks. */
struct block_totals {
    size_t rows, suspects;
};
farout_status farout_search_totals(const struct search *search, struct block_totals *totals,
                                   farout_error *error);
/* Sets `*holds` to whether the condition holds on any rank. */
farout_status farout_search_on_any_rank(const struct search *search, bool condition, bool *holds,
                                        farout_error *error);

/* Takes as many suspects as there is room for: members from `first` on of a sample of `sample`. */
farout_status farout_search_fetch(struct search *search, size_t sample, size_t first,
                                  struct queries *added, farout_error *error);
/* The reach of a glance: a look at the nearest `share` of the block, or at least the nearest cell,
 * which lowers the queries' bounds, and after which they may see the block again. */
size_t farout_search_probe_rows(const struct search *search, double fraction);
#define PARTIAL_PROBE_FRACTION (1.0 / 64)
/* Tightens the candidates from search->cursor.met on, and moves that past them. */
farout_status farout_search_compare(struct search *search, size_t reach, farout_error *error);
/* farout_search_enter for this search, with the queries of every rank. */
farout_status farout_search_rank(struct search *search, const struct queries *finished,
                                 farout_error *error);

#endif
