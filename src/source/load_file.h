/* How a source is filled from its input, while it opens. */
#ifndef FAROUT_SOURCE_LOAD_FILE_H
#define FAROUT_SOURCE_LOAD_FILE_H

#include "source/shard.h"
#include "source/survey.h"

/* What is held while all of the files are read. */
struct reading {
    struct portion *portions;         /* one for each file */
    struct spill_buffer **recordings; /* likewise: of a pipe that can be read again, or else NULL */
    size_t headers;                   /* the files that were opened before the columns were known */
    struct text_survey survey;
    bool again, decimal_comma; /* the second reading, and its notation */
};

/* What is held while one file is opened. */
struct opening {
    struct reading *reading; /* NULL for a caller's own rows */
    size_t file;
    struct job *job;
    struct portion portion;
    struct stream *stream;
    struct reader *reader;
    size_t *places;
    uint8_t *wanted;
};

/* ---- One part (opening.c) ---- */

/* Opens the opening's file, reads it into `part`, and closes it. */
farout_status farout_opening_add_file(struct source *source, struct part *part,
                                      struct opening opening, farout_error *error);

/* Reads the rows of an open reader. The first one gives the source its columns. */
farout_status farout_opening_read(struct source *source, struct part *part, struct opening *opening,
                                  farout_error *error);
void farout_opening_end(struct opening *opening);

/* Frees a recording, if there is one, and clears the pointer. */
void farout_recording_end(struct spill_buffer **recording);

/* ---- All of the files (source_files.c) ---- */

farout_status farout_source_add_files(struct source *source, farout_error *error);

/* ---- The room for rows (source.c) ---- */

void farout_source_start_scratch(struct source *source);
void farout_source_end_scratch(struct source *source);

#endif
