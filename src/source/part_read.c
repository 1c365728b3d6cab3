/* Reads bytes from a part's file, array, callback or spill buffer, and converts the wanted
 * columns. */
#include "source/part_read.h"

#include "io/file.h"
#include "source/cells.h"
#include "source/formula/computed.h"
#include "source/groups/groups.h"
#include "source/groups/windows.h"
#include "source/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define DIRECT_BYTES (4 * MIB) /* enough for one request to keep a disk busy */
#define SECTOR ((size_t)4096)  /* the alignment that O_DIRECT needs */
#define READ_AHEAD_BYTES (8 * KIB)
#define SMALL_READ (SECTOR / 16)

farout_status farout_lanes_start(struct source *source, farout_error *error)
{
    struct job *job = source->job;
    size_t widest = source->computed ? source->computed->record_bytes : 0;
    size_t largest = widest * (size_t)source->positions;
    for (size_t i = 0; i < source->part_count; i++) {
        size_t row_bytes = farout_part_row_bytes(&source->parts[i]);
        widest = max_size(widest, row_bytes);
        largest = max_size(largest, row_bytes * (size_t)source->parts[i].rows);
    }
    bool direct = job->drop_cache;
    size_t share = farout_budget_limit(job->budget) / 32 / job->threads;
    size_t page = !direct && share >= 4 * SECTOR ? SECTOR : 0;
    size_t bytes = min_size(min_size(share - page, largest), direct ? DIRECT_BYTES : CACHED_BYTES);
    source->lane_bytes = round_up(max_size(bytes, max_size(widest, 1)), 64);

    size_t each = source->lane_bytes + (direct ? 3 * SECTOR : page);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, source->lane_memory, each * job->threads, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, source->lanes, job->threads, error));
    for (size_t i = 0; i < job->threads; i++) {
        char *buffer = source->lane_memory + i * each;
        source->lanes[i] =
            (struct lane){buffer, .file = -1, .page = page ? buffer + source->lane_bytes : NULL};
    }
    return FAROUT_OK;
}

void farout_lanes_end(struct source *source)
{
    for (size_t i = 0; source->lanes && i < source->job->threads; i++)
        if (source->lanes[i].file >= 0)
            close(source->lanes[i].file);
    farout_release(source->lanes);
    farout_release(source->lane_memory);
}

/* ---- Bytes ---- */

/* One read of one part. Offsets are from the start of its matrix. */
struct access {
    const struct source *source;
    const struct part *part;
    struct lane *lane;
    farout_error *error;
};

/* A lane keeps one file open, so a table may have more files than a process may open. */
static farout_status open_file(const struct access *access)
{
    const struct part *part = access->part;
    struct lane *lane = access->lane;
    if (part->place != PLACE_FILE || lane->open == part)
        return FAROUT_OK;
    if (lane->file >= 0)
        close(lane->file);
    lane->open = NULL;
    lane->page_end = 0;
    bool direct = access->source->job->drop_cache;
    lane->file = direct ? open(part->path, O_RDONLY | O_CLOEXEC | O_DIRECT) : -1;
    lane->direct = lane->file >= 0;
    if (lane->file < 0)
        lane->file = open(part->path, O_RDONLY | O_CLOEXEC);

    struct stat now;
    if (lane->file < 0 || fstat(lane->file, &now) != 0)
        return FAROUT_FAIL_IO(access->error, errno, "cannot open %s", part->name);
    FAROUT_TRY(farout_part_check(part, &now, access->error));
    lane->open = part;
    return FAROUT_OK;
}

/* A write updates a file's time before it changes a byte, so a read is sound if the time is
 * unchanged after it. If the file has changed, that is reported in place of `status`. */
static farout_status confirm_read(const struct access *access, farout_status status)
{
    struct stat now;
    if (access->part->place == PLACE_FILE && fstat(access->lane->file, &now) == 0)
        FAROUT_TRY(farout_part_check(access->part, &now, access->error));
    return status;
}

/* Copies from the lane's page, once it is the right one. `offset` is from the start of the file. */
static farout_status copy_from_page(const struct access *access, int64_t offset, size_t bytes,
                                    void *to)
{
    const struct part *part = access->part;
    struct lane *lane = access->lane;
    struct range page = overlap((struct range){0, part->identity.st_size},
                                offset - offset % (int64_t)SECTOR, (int64_t)SECTOR);
    if (offset + (int64_t)bytes > page.end)
        return farout_file_read(lane->file, part->name, offset, to, bytes, access->error);
    if (lane->page_end != page.end) {
        lane->page_end = 0;
        FAROUT_TRY(farout_file_read(lane->file, part->name, page.first, lane->page,
                                    (size_t)range_length(page), access->error));
        lane->page_end = page.end;
    }
    memcpy(to, lane->page + (offset - page.first), bytes);
    return FAROUT_OK;
}

