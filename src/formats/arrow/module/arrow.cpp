/* The Arrow module's entry. */
#include "formats/arrow/module/arrow_source.h"

#include <arrow/c/bridge.h>

extern "C" {
#include "io/module.h"
}

namespace
{

using namespace farout;

farout_status open_source(const arrow_request *request, arrow_source **source, int64_t *rows,
                          size_t *groups, farout_error *error)
{
    return attempt(error, [&] {
        *source = request->container == CONTAINER_PARQUET ? new_parquet_source(*request)
                                                          : new_ipc_source(*request);
        return (*source)->Open(rows, groups);
    });
}

farout_status read_source(arrow_source *source, arrow_selection selection, ArrowArrayStream *stream,
                          farout_error *error)
{
    return attempt(error, [&] {
        ARROW_ASSIGN_OR_RAISE(Batches batches, source->Read(selection));
        return arrow::ExportRecordBatchReader(batches, stream);
    });
}

farout_status describe_group(arrow_source *source, arrow_selection selection, row_group *group,
                             farout_error *error)
{
    return attempt(error, [&] { return source->Describe(selection).Value(group); });
}

/* Statistics that cannot be read say nothing. */
bounds find_bounds(arrow_source *source, size_t group, const char *column)
{
    bounds found = {-INFINITY, INFINITY};
    static_cast<void>(guarded([&] {
        found = source->Bounds(static_cast<int>(group), column);
        return Status::OK();
    }));
    return found;
}

void close_source(arrow_source *source)
{
    delete source;
}

} // namespace

extern "C" FAROUT_API const arrow_module MODULE_TABLE = {
    open_source,  read_source,   describe_group, find_bounds,
    close_source, create_table,  append_table,   release_batches_table,
    finish_table, destroy_table, unify_schemas,  conform_stream};
