/* farout_detect: presents a ranking of outliers as a result. */
#include "report/detect.h"

#include "outlier/detect.h"
#include "outlier/discords.h"
#include "report/guard.h"
#include "report/stats.h"

static const struct field fields[] = {
    {"rank", FIELD_INTEGER}, {"row", FIELD_INTEGER}, {"score", FIELD_REAL}};

static farout_status answer(struct job *job, struct tables tables, void **content,
                            struct search_stats *stats, farout_error *error)
{
    struct ranking *ranking = NULL;
    farout_status status = farout_detect_tables(job, tables, &ranking, stats, error);
    *content = ranking;
    FAROUT_TRY(status);
    return farout_guard_outliers(job, tables, farout_ranking_count(ranking), error);
}

static void free_ranking(void *content)
{
    farout_ranking_free(content);
}

static int64_t count_outliers(const void *content)
{
    return farout_ranking_count(content);
}

static farout_status read_outliers(const void *content, int64_t first, size_t count,
                                   union datum *data, farout_error *error)
{
    struct scored_row entries[MOST_ENTRIES];
    FAROUT_TRY(farout_ranking_read(content, first, count, entries, error));
    for (size_t i = 0; i < count; i++, data += COUNT_OF(fields)) {
        data[0].integer = first + (int64_t)i + 1;
        data[1].integer = entries[i].row;
        data[2].real = entries[i].score;
    }
    return FAROUT_OK;
}

static void describe(const farout_result *result, struct sink *sink)
{
    int64_t outliers = farout_result_count(result);
    double cutoff;
    if (outliers == 0 || farout_result_read(result, outliers - 1, 1, NULL, &cutoff, NULL))
        cutoff = NAN;
    farout_stats_k(result, sink);
    farout_stats_count(sink, "outliers", outliers);
    farout_stats_real(sink, "cutoff", cutoff);
}

const struct writer farout_detect_writers[] = {{0}};

static const struct result_kind outliers = {
    .function = "farout_detect",
    .fields = fields,
    .width = COUNT_OF(fields),
    .answer = answer,
    .free = free_ranking,
    .count = count_outliers,
    .read = read_outliers,
    .describe = describe,
    .writers = farout_detect_writers,
    .windows = true,
};

farout_status farout_detect_then(const struct sequel *sequel, const farout_input *input,
                                 const farout_options *options, farout_result **result,
                                 farout_error *error)
{
    *result = NULL;
    if (options)
        FAROUT_TRY(farout_discords_check(options, error));
    if (options && options->score == SCORE_LOF) {
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "detect cannot rank by lof, which needs every row's neighbours; "
                           "use `farout score --score lof`");
    }
    return farout_run_then(&outliers, NULL, sequel, input, options, result, error);
}

farout_status farout_detect(const farout_input *input, const farout_options *options,
                            farout_result **result, farout_error *error)
{
    return farout_detect_then(NULL, input, options, result, error);
}