static farout_status copy_bytes(const struct access *access, int64_t offset, size_t bytes, void *to)
{
    const struct part *part = access->part;
    const farout_input *input = access->source->input;
    offset += part->layout.offset;
    if (part->place == PLACE_SPILL)
        return farout_spill_read(&access->source->values, offset, to, bytes, access->error);
    if (part->place == PLACE_ARRAY) {
        memcpy(to, (const char *)input->values + offset, bytes);
        return FAROUT_OK;
    }
    if (part->place == PLACE_CALLBACK) {
        int64_t row_bytes = (int64_t)farout_part_row_bytes(part);
        int64_t first = offset / row_bytes, count = (int64_t)bytes / row_bytes;
        if (input->read(input->context, first, count, to) != 0)
            return FAROUT_FAIL(access->error, FAROUT_ERROR_IO,
                               "the read callback failed for rows %" PRId64 " to %" PRId64, first,
                               first + count - 1);
        return FAROUT_OK;
    }
    if (access->lane->page && bytes <= SMALL_READ)
        return copy_from_page(access, offset, bytes, to);
    int file = access->lane->file;
    FAROUT_TRY(farout_file_read(file, part->name, offset, to, bytes, access->error));
    if (access->source->job->drop_cache)
        posix_fadvise(file, offset, (off_t)bytes, POSIX_FADV_DONTNEED);
    return FAROUT_OK;
}

/* Reads whole sectors past the page cache. After any failure the lane reads in the ordinary way,
 * which either works or says what is wrong. */
static const char *read_sectors(struct lane *lane, int64_t offset, size_t bytes)
{
    char *aligned = lane->buffer + (SECTOR - (uintptr_t)lane->buffer % SECTOR) % SECTOR;
    size_t lead = (size_t)offset % SECTOR;
    ssize_t got =
        pread(lane->file, aligned, round_up(lead + bytes, SECTOR), offset - (int64_t)lead);
    if (got >= (ssize_t)(lead + bytes))
        return aligned + lead;
    lane->direct = false;
    fcntl(lane->file, F_SETFL, 0);
    return NULL;
}

static bool reads_sectors(const struct access *access)
{
    return access->part->place == PLACE_FILE && access->lane->direct;
}

/* Points at no more than lane_bytes, which are copied only if they are not in memory. */
static farout_status fetch(const struct access *access, int64_t offset, size_t bytes,
                           const char **data)
{
    const struct part *part = access->part;
    *data = NULL;
    if (part->place == PLACE_ARRAY) {
        *data = (const char *)access->source->input->values + offset;
        return FAROUT_OK;
    }
    if (part->place == PLACE_SPILL)
        *data = farout_spill_view(&access->source->values, part->layout.offset + offset, bytes);
    else if (reads_sectors(access))
        *data = read_sectors(access->lane, part->layout.offset + offset, bytes);
    if (*data)
        return FAROUT_OK;
    *data = access->lane->buffer;
    return copy_bytes(access, offset, bytes, access->lane->buffer);
}

/* ---- Numbers ---- */

static size_t slot_of(const struct access *access, size_t column)
{
    return access->part->compact ? access->source->columns[column].slot : column;
}

/* Whether the part holds a column's categories as they came, and not yet as keys. */
static bool needs_keys(const struct access *access, size_t column)
{
    return !access->part->compact && !access->part->records &&
           !is_derived(access->source, column) &&
           access->source->columns[column].roles & ROLES_KEYED;
}

/* Replaces the target's column `j`, which is of float64. */
static void make_keys(const struct access *access, struct numbers numbers, size_t count,
                      struct target target, size_t j)
{
    farout_keys_of_numbers(numbers, count, access->source->columns[target.columns[j]].key_rule,
                           (double *)target.values + j, target.width);
}

/* How many of the target's columns from `start` on are neighbours in the part too; 0 if the first
 * is derived, and so not in the part. */
