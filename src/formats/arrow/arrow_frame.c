/* Each reader gets a stream whose arrays only point into the frame's. */
#include "formats/arrow/arrow_frame.h"

#include "base/buffer.h"
#include "base/rows.h"
#include "formats/arrow/arrow_host.h"
#include "formats/arrow/arrow_unowned.h"

struct arrow_frame {
    struct arrow_origin *origin; /* the caller's stream, which has ended */
    struct ArrowSchema schema;
    struct ArrowArray *batches;
    size_t count, capacity;
};

struct frame_view {
    struct arrow_origin origin;
    const struct arrow_frame *frame;
    struct arrow_selection selection; /* whose rows are those still to come */
    struct ArrowArray *children[];    /* of the batch that was given last */
};

/* ---- The frame ---- */

farout_status farout_arrow_frame_new(const farout_input *input, struct budget *budget,
                                     struct arrow_frame **frame, farout_error *error)
{
    FAROUT_TRY(FAROUT_ALLOCATE(budget, *frame, 1, error));
    struct arrow_frame *self = *frame;
    FAROUT_TRY(farout_arrow_input_open(input, &self->origin, error));
    struct ArrowArrayStream *stream = &self->origin->stream;
    FAROUT_TRY(farout_arrow_check(self->origin, stream->get_schema(stream, &self->schema), error));
    for (;; self->count++) {
        struct ArrowArray *batches = farout_grow(budget, self->batches, &self->capacity,
                                                 self->count + 1, sizeof *batches, error);
        if (!batches)
            return FAROUT_ERROR_MEMORY;
        self->batches = batches;
        FAROUT_TRY(farout_arrow_check(self->origin, stream->get_next(stream, &batches[self->count]),
                                      error));
        if (!batches[self->count].release)
            return FAROUT_OK;
    }
}

void farout_arrow_frame_free(struct arrow_frame *frame)
{
    if (!frame)
        return;
    for (size_t i = 0; i < frame->count; i++)
        frame->batches[i].release(&frame->batches[i]);
    if (frame->schema.release)
        frame->schema.release(&frame->schema);
    if (frame->origin)
        farout_arrow_close(frame->origin);
    farout_release(frame->batches);
    farout_release(frame);
}

/* ---- A reader's stream ---- */

/* The schema is asked for only before any fields are selected. */
static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    *schema = ((const struct frame_view *)stream->private_data)->frame->schema;
    schema->release = release_unowned_schema;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    struct frame_view *self = stream->private_data;
    struct group_rows *rows = &self->selection.rows;
    *batch = (struct ArrowArray){0};
    if (rows->count == 0 || rows->group == self->frame->count)
        return 0;
    const struct ArrowArray *whole = &self->frame->batches[rows->group++];
    *batch = *whole;
    batch->release = release_unowned_array;
    batch->offset += rows->skipped;
    batch->length =
        range_length(overlap((struct range){0, whole->length}, rows->skipped,
                             (int64_t)min_size((size_t)rows->count, (size_t)whole->length)));
    rows->skipped = 0;
    rows->count -= batch->length;
    batch->children = self->children;
    batch->n_children = 0;
    for (int64_t i = 0; i < self->frame->schema.n_children; i++)
        if (!self->selection.fields || self->selection.fields[i].wanted)
            batch->children[batch->n_children++] = whole->children[i];
    return 0;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

static farout_status select_rows(struct arrow_origin *origin, struct arrow_selection selection,
                                 farout_error *error)
{
    (void)error;
    ((struct frame_view *)origin)->selection = selection;
    origin->stream = (struct ArrowArrayStream){.get_schema = get_schema,
                                               .get_next = get_next,
                                               .release = release_stream,
                                               .private_data = origin};
    return FAROUT_OK;
}

static farout_status describe(struct arrow_origin *origin, struct arrow_selection selection,
                              struct row_group *group, farout_error *error)
{
    (void)error;
    const struct arrow_frame *frame = ((struct frame_view *)origin)->frame;
    *group =
        (struct row_group){.rows = frame->batches[selection.rows.group].length, .least_rows = 1};
    return FAROUT_OK;
}

static void close_view(struct arrow_origin *origin)
{
    farout_release(origin);
}

farout_status farout_arrow_frame_open(const struct arrow_frame *frame, struct job *job,
                                      struct reader **reader, farout_error *error)
{
    size_t children = (size_t)frame->schema.n_children * sizeof(struct ArrowArray *);
    struct frame_view *self = farout_allocate(job->budget, sizeof *self + children, 1, error);
    if (!self)
        return FAROUT_ERROR_MEMORY;
    self->frame = frame;
    self->origin = (struct arrow_origin){.name = frame->origin->name,
                                         .rows = -1,
                                         .groups = frame->count,
                                         .select = select_rows,
                                         .describe = describe,
                                         .close = close_view};
    select_rows(&self->origin, (struct arrow_selection){NULL, EVERY_ROW}, error);
    return farout_arrow_open(&self->origin, job, reader, error);
}
