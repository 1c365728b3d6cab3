/* Fills a source's columns and parts from its input. */
#ifndef FAROUT_SOURCE_LOAD_H
#define FAROUT_SOURCE_LOAD_H

#include "source/shard.h"
#include "source/survey.h"

/* What is held while all of the files are read. */
struct input_loader {
    struct byte_range *ranges;        /* one for each file */
    struct spill_buffer **recordings; /* for each file, a copy of what a pipe gave, or else NULL */
    size_t headers;                   /* the files that were opened before the columns were known */
    struct text_survey survey;
    bool second_pass;
    bool decimal_comma; /* the notation for the second pass */
};

/* What is held while one file is read. */
struct file_loader {
    struct input_loader *all; /* NULL for a caller's own rows */
    size_t file;
    struct job *job;
    struct byte_range range;
    struct stream *stream;
    bool seekable; /* the file can be opened again, and read from anywhere */
    struct reader *reader;
    size_t *places;  /* from farout_columns_match */
    uint8_t *wanted; /* for each of the reader's columns */
};

/* ---- The whole input (load.c) ---- */

farout_status farout_source_load(struct source *source, farout_error *error);

/* ---- One file (load_file.c) ---- */

/* Opens the loader's file unless it has a reader, reads it into `part`, and closes it. */
farout_status farout_load_file(struct source *source, struct part *part, struct file_loader loader,
                               farout_error *error);

/* Reads the rows of an open reader. The first reader gives the source its columns. */
farout_status farout_load_reader(struct source *source, struct part *part,
                                 struct file_loader *loader, farout_error *error);
void farout_file_loader_end(struct file_loader *loader);

/* Frees a recording, if there is one, and clears the pointer. */
void farout_recording_end(struct spill_buffer **recording);

/* ---- One reader's batches (spool.c) ---- */

/* Reads a file that can be read only once, or only slowly, into a matrix in the source's spill
 * buffer. The part and loader->wanted are as farout_cells_plan left them. The loader's stream is
 * only watched, for progress, which counts rows if it is NULL. */
farout_status farout_spool_batches(struct source *source, struct part *part,
                                   struct file_loader *loader, farout_error *error);

#endif
