/* Gathers the evidence once, and makes from it the added columns and the page's content. */
#include "explain/explain.h"

#include "explain/page_data.h"
#include "job/settings/output.h"
#include "job/settings/series.h"
#include "result/spill_share.h"

#include <stdlib.h>

/* A window has no top column, and --emit shows no ranking to put it in. */
static bool wants_annex(const struct job *job)
{
    return job->output->explain ||
           (job->output->top_column && !job->series->window && job->output->emit == EMIT_NONE);
}

bool farout_wants_explanation(const struct job *job)
{
    return wants_annex(job) || job->output->report;
}

static farout_status add_findings(struct extra_columns *annex, struct finding *finding,
                                  farout_error *error)
{
    const struct evidence *evidence = finding->evidence;
    struct monitor *monitor = evidence->job->monitor;
    farout_monitor_phase(monitor, "explaining", "rows", (int64_t)evidence->count);
    for (size_t entry = 0; entry < evidence->count; entry++) {
        FAROUT_TRY(farout_finding_make(finding, entry, error));
        FAROUT_TRY(farout_extra_columns_add(annex, finding, error));
        farout_monitor_advance(monitor, 1);
        FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    return FAROUT_OK;
}

static farout_status make_annex(struct explanation *explanation, const struct evidence *evidence,
                                struct search_stats *stats, farout_error *error)
{
    FAROUT_TRY(
        farout_extra_columns_new(evidence->job, evidence->tables, &explanation->annex, error));
    struct extra_columns *annex = explanation->annex;
    struct finding finding;
    farout_status status = farout_finding_start(&finding, evidence, error);
    if (status == FAROUT_OK)
        status = add_findings(annex, &finding, error);
    farout_finding_end(&finding);
    stats->spilled_bytes += shelf_spilled_bytes(&annex->cells) + shelf_spilled_bytes(&annex->texts);
    return status;
}

static farout_status make_story(struct explanation *explanation, const struct evidence *evidence,
                                struct search_stats *stats, farout_error *error)
{
    struct spill_buffer *story = explanation->story = malloc(sizeof *story);
    if (!story)
        return FAROUT_FAIL_MEMORY(error);
    shelf_start(story, evidence->job, 8);
    FAROUT_TRY(farout_story_write(evidence, story, error));
    stats->spilled_bytes += shelf_spilled_bytes(story);
    return FAROUT_OK;
}

farout_status farout_explain(struct explanation *explanation, struct job *job, struct tables tables,
                             const struct ranking *ranking, struct places *places,
                             struct search_stats *stats, farout_error *error)
{
    size_t sample_rows = job->output->report ? farout_story_sample_rows(tables.reference) : 0;
    struct evidence evidence;
    farout_status status =
        farout_evidence_gather(&evidence, job, tables, ranking, places, sample_rows, stats, error);
    stats->spilled_bytes += farout_places_spilled_bytes(places);
    if (status == FAROUT_OK && wants_annex(job))
        status = make_annex(explanation, &evidence, stats, error);
    if (status == FAROUT_OK && job->output->report)
        status = make_story(explanation, &evidence, stats, error);
    farout_evidence_end(&evidence);
    if (status != FAROUT_ERROR_MEMORY || job->output->explain || job->output->report)
        return status;

    /* Nobody asked for the top column, so the ranking must not be lost over it. */
    farout_extra_columns_free(explanation->annex);
    explanation->annex = NULL;
    farout_monitor_notice(job->monitor, "--memory is too small to find each outlier's top column");
    return FAROUT_OK;
}

void farout_explanation_end(struct explanation *explanation)
{
    farout_extra_columns_free(explanation->annex);
    if (explanation->story)
        farout_spill_end(explanation->story);
    free(explanation->story);
}
