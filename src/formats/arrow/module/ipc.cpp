/* The Arrow module's source for Arrow IPC files and streams. A file's record batches are its row
 * groups. */
#include "formats/arrow/module/arrow_source.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>

#include <sys/mman.h>

namespace
{

using namespace farout;
using FileReader = std::shared_ptr<arrow::ipc::RecordBatchFileReader>;

/* A whole file, mapped. A stored batch may be as large as the file, and is then used in place. */
class Mapping final : public arrow::Buffer
{
  public:
    Mapping(void *memory, int64_t size) : Buffer(static_cast<uint8_t *>(memory), size)
    {
    }
    ~Mapping() override
    {
        munmap(const_cast<uint8_t *>(data()), size());
    }

    /* Takes the pages read so far out of the resident set. They come back when touched. */
    void Evict() const
    {
        madvise(const_cast<uint8_t *>(data()), size(), MADV_DONTNEED);
    }
};

double bytes_of(const arrow::ArrayData &array)
{
    double bytes = 0;
    for (const auto &buffer : array.buffers)
        bytes += buffer ? static_cast<double>(buffer->size()) : 0;
    for (const auto &child : array.child_data)
        bytes += bytes_of(*child);
    return bytes;
}

double bytes_per_row(const arrow::RecordBatch &batch)
{
    double bytes = 0;
    for (const auto &column : batch.column_data())
        bytes += bytes_of(*column);
    return bytes / std::max(static_cast<double>(batch.num_rows()), 1.0);
}

struct IpcSource final : arrow_source {
    using arrow_source::arrow_source;

    Status Open(int64_t *rows, size_t *groups) override
    {
        ARROW_ASSIGN_OR_RAISE(auto file, borrow(request.file, &pool));
        ARROW_ASSIGN_OR_RAISE(int64_t size, file->GetSize());
        void *memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, request.file, 0);
        if (memory == MAP_FAILED)
            return Status::IOError("cannot map the file: ", std::strerror(errno));
        mapping = std::make_shared<Mapping>(memory, size);
        *rows = -1;
        *groups = 0;
        if (request.container == CONTAINER_IPC_STREAM) {
            ARROW_ASSIGN_OR_RAISE(Batches stream, OpenStream({}));
            schema = stream->schema();
            return Status::OK();
        }
        ARROW_ASSIGN_OR_RAISE(whole, OpenFile({}, &pool));
        schema = whole->schema();
        *groups = whole->num_record_batches();
        in_place = LiesInPlace();
        return Status::OK();
    }

    arrow::Result<Batches> Read(arrow_selection selection) override;
    arrow::Result<row_group> Describe(arrow_selection selection) override;

    /* No fields mean all. */
    arrow::Result<FileReader> OpenFile(std::vector<int> fields, arrow::MemoryPool *from) const
    {
        auto options = ipc_options<arrow::ipc::IpcReadOptions>(from);
        options.included_fields = std::move(fields);
        return arrow::ipc::RecordBatchFileReader::Open(
            std::make_shared<arrow::io::BufferReader>(mapping), options);
    }

    arrow::Result<Batches> OpenStream(std::vector<int> fields)
    {
        auto options = ipc_options<arrow::ipc::IpcReadOptions>(&pool);
        options.included_fields = std::move(fields);
        return arrow::ipc::RecordBatchStreamReader::Open(
            std::make_shared<arrow::io::BufferReader>(mapping), options);
    }

    /* Whether the first batch can be had without any memory, as it can unless it is compressed. */
    bool LiesInPlace() const
    {
        arrow_request no_memory = request;
        no_memory.allocate = [](void *, size_t) -> void * { return nullptr; };
        CallerPool empty(no_memory);
        auto file = OpenFile({}, &empty);
        return file.ok() && (*file)->num_record_batches() > 0 && (*file)->ReadRecordBatch(0).ok();
    }

    std::shared_ptr<Mapping> mapping;
    std::shared_ptr<arrow::Schema> schema;
    FileReader whole; /* of all the fields; null for a stream */
    bool in_place = false;

    /* For describing the batches of a compressed file */
    FileReader first_field;
    double row_bytes = 0;
};