static size_t run_length(const struct access *access, struct target target, size_t start)
{
    size_t slot = slot_of(access, target.columns[start]), length = 0;
    while (start + length < target.column_count &&
           !is_derived(access->source, target.columns[start + length]) &&
           slot_of(access, target.columns[start + length]) == slot + length)
        length++;
    return length;
}

static void pick_columns(const struct access *access, const char *rows, size_t count,
                         struct target target)
{
    const struct part *part = access->part;
    size_t size = farout_value_size(part->layout.type), row_bytes = farout_part_row_bytes(part);
    for (size_t start = 0, run; start < target.column_count; start += max_size(run, 1)) {
        run = run_length(access, target, start);
        if (run == 0)
            continue;
        const char *from = rows + slot_of(access, target.columns[start]) * size;
        put_columns(part_numbers(part, from, row_bytes), count, run, target, start);
    }
    for (size_t j = 0; j < target.column_count; j++)
        if (needs_keys(access, target.columns[j]))
            make_keys(access, part_numbers(part, rows + target.columns[j] * size, row_bytes), count,
                      target, j);
}

static bool is_verbatim(const struct access *access, struct target target)
{
    const struct part *part = access->part;
    enum value_type type = target.type == FAROUT_FLOAT32 ? VALUE_FLOAT32 : VALUE_FLOAT64;
    return part->layout.type == type && !part->layout.swapped && !part->records &&
           !reads_sectors(access) && target.width == part->width &&
           run_length(access, target, 0) == part->width;
}

static farout_status read_by_rows(const struct access *access, int64_t first, size_t count,
                                  struct target target, int64_t *rows)
{
    const struct part *part = access->part;
    size_t row_bytes = farout_part_row_bytes(part);
    if (row_bytes == 0) /* only derived columns are in use */
        return FAROUT_OK;
    if (is_verbatim(access, target))
        return copy_bytes(access, first * (int64_t)row_bytes, count * row_bytes, target.values);

    for (size_t done = 0, piece; done < count; done += piece, first += (int64_t)piece) {
        piece = min_size(count - done, access->source->lane_bytes / row_bytes);
        const char *data;
        FAROUT_TRY(fetch(access, first * (int64_t)row_bytes, piece * row_bytes, &data));
        if (part->records) {
            FAROUT_TRY(farout_store_check_records(access->source, data, first, piece, rows + done,
                                                  access->error));
            data += RECORD_VALUES;
        }
        pick_columns(access, data, piece, target_after(target, done));
    }
    return FAROUT_OK;
}

static farout_status read_by_columns(const struct access *access, int64_t first, size_t count,
                                     struct target target)
{
    const struct part *part = access->part;
    size_t size = farout_value_size(part->layout.type);
    /* Every column touches all of a piece's rows, so they had better stay in cache. */
    size_t most = max_size(2 * CACHED_BYTES / (target.width * type_bytes(target.type)), 1024);
    for (size_t done = 0, piece; done < count; done += piece, first += (int64_t)piece) {
        piece = min_size(count - done, access->source->lane_bytes / size);
        piece = reads_sectors(access) ? piece : min_size(piece, most);
        for (size_t j = 0; j < target.column_count; j++) {
            if (is_derived(access->source, target.columns[j]))
                continue;
            int64_t index = (int64_t)slot_of(access, target.columns[j]) * part->rows + first;
            const char *data;
            FAROUT_TRY(fetch(access, index * (int64_t)size, piece * size, &data));
            struct numbers numbers = part_numbers(part, data, size);
            put_numbers(numbers, piece, target_after(target, done), j, target.width);
            if (needs_keys(access, target.columns[j]))
                make_keys(access, numbers, piece, target_after(target, done), j);
        }
    }
    return FAROUT_OK;
}

static farout_status read_part(const struct access *access, int64_t first, size_t count,
                               struct target target, int64_t *rows)
{
    const struct source *source = access->source;
    const struct part *part = access->part;
    if (part->place == PLACE_GROUPS) {
        struct range positions = {part->first + first, part->first + first + (int64_t)count};
        return farout_windows_read(source->groups->windows, (size_t)(access->lane - source->lanes),
                                   access->lane->buffer, positions, target, access->error);
    }
    FAROUT_TRY(open_file(access));
    return confirm_read(access, part->layout.column_major
                                    ? read_by_columns(access, first, count, target)
                                    : read_by_rows(access, first, count, target, rows));
}

static void blank_gap_values(const struct source *source, size_t count, struct target target)
{
    for (size_t i = 0; i < count; i++) {
        struct target row = target_after(target, i);
        for (size_t j = 0; j < row.column_count; j++)
            if (is_gap_value(source, row.columns[j], value_at(row.values, row.type, j)))
                blank_value(row, j);
    }
}

