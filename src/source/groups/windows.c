/* A lane that misses decodes a whole window on all of the decoder's threads, while the others read
 * on in the window before it, or wait. Only the lane that is furthest behind may start to decode,
 * so a pass decodes each window once however its lanes are scheduled. */
#include "source/groups/windows.h"

#include "io/file.h"
#include "io/spill/file.h"
#include "source/groups/slice_read.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define WINDOW_BYTES_PER_THREAD (64 * MIB) /* more would not shorten the waits */
#define IDLE ((struct range){INT64_MAX, INT64_MAX})

/* A copy is made when the rows decoded exceed twice those that were read by so many passes, and
 * by so many windows. The samples that every search takes stay below that. */
enum { WASTED_PASSES = 4, WASTED_WINDOWS = 64 };

/* Memory for a window, or for the rows of one read. */
struct frame {
    char *memory;
    struct range positions; /* those that it has; empty while it is being filled */
    int64_t offset;         /* of its first slice */
    struct slice single;    /* what it has, if that is not a window; otherwise its group is NULL */
    size_t readers;
};

struct windows {
    struct source *source;
    struct slicer slicer;
    struct slice *slices; /* of all the groups that are not rejected */
    size_t *window_of;    /* for each slice, the first slice of its window */
    size_t slice_count, window_count, window_bytes;
    int64_t rows, bytes; /* in all the slices */
    bool whole;          /* there is one window, which stays */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct frame frames[2];
    size_t newer;           /* the frame that was filled last */
    bool filling;           /* a lane is using the slicer */
    struct range *expected; /* for each lane */
    int64_t last_end;       /* of the latest read */
    int64_t rows_read, rows_decoded, bytes_decoded;
    bool copy_tried;
    int copy; /* a temporary file of all the slices, or -1 */
};

/* ---- Planning ---- */

static size_t held_bytes(const struct group *group)
{
    return group->rejected ? 0
                           : (size_t)range_length(group->held) * farout_part_row_bytes(group->part);
}

/* A window is as large as its share, or less if the threads and the groups' pages need no more. */
static size_t choose_window_bytes(const struct source *source)
{
    const struct groups *groups = source->groups;
    const struct job *job = source->job;
    size_t limit = farout_budget_limit(job->budget), total = 0;
    size_t useful = WINDOW_BYTES_PER_THREAD * job->threads, widest = 1;
    for (const struct group *group = groups->items; group < groups->items + groups->count;
         group++) {
        size_t row_bytes = farout_part_row_bytes(group->part);
        if (__builtin_add_overflow(total, held_bytes(group), &total))
            total = SIZE_MAX;
        widest = max_size(widest, row_bytes);
        useful = max_size(useful, job->threads * row_bytes * (size_t)group->shape.least_rows);
    }
    if (total <= limit / WHOLE_SHARE / (job->reference ? 2 : 1))
        return max_size(total, widest);
    return max_size(min_size(limit / WINDOW_SHARE, useful), widest);
}

static size_t count_slices(const struct group *group, size_t window_bytes)
{
    if (held_bytes(group) == 0)
        return 0;
    size_t most_rows = window_bytes / farout_part_row_bytes(group->part);
    return divide_up((size_t)range_length(group->held), most_rows);
}

static void add_slice(struct windows *self, const struct group *group, struct range positions)
{
    size_t index = self->slice_count++, first = index > 0 ? self->window_of[index - 1] : 0;
    struct slice slice = self->slices[index] = (struct slice){group, positions, self->bytes};
    self->rows += range_length(positions);
    self->bytes += (int64_t)slice_bytes(slice);
    bool fits = (size_t)(self->bytes - self->slices[first].offset) <= self->window_bytes;
    self->window_of[index] = fits ? first : index;
    self->window_count += self->window_of[index] == index;
}

static farout_status plan_slices(struct windows *self, farout_error *error)
{
    const struct groups *groups = self->source->groups;
    const struct group *end = groups->items + groups->count;
    struct budget *budget = self->source->job->budget;
    size_t count = 0;
    self->window_bytes = choose_window_bytes(self->source);
    for (const struct group *group = groups->items; group < end; group++)
        count += count_slices(group, self->window_bytes);
    FAROUT_TRY(FAROUT_ALLOCATE(budget, self->slices, count, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, self->window_of, count, error));
    for (const struct group *group = groups->items; group < end; group++)
        for (size_t i = 0, pieces = count_slices(group, self->window_bytes); i < pieces; i++)
            add_slice(self, group, range_piece(group->held, pieces, i));
    self->whole = self->window_count <= 1;
    return FAROUT_OK;
}

/* ---- Filling frames ---- */

