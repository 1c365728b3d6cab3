/* Writes what the page shows of the search, the sample and each outlier. */
#include "explain/page_data.h"

#include "base/numbers.h"
#include "base/text/escape.h"
#include "base/text/json.h"
#include "explain/contributions.h"
#include "explain/projection.h"
#include "job/settings/neighbors.h"

#include "source/quotes.h"

/* These keep the page within what a browser takes in its stride. */
enum {
    MOST_OUTLIERS = 200000,
    MOST_NEIGHBORS = 8,
    FULL_DETAIL = 10000, /* later outliers have fewer causes, and not each neighbour's values */
    BRIEF_CAUSES = 3,
    MOST_SAMPLE_ROWS = 4000,
    LEAST_SAMPLE_ROWS = 32,
    PROJECTED_VALUES = 1 << 20,
    QUOTED_VALUES = 1 << 16, /* of the sample, to show how each column is spread */
    DRAWN_DIGITS = 4,
    READ_DIGITS = 7
};

struct story {
    const struct evidence *evidence;
    struct finding finding;
    struct projection projection;
    struct json *json;
    struct spill_buffer *output;
    farout_status status; /* of the writes to `output` */
    farout_error *error;
};

size_t farout_story_sample_rows(const struct table *table)
{
    return clamp_size(PROJECTED_VALUES / table->shape.columns, LEAST_SAMPLE_ROWS, MOST_SAMPLE_ROWS);
}

/* ---- The search ---- */

/* The ids that name a table's rows: those that are shown, and the caption that follows them. */
static size_t count_labels(const struct table *table)
{
    return farout_table_id_count(table) + (farout_caption(table) != NOT_QUOTED);
}

static void put_search(struct story *story)
{
    static const char *const scores[] = {"kth", "mean", "median", "sum"};
    static const char *const metrics[] = {"euclidean", "manhattan",   "chebyshev", "hamming",
                                          "cosine",    "correlation", "angle",     "minkowski"};
    const struct evidence *evidence = story->evidence;
    const struct neighbor_settings *settings = evidence->job->neighbors;
    const struct table *queries = evidence->tables.queries, *table = evidence->tables.reference;
    struct json *json = story->json;
    farout_json_integer(json, "k", settings->k);
    farout_json_string(json, "score", scores[settings->score]);
    farout_json_string(json, "metric", metrics[evidence->job->metric.kind]);
    if (evidence->job->metric.kind == METRIC_MINKOWSKI)
        farout_json_rounded(json, "p", evidence->job->metric.p, READ_DIGITS);
    farout_json_integer(json, "count", (int64_t)evidence->count);
    farout_json_integer(json, "categorical", (int64_t)table->categorical_count);
    farout_json_newline(json);
    farout_json_array(json, "columns");
    for (size_t j = 0; j < table->used_count; j++)
        farout_json_string(json, NULL, table->source.columns[table->used[j]].name);
    farout_json_end(json);
    farout_json_newline(json);
    farout_json_array(json, "labels");
    for (size_t id = 0; id < count_labels(queries); id++)
        farout_json_string(json, NULL, farout_table_id_name(queries, id));
    farout_json_end(json);
}

/* ---- The sample ---- */

/* Only the weights of the numeric columns, which are a point's last. */
static void put_axes(struct story *story)
{
    const struct table *table = story->evidence->tables.reference;
    const struct projection *projection = &story->projection;
    size_t first = projection->columns - (table->used_count - table->categorical_count);
    struct json *json = story->json;
    farout_json_newline(json);
    farout_json_array(json, "axes");
    for (size_t axis = 0; axis < AXES; axis++) {
        farout_json_object(json, NULL);
        farout_json_rounded(json, "share", projection->shares[axis], DRAWN_DIGITS);
        farout_json_array(json, "weights");
        for (size_t j = first; j < projection->columns; j++)
            farout_json_rounded(json, NULL, projection->axes[axis][j], DRAWN_DIGITS);
        farout_json_end(json);
        farout_json_end(json);
    }
    farout_json_end(json);
}

static void put_coordinates(struct story *story, const double *point)
{
    for (size_t axis = 0; axis < AXES; axis++)
        farout_json_rounded(story->json, NULL,
                            farout_projection_place(&story->projection, axis, point), DRAWN_DIGITS);
}

/* Each value gets enough digits to tell it from the one in the row before. */
static farout_status put_sample(struct story *story)
{
    const struct evidence *evidence = story->evidence;
    /* No outlier has been analysed yet, so these arrays are free. */
    double *point = story->finding.point, *values = story->finding.values;
    double *previous = story->finding.other_values;
    size_t categorical = evidence->tables.reference->categorical_count;
    size_t every = divide_up(evidence->sample_rows * evidence->width + 1, QUOTED_VALUES);
    struct json *json = story->json;
    farout_json_newline(json);
    farout_json_array(json, "sample");
    for (size_t i = 0; i < evidence->sample_rows; i++) {
        FAROUT_TRY(
            farout_evidence_read(evidence, evidence->sample[i], values, point, story->error));
        farout_json_array(json, NULL);
        put_coordinates(story, point);
        for (size_t j = categorical; i % every == 0 && j < evidence->width; j++)
            farout_json_rounded(json, NULL, values[j],
                                farout_digits_apart(values[j], previous[j], READ_DIGITS));
        farout_json_end(json);
        memcpy(previous, values, evidence->width * sizeof *values);
    }
    farout_json_end(json);
    return FAROUT_OK;
}

/* ---- The outliers ---- */

static size_t leads_shown(const struct story *story)
{
    return 1 + min_size(story->evidence->k, MOST_NEIGHBORS);
}