farout_status farout_parts_read(struct source *source, size_t lane, int64_t first, size_t count,
                                struct target target, int64_t *rows, farout_error *error)
{
    for (size_t i = 0; i < count; i++)
        rows[i] = source->origin + first + (int64_t)i;
    for (size_t done = 0, piece; done < count; done += piece) {
        const struct part *part = farout_source_part(source, first + (int64_t)done);
        struct access access = {source, part, &source->lanes[lane], error};
        struct target here = target_after(target, done);
        int64_t start = first + (int64_t)done - part->first;
        piece = min_size(count - done, (size_t)(part->rows - start));
        FAROUT_TRY(read_part(&access, start, piece, here, rows + done));
    }
    if (source->gap_value_count > 0)
        blank_gap_values(source, count, target);
    return FAROUT_OK;
}

farout_status farout_part_copy(struct source *source, size_t lane, int64_t first, size_t count,
                               const uint8_t *wanted, char *to, farout_error *error)
{
    const struct part *part = farout_source_part(source, first);
    struct access access = {source, part, &source->lanes[lane], error};
    bool by_columns = part->layout.column_major;
    size_t size = by_columns ? farout_value_size(part->layout.type) : farout_part_row_bytes(part);
    FAROUT_TRY(open_file(&access));
    for (size_t c = 0; c < (by_columns ? part->width : 1); c++) {
        const char *data;
        if (by_columns && !wanted[c])
            continue;
        int64_t index = (int64_t)c * part->rows + first - part->first;
        FAROUT_TRY(fetch(&access, index * (int64_t)size, count * size, &data));
        memcpy(to + c * count * size, data, count * size);
    }
    return confirm_read(&access, FAROUT_OK);
}

/* As fetch, for one cell or row. When they are asked for in order, a file gives many at once. */
static farout_status fetch_cached(struct source *source, const struct access *access,
                                  int64_t offset, size_t bytes, const char **data)
{
    const struct part *part = access->part;
    struct read_cache *cache = &source->cell_cache;
    if (part->place != PLACE_FILE)
        return fetch(access, offset, bytes, data);
    bool same = source->cached_part == part;
    if (!same || offset < cache->start || offset + (int64_t)bytes > cache->end) {
        size_t left = (size_t)part->rows * farout_part_row_bytes(part) - (size_t)offset;
        size_t ahead = min_size(min_size(READ_AHEAD_BYTES, source->lane_bytes), left);
        size_t size = same && offset == cache->end ? max_size(ahead - ahead % bytes, bytes) : bytes;
        source->cached_part = NULL;
        FAROUT_TRY(
            farout_buffer_reserve(&cache->buffer, source->job->budget, size, 0, access->error));
        FAROUT_TRY(fetch(access, offset, size, data));
        memcpy(cache->buffer.bytes, *data, size);
        *cache = (struct read_cache){cache->buffer, offset, offset + (int64_t)size};
        source->cached_part = part;
    }
    *data = cache->buffer.bytes + (offset - cache->start);
    return FAROUT_OK;
}

farout_status farout_part_format(struct source *source, const struct part *part, int64_t position,
                                 size_t column, size_t *length, farout_error *error)
{
    struct access access = {source, part, &source->lanes[0], error};
    size_t size = farout_value_size(part->layout.type), row_bytes = farout_part_row_bytes(part);
    int64_t row = position - part->first;
    size_t slot = slot_of(&access, column);
    const char *data;
    union {
        float narrow;
        double wide;
    } value;
    FAROUT_TRY(open_file(&access));
    if (part->place == PLACE_GROUPS) {
        struct target target = part_target(part, &value, 1);
        target.columns = &column;
        target.column_count = 1;
        blank_value(target, 0);
        FAROUT_TRY(read_part(&access, row, 1, target, NULL));
        data = target.values;
    } else if (part->layout.column_major) {
        FAROUT_TRY(fetch_cached(source, &access, ((int64_t)slot * part->rows + row) * (int64_t)size,
                                size, &data));
    } else {
        FAROUT_TRY(fetch_cached(source, &access, row * (int64_t)row_bytes, row_bytes, &data));
        data += slot * size;
    }
    *length = farout_numbers_format(part_numbers(part, data, size), 0, source->id_text);
    return FAROUT_OK;
}
