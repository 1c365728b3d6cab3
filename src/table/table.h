/* The cleaned table that a search reads: the chosen columns of the kept rows, scaled, at random
 * access. Whatever is slow or impossible to read twice has been parsed into a temporary store. */
#ifndef FAROUT_TABLE_TABLE_H
#define FAROUT_TABLE_TABLE_H

#include "base/rows.h"
#include "base/text/number.h"
#include "job/job.h"

/* Under MPI a table has the positions of one rank's shard, counted from 0. Opening it, revising
 * it and asking whether it needs that are then collective. */
struct shard {
    struct comm *comm; /* NULL if the shard is the whole table */
    int64_t origin;    /* the positions in the shards before it */
    int64_t all_positions;
};

struct table;

/* Reads what it must to settle the columns, rows and scaling, and gives the notices about them.
 * An open table holds at most an eighth of the job's budget, and a quarter more for the rows that
 * it decodes from Parquet or Arrow. The job must outlive it.
 *
 * A binary table that needs no scaling is not scanned first: it is presumed to have no gaps, and
 * reading finds out. See farout_table_revise. */
farout_status farout_table_open(const farout_input *input, struct job *job, struct table **table,
                                farout_error *error);
/* The same, but it always scans. If `inspecting`, it settles only the columns' fates, the rows and
 * the kind of scaling. */
farout_status farout_table_open_scanned(const farout_input *input, struct job *job, bool inspecting,
                                        struct table **table, farout_error *error);
/* Opens a table whose rows are to be compared with those of `reference`, and gives it the same
 * columns, categories and scaling. Neither table needs revising afterwards, and either may be
 * closed first. This may change the reference's shape, so take both shapes after the call: their
 * columns are equal, though their types may not be. */
farout_status farout_table_open_like(const farout_input *input, struct job *job,
                                     struct table *reference, struct table **table,
                                     farout_error *error);
/* Changes a reference's shape now as farout_table_open_like would, so that it stays the
 * same later. */
farout_status farout_table_expect_others(struct table *reference, farout_error *error);
void farout_table_close(struct table *table);

struct table_shape farout_table_shape(const struct table *table);
struct shard farout_table_shard(const struct table *table);

/* Whether the ranks can look up the ids of any row. A store's derived ids are known only to the
 * rank that has the row, and none can tell which that is. */
bool farout_table_shards_have_ids(const struct table *shard);
/* Gives the first rank the whole of the table that `shard` is part of, and the others NULL. The
 * job's `comm` must by now be NULL. `reference` is as for farout_table_open_like, or NULL.
 * Collective. */
farout_status farout_table_reopen_whole(const struct table *shard, const farout_input *input,
                                        struct table *reference, struct table **whole,
                                        farout_error *error);

/* Writes a scanned table as a prepared store, to an empty file open for reading and writing. */
farout_status farout_store_write(struct table *table, int file, const char *name,
                                 farout_error *error);

/* Whether it is a prepared store. In any other table that is not packed, a position holds the row
 * of that number. */
bool farout_table_is_store(const struct table *table);

/* If --where or gaps have removed most rows, takes their positions out of the table's shape and out
 * of farout_table_read, so that a search costs what the other rows do. Those keep their order. */
farout_status farout_table_pack(struct table *table, farout_error *error);
/* Gives every row its position back. Accepts a table that is not packed. */
void farout_table_unpack(struct table *table);
/* For positions [first, first + count) of a packed table, gives those that they had before. */
farout_status farout_table_unpacked_positions(const struct table *table, int64_t first,
                                              size_t count, int64_t *positions,
                                              farout_error *error);

/* Fills `values` (row-major, all finite) and `rows` (the input's row numbers) for positions
 * [first, first + count). Calls with different lanes, which are below job->threads, may run at
 * once. It does not use the job's workers.
 *
 * For the angular metrics the rows are float64 of length 1, and a row that has no such
 * form is an error. */
farout_status farout_table_read(struct table *table, size_t lane, int64_t first, size_t count,
                                void *values, int64_t *rows, farout_error *error);

/* Whether the rows are float32 until they are scaled to length 1. The second then reads them so. */
bool farout_table_has_directions(const struct table *table);
farout_status farout_table_read_directions(struct table *table, size_t lane, int64_t first,
                                           size_t count, void *values, int64_t *rows,
                                           farout_error *error);

/* Whether a read has failed because it met a gap that was presumed absent. */
bool farout_table_needs_revision(const struct table *table);
/* Then scans the table and cleans it in full. The shape may change, so the search starts over. */
farout_status farout_table_revise(struct table *table, farout_error *error);

/* The --id columns, and after them those left out as no measurements if the job shows them. */
size_t farout_table_id_count(const struct table *table);
const char *farout_table_id_name(const struct table *table, size_t id);
/* Whether this is the rank to ask for a row's ids. */
bool farout_table_has_ids(const struct table *table, int64_t row);
/* Says that the ids of these rows are about to be asked for, which saves decoding the others'. */
farout_status farout_table_expect_ids(struct table *table, const int64_t *rows, size_t count,
                                      farout_error *error);
/* The exact text of one id of the input's row `row`, valid until the next call. One thread at a
 * time; quickest when the ids of a row are asked for together. */
farout_status farout_table_id(struct table *table, int64_t row, size_t id, const char **text,
                              size_t *length, farout_error *error);
/* How to read that text as a number. */
enum notation farout_table_id_notation(const struct table *table, int64_t row, size_t id);

/* The `id` that gives the text of the --label column, even if that is not one of the --id columns.
 * A table opened like another may lack it. */
#define NO_LABEL SIZE_MAX
size_t farout_table_label(const struct table *table);
/* The `id` of a column of text that names the rows for people, where there is no --id. */
#define NO_CAPTION SIZE_MAX
size_t farout_table_caption(const struct table *table);

/* Row numbers are below this. */
int64_t farout_table_input_rows(const struct table *table);
/* The name of the file that has the row. */
const char *farout_table_file(const struct table *table, int64_t row);

/* For messages: the first file's name, or "the input". */
const char *farout_table_name(const struct table *table);

enum { TOP_ROWS = 20 };

/* Gives a notice if one column decides most of the top scores although it is scaled. `rows` are
 * those of the top outliers, at most TOP_ROWS. */
farout_status farout_notice_deciding_column(struct table *table, const int64_t *rows, size_t count,
                                            farout_error *error);

/* Bytes of input read, and of temporary store written, to open and revise the table. */
int64_t farout_table_prepared_bytes(const struct table *table);
int64_t farout_table_spilled_bytes(const struct table *table);

#endif
