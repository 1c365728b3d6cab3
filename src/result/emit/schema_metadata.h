/* Keeps the metadata of a Parquet file true when --emit writes other columns than the file had. */
#ifndef FAROUT_RESULT_EMIT_SCHEMA_METADATA_H
#define FAROUT_RESULT_EMIT_SCHEMA_METADATA_H

#include "formats/arrow/arrow_abi.h"
#include "result/emit/emitter.h"

/* Replaces the schema's metadata by a copy in the emitter's pool, in which pandas' description has
 * the added columns, and those that other writers leave of the columns are gone. */
farout_status farout_schema_metadata_update(struct emitter *emitter, struct ArrowSchema *schema,
                                            farout_error *error);

#endif
