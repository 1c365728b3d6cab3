/* The names of a source's columns. */
#ifndef FAROUT_SOURCE_COLUMNS_H
#define FAROUT_SOURCE_COLUMNS_H

#include "source/source.h"

/* Takes the first file's columns, under the names of --names if that is set. */
farout_status farout_columns_adopt(struct source *source, const struct reader *reader,
                                   farout_error *error);

/* Sets places[c] to a later file's column for the source's column c: the one with the same name
 * where both files have names, and otherwise the one in the same position. None is taken twice. */
farout_status farout_columns_match(const struct source *source, const struct reader *reader,
                                   const char *file, size_t *places, farout_error *error);

/* Whether a column's name starts with the text. */
bool farout_name_starts_with(const char *name, struct text text, bool any_case);

/* Writes a value of the column with the fewest digits that read back to it in the column's type. */
void farout_column_spell(const struct source_column *column, double value,
                         char text[NUMBER_TEXT_SIZE]);

/* A message that the source has no such column, which names some that it has. */
farout_error farout_columns_lack(const struct source *source, struct text name);

/* Adds the types that one more file gives the columns, which are at `places` in it. */
void farout_columns_note_types(struct source *source, const struct reader *reader,
                               const size_t *places);

#endif