/* The first slice that ends after `position`, or slice_count. */
static size_t find_slice(const struct windows *self, int64_t position)
{
    size_t low = 0, high = self->slice_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (self->slices[middle].positions.end <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t window_length(const struct windows *self, size_t first)
{
    size_t end = first;
    while (end < self->slice_count && self->window_of[end] == first)
        end++;
    return end - first;
}

/* The caller holds the lock and has set `filling`. The lock is let go meanwhile. */
static farout_status fill(struct windows *self, struct frame *frame, const struct slice *slices,
                          size_t count, farout_error *error)
{
    frame->positions = (struct range){0};
    while (frame->readers > 0)
        pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
    farout_status status =
        farout_slices_decode(&self->slicer, slices, count, frame->memory, self->whole, error);
    pthread_mutex_lock(&self->lock);
    FAROUT_TRY(status);
    frame->positions = (struct range){slices->positions.first, slices[count - 1].positions.end};
    frame->offset = slices->offset;
    frame->single.group = NULL;
    for (const struct slice *slice = slices; slice < slices + count; slice++) {
        self->rows_decoded += (int64_t)max_size((size_t)range_length(slice->positions),
                                                (size_t)slice->group->shape.least_rows);
        self->bytes_decoded += (int64_t)slice_bytes(*slice);
    }
    return FAROUT_OK;
}

/* Gives the older frame the rows that `wanted` starts with, which are in slice `index`. */
static farout_status fill_older(struct windows *self, size_t index, struct range wanted,
                                farout_error *error)
{
    struct slice slice = self->slices[index];
    struct frame *frame = &self->frames[self->newer ^= 1];
    int64_t near = slice.group->shape.least_rows + NEAR_ROWS;
    if (range_length(wanted) >= near || imaxabs(wanted.first - self->last_end) < near) {
        size_t first = self->window_of[index];
        return fill(self, frame, &self->slices[first], window_length(self, first), error);
    }
    slice.positions = overlap(slice.positions, wanted.first, range_length(wanted));
    FAROUT_TRY(fill(self, frame, &slice, 1, error));
    frame->single = slice;
    return FAROUT_OK;
}

/* ---- The temporary copy ---- */

static bool is_worth_copying(const struct windows *self)
{
    int64_t allowed =
        WASTED_PASSES * self->rows + WASTED_WINDOWS * (self->rows / (int64_t)self->window_count);
    return !self->copy_tried && self->rows_decoded - 2 * self->rows_read > allowed;
}

static farout_status write_windows(struct windows *self, int file, farout_error *error)
{
    struct frame *frame = &self->frames[0];
    for (size_t first = 0, count; first < self->slice_count; first += count) {
        count = window_length(self, first);
        FAROUT_TRY(fill(self, frame, &self->slices[first], count, error));
        struct slice last = self->slices[first + count - 1];
        FAROUT_TRY(farout_file_write(file, TEMPORARY_FILE, frame->offset, frame->memory,
                                     (size_t)(last.offset - frame->offset) + slice_bytes(last),
                                     error));
    }
    return FAROUT_OK;
}

/* The copy only saves time, so reading goes on without it if it cannot be made, or would take more
 * than half of the free space. */
static void try_copy(struct windows *self)
{
    farout_error unused;
    struct statvfs disk;
    int file;
    self->copy_tried = true;
    if (farout_spill_file(self->source->job, &file, &unused) != FAROUT_OK)
        return;
    if (fstatvfs(file, &disk) == 0 && (uint64_t)self->bytes <= disk.f_bavail * disk.f_frsize / 2 &&
        write_windows(self, file, &unused) == FAROUT_OK)
        self->copy = file;
    else
        close(file);
}

/* ---- Finding rows ---- */

static bool is_furthest_behind(const struct windows *self, size_t lane)
{
    for (size_t other = 0; other < self->source->job->threads; other++)
        if (self->expected[other].first < self->expected[lane].first)
            return false;
    return true;
}

static struct frame *find_frame(struct windows *self, int64_t position)
{
    for (struct frame *frame = self->frames; frame < self->frames + 2; frame++)
        if (frame->positions.first <= position && position < frame->positions.end)
            return frame;
    return NULL;
}

/* Finds a frame that has `position`, which is in slice `index`, or NULL if the copy is to be read.
 * The caller holds the lock. */
static farout_status wait_for_frame(struct windows *self, size_t lane, size_t index,
                                    int64_t position, struct frame **frame, farout_error *error)
{
    while (!(*frame = find_frame(self, position)) && self->copy < 0) {
        if (self->filling || !is_furthest_behind(self, lane)) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        farout_status status = FAROUT_OK;
        self->filling = true;
        if (is_worth_copying(self))
            try_copy(self);
        else
            status =
                fill_older(self, index, (struct range){position, self->expected[lane].end}, error);
        self->filling = false;
        pthread_cond_broadcast(&self->changed);
        FAROUT_TRY(status);
    }
    return FAROUT_OK;
}

/* ---- Reading ---- */

/* Reads as many of the positions, which start in slice `index`, as lie together, and ends the range
 * after those. */
static farout_status read_some(struct slice_view view, struct windows *self, size_t lane,
                               size_t index, struct range *positions, struct target target,
                               farout_error *error)
{
    struct frame *frame = self->frames;
    if (!self->whole) {
        pthread_mutex_lock(&self->lock);
        farout_status status = wait_for_frame(self, lane, index, positions->first, &frame, error);
        if (frame)
            frame->readers++;
        view.file = self->copy;
        pthread_mutex_unlock(&self->lock);
        FAROUT_TRY(status);
    }
    view.slice = frame && frame->single.group ? frame->single : self->slices[index];
    view.memory = frame ? frame->memory + (view.slice.offset - frame->offset) : NULL;
    *positions = overlap(view.slice.positions, positions->first, range_length(*positions));
    farout_status status = farout_slice_read(&view, *positions, target, error);
    if (!self->whole) {
        pthread_mutex_lock(&self->lock);
        self->rows_read += range_length(*positions);
        self->last_end = positions->end;
        if (frame && --frame->readers == 0 && self->filling)
            pthread_cond_broadcast(&self->changed);
        pthread_mutex_unlock(&self->lock);
    }
    return status;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the view writes to it */
farout_status farout_windows_read(struct windows *windows, size_t lane, char *buffer,
                                  struct range positions, struct target target, farout_error *error)
{
    bool unexpected = windows->expected[lane].first == IDLE.first;
    if (unexpected)
        farout_windows_expect(windows, lane, positions);
    struct slice_view view = {.slicer = &windows->slicer, .buffer = buffer};
    farout_status status = FAROUT_OK;
    for (struct range rest = positions; status == FAROUT_OK;) {
        size_t index = find_slice(windows, rest.first);
        if (index == windows->slice_count)
            break;
        struct range some = overlap(rest, windows->slices[index].positions.first, positions.end);
        if (range_length(some) == 0)
            break;
        status = read_some(view, windows, lane, index, &some,
                           target_after(target, (size_t)(some.first - positions.first)), error);
        rest.first = some.end;
    }
    if (unexpected)
        farout_windows_expect(windows, lane, (struct range){0});
    return status;
}

void farout_windows_expect(struct windows *windows, size_t lane, struct range positions)
{
    if (windows->whole)
        return;
    pthread_mutex_lock(&windows->lock);
    windows->expected[lane] = range_length(positions) > 0 ? positions : IDLE;
    if (range_length(positions) == 0 && !windows->filling)
        pthread_cond_broadcast(&windows->changed);
    pthread_mutex_unlock(&windows->lock);
}

/* ---- Starting and ending ---- */

static farout_status decode_whole(struct windows *self, farout_error *error)
{
    const struct part *part = self->slices->group->part;
    farout_monitor_phase(self->source->job->monitor, "reading", "values",
                         self->rows * (int64_t)part->width);
    pthread_mutex_lock(&self->lock);
    farout_status status = fill(self, self->frames, self->slices, self->slice_count, error);
    pthread_mutex_unlock(&self->lock);
    farout_decoder_end(&self->slicer.decoder);
    return status;
}

farout_status farout_windows_new(struct source *source, struct windows **windows,
                                 farout_error *error)
{
    struct job *job = source->job;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, *windows, 1, error));
    struct windows *self = *windows;
    *self = (struct windows){.source = source,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER,
                             .copy = -1};
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, self->expected, job->threads, error));
    for (size_t lane = 0; lane < job->threads; lane++)
        self->expected[lane] = IDLE;
    FAROUT_TRY(plan_slices(self, error));
    if (self->slice_count == 0)
        return FAROUT_OK;
    FAROUT_TRY(farout_slicer_start(&self->slicer, source, self->slice_count, error));
    for (size_t i = 0; i < (self->whole ? 1 : 2); i++)
        FAROUT_TRY(FAROUT_ALLOCATE(job->budget, self->frames[i].memory, self->window_bytes, error));
    return self->whole ? decode_whole(self, error) : FAROUT_OK;
}

void farout_windows_free(struct windows *windows)
{
    if (!windows)
        return;
    farout_slicer_end(&windows->slicer);
    if (windows->copy >= 0)
        close(windows->copy);
    farout_release(windows->frames[0].memory);
    farout_release(windows->frames[1].memory);
    farout_release(windows->slices);
    farout_release(windows->window_of);
    farout_release(windows->expected);
    farout_release(windows);
}

int64_t farout_windows_decoded_bytes(const struct windows *windows)
{
    return windows->bytes_decoded;
}

int64_t farout_windows_copied_bytes(const struct windows *windows)
{
    return windows->copy >= 0 ? windows->bytes : 0;
}