class IpcBatches final : public Selected
{
  public:
    IpcBatches(IpcSource *source, arrow_selection selection)
        : Selected(source->request, *source->schema, selection), source_(source)
    {
    }

    /* Asked for some of a file's fields, the library would copy a batch that lies in place. */
    Status Start()
    {
        file_ = source_->whole;
        if (source_->in_place)
            return Status::OK();
        std::vector<int> fields = fields_.empty() ? std::vector{0} : fields_;
        return file_ ? source_->OpenFile(fields, &source_->pool).Value(&file_)
                     : source_->OpenStream(fields).Value(&stream_);
    }

    /* The next batch as the file holds it, or null at the end. */
    arrow::Result<Batch> NextStored()
    {
        Batch batch;
        if (stream_) {
            ARROW_RETURN_NOT_OK(stream_->ReadNext(&batch));
        } else if (rows_.group < static_cast<size_t>(file_->num_record_batches())) {
            ARROW_ASSIGN_OR_RAISE(batch, file_->ReadRecordBatch(static_cast<int>(rows_.group++)));
        }
        if (batch && (source_->in_place || fields_.empty()))
            return batch->SelectColumns(fields_);
        return batch;
    }

  private:
    /* Leaves `stored_` null at the end. */
    Status Load()
    {
        stored_.reset();
        ARROW_ASSIGN_OR_RAISE(stored_, NextStored());
        if (!stored_)
            return Status::OK();
        ARROW_RETURN_NOT_OK(stored_->Validate());
        batch_rows_ = RowsPerBatch(bytes_per_row(*stored_));
        stored_ = stored_->Slice(std::min(rows_.skipped, stored_->num_rows()), rows_.count);
        rows_.skipped = 0;
        rows_.count -= stored_->num_rows();

        /* Offsets come straight from the file, and the consumer will follow them. */
        for (const Column &column : stored_->columns()) {
            ARROW_RETURN_NOT_OK(column->ValidateFull());
            source_->mapping->Evict();
        }
        return Status::OK();
    }

    Status Read(Batch *batch) override
    {
        source_->mapping->Evict();
        if (stored_ && stored_->num_rows() == 0)
            stored_.reset();
        if (!stored_ && rows_.count > 0)
            ARROW_RETURN_NOT_OK(Load());
        *batch = stored_ ? stored_->Slice(0, batch_rows_) : nullptr;
        stored_ = stored_ ? stored_->Slice((*batch)->num_rows()) : nullptr;
        return Status::OK();
    }

    IpcSource *source_;
    FileReader file_;
    Batches stream_;
    Batch stored_; /* what is left of a stored batch */
    int64_t batch_rows_ = 0;
};

arrow::Result<Batches> IpcSource::Read(arrow_selection selection)
{
    auto batches = std::make_shared<IpcBatches>(this, selection);
    ARROW_RETURN_NOT_OK(batches->Start());
    return batches;
}

/* A compressed batch is unpacked whole. Its size is judged from that of the first. */
arrow::Result<row_group> IpcSource::Describe(arrow_selection selection)
{
    if (!in_place && row_bytes == 0) {
        IpcBatches batches(this, selection);
        ARROW_RETURN_NOT_OK(batches.Start());
        ARROW_ASSIGN_OR_RAISE(Batch batch, batches.NextStored());
        row_bytes = bytes_per_row(*batch);
        ARROW_ASSIGN_OR_RAISE(first_field, OpenFile({0}, &pool));
    }
    auto group = static_cast<int>(selection.rows.group);
    ARROW_ASSIGN_OR_RAISE(Batch batch, (in_place ? whole : first_field)->ReadRecordBatch(group));
    ARROW_RETURN_NOT_OK(batch->Validate());
    mapping->Evict();
    int64_t rows = batch->num_rows();
    return row_group{rows, in_place ? 1 : rows, false,
                     static_cast<size_t>(row_bytes * static_cast<double>(rows))};
}

} // namespace

arrow_source *farout::new_ipc_source(const arrow_request &request)
{
    return new IpcSource(request);
}
