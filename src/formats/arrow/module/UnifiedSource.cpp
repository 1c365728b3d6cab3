/* The module is compiled and linted as one unit, since Arrow's headers take far longer than its own
 * code. Clang's analyser looks into included sources only if this file has this name. */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "formats/arrow/module/arrow.cpp"
#include "formats/arrow/module/caller_pool.cpp"
#include "formats/arrow/module/conform.cpp"
#include "formats/arrow/module/ipc.cpp"
#include "formats/arrow/module/ipc_encoder.cpp"
#include "formats/arrow/module/parquet.cpp"
#include "formats/arrow/module/parquet_encoder.cpp"
#include "formats/arrow/module/parquet_file.cpp"
#include "formats/arrow/module/parquet_int96.cpp"
#include "formats/arrow/module/parquet_pages.cpp"
#include "formats/arrow/module/parquet_vectors.cpp"
#include "formats/arrow/module/table_writer.cpp"
/* NOLINTEND(bugprone-suspicious-include) */