/* The nearest neighbours are shown, and always the k-th. */
static size_t shown_lead(const struct story *story, size_t index)
{
    return index + 1 == leads_shown(story) ? story->evidence->k : index;
}

static farout_status put_lead(struct story *story, size_t lead)
{
    const struct lead *shown = &story->finding.leads[lead];
    struct json *json = story->json;
    farout_json_array(json, NULL);
    farout_json_integer(json, NULL, shown->row);
    farout_json_real(json, NULL,
                     lead == 0 ? shown->distance : farout_rounded(shown->distance, DRAWN_DIGITS));
    struct tables tables = story->evidence->tables;
    size_t labels = count_labels(lead == 0 ? tables.queries : tables.reference);
    for (size_t id = 0; id < labels; id++) {
        union datum text;
        FAROUT_TRY(farout_finding_id(&story->finding, lead, id, &text, story->error));
        farout_json_text(story->json, NULL, datum_text(text));
    }
    farout_json_end(story->json);
    return FAROUT_OK;
}

static int digits_of(const struct cause *cause)
{
    return farout_digits_apart(cause->values[0], cause->typical, READ_DIGITS);
}

static farout_status put_value(struct story *story, const struct cause *cause, size_t lead)
{
    union datum text;
    if (!cause->categorical) {
        farout_json_rounded(story->json, NULL, cause->values[lead], digits_of(cause));
        return FAROUT_OK;
    }
    FAROUT_TRY(farout_finding_category(&story->finding, cause, lead, &text, story->error));
    farout_json_text(story->json, NULL, datum_text(text));
    return FAROUT_OK;
}

static farout_status put_cause(struct story *story, const struct cause *cause, bool detailed)
{
    farout_json_array(story->json, NULL);
    farout_json_integer(story->json, NULL, (int64_t)cause->column);
    farout_json_rounded(story->json, NULL, cause->share, DRAWN_DIGITS);
    FAROUT_TRY(put_value(story, cause, 0));
    if (cause->categorical)
        FAROUT_TRY(put_value(story, cause, cause->unlike));
    else
        farout_json_rounded(story->json, NULL, cause->typical, digits_of(cause));
    for (size_t i = 1; detailed && i < leads_shown(story); i++)
        FAROUT_TRY(put_value(story, cause, shown_lead(story, i)));
    farout_json_end(story->json);
    return FAROUT_OK;
}

static farout_status put_outlier(struct story *story, size_t entry)
{
    struct finding *finding = &story->finding;
    bool detailed = entry < FULL_DETAIL;
    FAROUT_TRY(farout_finding_make(finding, entry, story->error));
    farout_json_newline(story->json);
    farout_json_array(story->json, NULL);
    put_coordinates(story, finding->point);
    for (size_t i = 0; i < leads_shown(story); i++)
        FAROUT_TRY(put_lead(story, shown_lead(story, i)));
    for (size_t c = 0; c < finding->cause_count && (detailed || c < BRIEF_CAUSES); c++)
        FAROUT_TRY(put_cause(story, &finding->causes[c], detailed));
    farout_json_end(story->json);
    return story->status;
}

static farout_status tell(struct story *story)
{
    const struct evidence *evidence = story->evidence;
    struct monitor *monitor = evidence->job->monitor;
    size_t count = min_size(evidence->count, MOST_OUTLIERS);
    farout_monitor_phase(monitor, "preparing the report", "rows", (int64_t)count);
    FAROUT_TRY(farout_finding_start(&story->finding, evidence, story->error));
    FAROUT_TRY(farout_projection_fit(&story->projection, evidence, story->error));
    struct json *json = story->json;
    farout_json_object(json, NULL);
    put_search(story);
    put_axes(story);
    FAROUT_TRY(put_sample(story));
    farout_json_newline(json);
    farout_json_integer(json, "leads", (int64_t)leads_shown(story));
    farout_json_newline(json);
    farout_json_array(json, "outliers");
    for (size_t entry = 0; entry < count; entry++) {
        FAROUT_TRY(put_outlier(story, entry));
        farout_monitor_advance(monitor, 1);
        FAROUT_TRY(farout_monitor_check(monitor, story->error));
    }
    farout_json_end(json);
    farout_json_end(json);
    farout_sink_drain(json->sink);
    return story->status;
}

static void append_output(void *context, const char *bytes, size_t count)
{
    struct story *story = context;
    if (story->status == FAROUT_OK)
        story->status = farout_spill_append(story->output, bytes, count, story->error);
}

farout_status farout_story_write(const struct evidence *evidence, struct spill_buffer *shelf,
                                 farout_error *error)
{
    struct story story = {.evidence = evidence, .output = shelf, .error = error};
    struct sink sink = {.write = append_output, .context = &story};
    story.json = &(struct json){.sink = &sink};
    farout_status status = tell(&story);
    farout_projection_end(&story.projection);
    farout_finding_end(&story.finding);
    return status;
}

farout_status farout_story_copy(const struct spill_buffer *shelf, struct sink *sink,
                                struct monitor *monitor, farout_error *error)
{
    char bytes[16 * KIB];
    for (int64_t offset = 0; offset < shelf->size; offset += (int64_t)sizeof bytes) {
        size_t count = min_size(sizeof bytes, (size_t)(shelf->size - offset));
        FAROUT_TRY(farout_monitor_check(monitor, error));
        FAROUT_TRY(farout_spill_read(shelf, offset, bytes, count, error));
        farout_sink_bulk(sink, bytes, count);
    }
    return FAROUT_OK;
}
