/* What the Arrow module's two kinds of source, and its writer, share. This header is C++. */
#ifndef FAROUT_FORMATS_ARROW_MODULE_ARROW_SOURCE_H
#define FAROUT_FORMATS_ARROW_MODULE_ARROW_SOURCE_H

#include "formats/arrow/module/caller_pool.h"

#include <arrow/io/buffered.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fcntl.h>

namespace farout
{

using arrow::Status;
using Batch = std::shared_ptr<arrow::RecordBatch>;
using Batches = std::shared_ptr<arrow::RecordBatchReader>;
using Column = std::shared_ptr<arrow::Array>;

/* The libraries throw on some damaged files, and no exception may reach C. */
template <typename Action> Status guarded(Action action)
{
    try {
        return action();
    } catch (const std::exception &failure) {
        return Status::Invalid(failure.what());
    }
}

template <typename Action> farout_status attempt(farout_error *error, Action action)
{
    Status status = guarded(action);
    if (status.ok())
        return FAROUT_OK;
    return FAROUT_FAIL(error, status.IsIOError() ? FAROUT_ERROR_IO : FAROUT_ERROR_DATA, "%s",
                       status.message().c_str());
}

/* Calls `action` with each index below `count`, on the caller's threads. The first that fails gives
 * the status. */
template <typename Action>
Status for_each(const arrow_request &request, size_t count, Action action)
{
    std::vector<Status> statuses(count);
    auto task = [&](size_t i) { statuses[i] = guarded([&] { return action(i); }); };
    auto call = [](void *state, size_t i) { (*static_cast<decltype(task) *>(state))(i); };
    if (request.threads > 1 && !request.run(request.context, count, call, &task))
        return Status::Cancelled("cancelled");
    for (size_t i = 0; i < count; i++) {
        if (request.threads == 1)
            task(i);
        ARROW_RETURN_NOT_OK(statuses[i]);
    }
    return Status::OK();
}

/* Arrow closes the descriptor it is given, so it gets a copy. */
inline arrow::Result<std::shared_ptr<arrow::io::ReadableFile>> borrow(int file,
                                                                      arrow::MemoryPool *pool)
{
    return arrow::io::ReadableFile::Open(fcntl(file, F_DUPFD_CLOEXEC, 0), pool);
}

/* For reading or writing Arrow IPC. */
template <typename Options> Options ipc_options(arrow::MemoryPool *pool)
{
    Options options = Options::Defaults();
    options.memory_pool = pool;
    options.use_threads = false;
    return options;
}

inline Status in_temporary_file(const Status &status)
{
    return status.ok()
               ? status
               : status.WithMessage("in a temporary file (see --temp-dir): ", status.message());
}

/* Calls `write` with a buffered stream that goes on where the last one for the file ended. */
template <typename Write> Status append_to(int file, arrow::MemoryPool *pool, Write write)
{
    constexpr int64_t BUFFER_BYTES = 64 << 10;
    ARROW_ASSIGN_OR_RAISE(auto raw,
                          arrow::io::FileOutputStream::Open(fcntl(file, F_DUPFD_CLOEXEC, 0)));
    ARROW_ASSIGN_OR_RAISE(auto output,
                          arrow::io::BufferedOutputStream::Create(BUFFER_BYTES, pool, raw));

    /* A stream that is dropped unclosed tries to flush, and prints if that fails. */
    Status status = guarded([&] { return write(output.get()); });
    Status closed = output->Close();
    return status.ok() ? in_temporary_file(closed) : status;
}

/* Each array costs the library as much time as a thousand values do, so a batch of very many fields
 * is made large enough for so many of each. The size of anything but numbers is only a guess, so
 * such a field leaves itself a margin. */
inline size_t wide_batch_bytes(const arrow_request &request, const arrow::FieldVector &fields)
{
    constexpr size_t FIELD_BYTES = 12 << 10, MARGIN = 8;
    size_t shares = 1;
    for (const auto &field : fields)
        shares += arrow::is_primitive(field->type()->id()) ? 1 : MARGIN;
    return fields.size() * std::min(request.wide_batch_bytes / shares, FIELD_BYTES);
}

/* The batches of a selection. */
class Selected : public arrow::RecordBatchReader
{
  public:
    Selected(const arrow_request &request, const arrow::Schema &all, arrow_selection selection)
        : rows_(selection.rows), batch_bytes_(request.batch_bytes)
    {
        arrow::FieldVector types;
        for (int i = 0; i < all.num_fields(); i++) {
            if (!selection.fields || selection.fields[i].wanted) {
                fields_.push_back(i);
                types.push_back(all.field(i));
            }
        }
        schema_ = arrow::schema(types, all.metadata());
        batch_bytes_ = std::max(batch_bytes_, wide_batch_bytes(request, types));
        if (rows_.batch_bytes > 0)
            batch_bytes_ = std::min(batch_bytes_, rows_.batch_bytes);
    }

    std::shared_ptr<arrow::Schema> schema() const final
    {
        return schema_;
    }

    Status ReadNext(Batch *batch) final
    {
        return guarded([&] { return Read(batch); });
    }

  protected:
    virtual Status Read(Batch *batch) = 0;

    int64_t RowsPerBatch(double bytes_per_row) const
    {
        double rows = static_cast<double>(batch_bytes_) / std::max(bytes_per_row, 8.0);
        return static_cast<int64_t>(std::clamp(rows, 1.0, 65536.0));
    }

    std::vector<int> fields_;
    std::shared_ptr<arrow::Schema> schema_;
    group_rows rows_; /* those that are still to come */

  private:
    size_t batch_bytes_;
};

arrow_source *new_parquet_source(const arrow_request &request);
arrow_source *new_ipc_source(const arrow_request &request);

std::remove_pointer_t<decltype(arrow_module::unify)> unify_schemas;
std::remove_pointer_t<decltype(arrow_module::conform)> conform_stream;

/* The writer's entries in the module's table. */
std::remove_pointer_t<decltype(arrow_module::create)> create_table;
std::remove_pointer_t<decltype(arrow_module::append)> append_table;
std::remove_pointer_t<decltype(arrow_module::release_batches)> release_batches_table, finish_table;
std::remove_pointer_t<decltype(arrow_module::destroy)> destroy_table;

} // namespace farout

/* An open file. The methods are the module's functions of the same names. */
struct arrow_source {
    explicit arrow_source(const arrow_request &request) : request(request), pool(request)
    {
    }
    virtual ~arrow_source() = default;

    virtual arrow::Status Open(int64_t *rows, size_t *groups) = 0;
    virtual arrow::Result<farout::Batches> Read(arrow_selection selection) = 0;
    virtual arrow::Result<row_group> Describe(arrow_selection selection) = 0;
    virtual bounds Bounds(int /*group*/, const char * /*column*/)
    {
        return {-INFINITY, INFINITY};
    }

    const arrow_request request;
    farout::CallerPool pool; /* in the base class, so that it outlives a derived one's buffers */
};

#endif
