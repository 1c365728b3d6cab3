/* A group's table is a shallow copy of the whole one that gathers its rows from the sorted records.
 * So the code that measures and scales a table does the same for a group. */
#include "table/grouping/group_tables.h"

#include "table/scaling.h"

#define LANE_BYTES (8 * KIB)

static farout_status open_view(struct table *view, const struct table *whole, struct job *job,
                               farout_error *error)
{
    size_t record_bytes = group_record_bytes(whole->used_count, whole->gathered_type);
    *view = *whole;
    view->job = job;
    view->grouping = NULL;
    view->tap = (struct tap){0};
    view->source.groups = NULL;
    view->group = (struct group_records){.sorted = whole->grouping->sorted[side_of(whole)],
                                         .type = whole->gathered_type,
                                         .record_bytes = record_bytes,
                                         .lane_records = divide_up(LANE_BYTES, record_bytes)};
    return FAROUT_ALLOCATE(job->budget, view->group.lanes,
                           job->threads * view->group.lane_records * record_bytes, error);
}

farout_status farout_group_tables_open(struct group_tables *tables, struct job *job,
                                       struct grouping *grouping, farout_error *error)
{
    *tables = (struct group_tables){.grouping = grouping};
    for (enum side side = 0; side < SIDES; side++)
        FAROUT_TRY(open_view(&tables->views[side], grouping->tables[side], job, error));
    if (!job->table->per_group)
        return FAROUT_OK;
    size_t width = tables->views[SIDE_REFERENCE].used_count;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, tables->summaries, width, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, tables->scales, 3 * width, error));
    tables->views[SIDE_REFERENCE].scaling =
        (struct scaling){.prescale = tables->scales,
                         .centre = tables->scales + width,
                         .spread = tables->scales + 2 * width,
                         .weights = grouping->tables[SIDE_REFERENCE]->scaling.weights};
    return FAROUT_OK;
}

void farout_group_tables_close(struct group_tables *tables)
{
    for (enum side side = 0; side < SIDES; side++)
        farout_release(tables->views[side].group.lanes);
    farout_release(tables->summaries);
    farout_release(tables->scales);
}

/* A series may be all gaps. */
static farout_status fit_scaling(struct table *view, struct summary *summaries, farout_error *error)
{
    if (farout_scaling_choose(view))
        return FAROUT_OK;
    FAROUT_TRY(farout_summarise(view, needs_moments(&view->scaling), summaries, error));
    view->shape.rows = summaries->count;
    if (view->shape.rows == 0)
        view->scaling.kind = SCALE_NONE;
    FAROUT_TRY(farout_scaling_decide(view, summaries, error));
    return view->scaling.kind == SCALE_NONE ? FAROUT_OK
                                            : farout_scaling_fit(view, summaries, error);
}

static farout_status scale_group(struct group_tables *tables, farout_error *error)
{
    struct table *reference = &tables->views[SIDE_REFERENCE];
    FAROUT_TRY(fit_scaling(reference, tables->summaries, error));
    tables->views[SIDE_QUERIES].scaling = reference->scaling;
    for (enum side side = 0; side < SIDES; side++)
        tables->views[side].shape.type = finished_type(&tables->views[side]);
    if (reference->scaling.kind != SCALE_NONE && tables->grouping->scale == SCALE_NONE)
        tables->grouping->scale = reference->scaling.kind;
    return FAROUT_OK;
}

farout_status farout_group_tables_select(struct group_tables *tables, const struct group *group,
                                         farout_error *error)
{
    for (enum side side = 0; side < SIDES; side++) {
        struct table *view = &tables->views[side];
        int64_t rows = range_length(group->records[side]);
        view->group.first = group->records[side].first;
        view->shape.positions = view->shape.rows = rows;
        view->source.positions = view->source.all_positions = view->source.rows = rows;
    }
    return tables->summaries ? scale_group(tables, error) : FAROUT_OK;
}
