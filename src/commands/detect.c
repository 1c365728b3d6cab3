/* farout_detect: presents a ranking of outliers as a result. */
#include "commands/detect.h"

#include "commands/guard.h"
#include "commands/stats.h"
#include "explain/explain.h"
#include "explain/page_data.h"
#include "job/options.h"
#include "outlier/detect.h"
#include "outlier/discords/discords.h"
#include "outlier/search_saver.h"
#include "result/page/page.h"
#include "table/notices.h"

#include <stdlib.h>

extern const char farout_detect_html[], farout_detect_css[], farout_detect_js[];

static const struct field fields[] = {
    {"rank", FIELD_INTEGER}, {"row", FIELD_INTEGER}, {"score", FIELD_REAL}};

struct outliers {
    struct ranking *ranking;
    struct explanation explanation;
};

static farout_status examine_top(const struct ranking *ranking, struct table *table,
                                 farout_error *error)
{
    struct scored_row top[TOP_ROWS];
    int64_t rows[TOP_ROWS];
    size_t count = min_size((size_t)farout_ranking_count(ranking), TOP_ROWS);
    FAROUT_TRY(farout_ranking_read(ranking, 0, count, top, error));
    for (size_t i = 0; i < count; i++)
        rows[i] = top[i].row;
    return farout_notice_deciding_column(table, rows, count, error);
}

/* `locator` is NULL if nothing is to be explained. */
static farout_status search(struct outliers *outliers, struct job *job, struct tables tables,
                            struct row_locator *locator, struct search_stats *stats,
                            farout_error *error)
{
    FAROUT_TRY(farout_detect_tables(job, tables, &outliers->ranking, stats, error));
    FAROUT_TRY(farout_guard_outliers(job, tables, farout_ranking_count(outliers->ranking), error));
    FAROUT_TRY(examine_top(outliers->ranking, tables.queries, error));
    if (!locator)
        return FAROUT_OK;
    return farout_explain(&outliers->explanation, job, tables, outliers->ranking, locator, stats,
                          error);
}

static farout_status answer(struct job *job, struct tables tables, void **content,
                            struct search_stats *stats, farout_error *error)
{
    struct outliers *outliers = *content = calloc(1, sizeof *outliers);
    if (!outliers)
        return FAROUT_FAIL_MEMORY(error);
    struct row_locator *locator = NULL;
    farout_status status = FAROUT_OK;
    if (farout_wants_explanation(job) && !job->comm)
        status = farout_row_locator_new(tables.queries, &locator, error);
    if (status == FAROUT_OK)
        status = search(outliers, job, tables, locator, stats, error);
    farout_row_locator_free(locator);
    return status;
}

static farout_status complete(struct job *job, struct tables tables, void *content,
                              struct search_stats *stats, farout_error *error)
{
    struct outliers *outliers = content;
    if (!farout_wants_explanation(job))
        return FAROUT_OK;
    farout_explanation_end(&outliers->explanation); /* of an attempt that failed */
    outliers->explanation = (struct explanation){0};
    struct row_locator *locator;
    farout_status status = farout_row_locator_new(tables.queries, &locator, error);
    if (status == FAROUT_OK)
        status = farout_explain(&outliers->explanation, job, tables, outliers->ranking, locator,
                                stats, error);
    farout_row_locator_free(locator);
    return status;
}

static void free_outliers(void *content)
{
    struct outliers *outliers = content;
    farout_explanation_end(&outliers->explanation);
    farout_ranking_free(outliers->ranking);
    free(outliers);
}

static const struct ranking *ranking_of(const void *content)
{
    return ((const struct outliers *)content)->ranking;
}

static struct extra_columns *extra_of(const void *content)
{
    return ((const struct outliers *)content)->explanation.extra;
}

static int64_t count_outliers(const void *content)
{
    return farout_ranking_count(ranking_of(content));
}

static farout_status read_outliers(const void *content, int64_t first, size_t count,
                                   union datum *data, farout_error *error)
{
    struct scored_row entries[MOST_ENTRIES];
    FAROUT_TRY(farout_ranking_read(ranking_of(content), first, count, entries, error));
    for (size_t i = 0; i < count; i++, data += COUNT_OF(fields)) {
        data[0].integer = first + (int64_t)i + 1;
        data[1].integer = entries[i].row;
        data[2].real = entries[i].score;
    }
    return FAROUT_OK;
}

static void describe(const farout_result *result, struct json *json)
{
    int64_t outliers = farout_result_count(result);
    double cutoff;
    if (outliers == 0 || farout_result_read(result, outliers - 1, 1, NULL, &cutoff, NULL))
        cutoff = NAN;
    farout_stats_k(result, json);
    farout_json_integer(json, "outliers", outliers);
    farout_json_real(json, "cutoff", cutoff);
}

static farout_status put_page_data(const farout_result *result, struct sink *sink,
                                   struct monitor *monitor, farout_error *error)
{
    const struct outliers *outliers = result->content;
    return farout_page_data_copy(outliers->explanation.page_data, sink, monitor, error);
}

static farout_status write_page(const farout_result *result, struct sink *sink,
                                struct monitor *monitor, farout_error *error)
{
    struct page page = {"Outliers", farout_detect_html, farout_detect_css, farout_detect_js,
                        put_page_data};
    return farout_page_write(&page, result, sink, monitor, error);
}

const struct writer farout_detect_writers[] = {{"html", ".html", .write = write_page}, {0}};

static const struct result_kind kind = {
    .function = "farout_detect",
    .scales = true,
    .ranks = true,
    .shows_meanings = true,
    .fields = fields,
    .width = COUNT_OF(fields),
    .answer = answer,
    .free = free_outliers,
    .needs_whole = farout_wants_explanation,
    .complete = complete,
    .count = count_outliers,
    .read = read_outliers,
    .describe = describe,
    .extra = extra_of,
    .writers = farout_detect_writers,
    .windows = true,
    .resumable = true,
};

farout_status farout_detect_then(const struct sequel *sequel, const farout_input *input,
                                 const farout_options *options, farout_result **result,
                                 farout_error *error)
{
    *result = NULL;
    if (options)
        FAROUT_TRY(farout_options_check_detect(options, error));
    return farout_run_then(&kind, NULL, sequel, input, options, result, error);
}

farout_status farout_detect(const farout_input *input, const farout_options *options,
                            farout_result **result, farout_error *error)
{
    return farout_detect_then(NULL, input, options, result, error);
}
