/* Writes groups of rows as the row groups of a Parquet file. */
#include "formats/arrow/module/encoder.h"

#include <arrow/util/compression.h>
#include <arrow/util/config.h>
#include <arrow/util/thread_pool.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>

using namespace farout;

namespace
{

constexpr int64_t COLUMN_BYTES = 1 << 20, PAGE_BYTES = 256 << 10, DICTIONARY_BYTES = 128 << 10;
constexpr int64_t ENCODER_BYTES = 8 * PAGE_BYTES;

/* The library's own message does not name the column. */
Status check_type(const std::shared_ptr<arrow::Field> &field,
                  const parquet::WriterProperties &properties)
{
    arrow::Schema alone({field});
    std::shared_ptr<parquet::SchemaDescriptor> unused;
    if (parquet::arrow::ToParquetSchema(&alone, properties, &unused).IsNotImplemented())
        return Status::Invalid("Parquet has no type for column ", field->name(), ", which is ",
                               field->type()->ToString());
    return Status::OK();
}

class ParquetEncoder final : public Encoder
{
  public:
    ParquetEncoder(const arrow_request &request, arrow::MemoryPool *pool)
        : request_(request), pool_(pool)
    {
    }

    Type Stored(const Type &type) const override
    {
        return type;
    }

    bool IsFull(int64_t largest, int64_t /*total*/) const override
    {
        return largest >= COLUMN_BYTES;
    }

    Status Open(const std::shared_ptr<arrow::Schema> &schema,
                const std::shared_ptr<arrow::io::OutputStream> &output) override
    {
        schema_ = schema;
        parquet::WriterProperties::Builder pages;
        pages.memory_pool(pool_)->data_pagesize(PAGE_BYTES);
        pages.dictionary_pagesize_limit(DICTIONARY_BYTES)->enable_page_checksum();
        if (arrow::util::Codec::IsAvailable(arrow::Compression::SNAPPY))
            pages.compression(arrow::Compression::SNAPPY);
        for (const auto &field : schema->fields())
            if (arrow::is_floating(field->type()->id()))
                pages.disable_dictionary(field->name());
        auto properties = pages.build();
        for (const auto &field : schema->fields())
            ARROW_RETURN_NOT_OK(check_type(field, *properties));
        ARROW_ASSIGN_OR_RAISE(
            encoders_, arrow::internal::ThreadPool::Make(static_cast<int>(request_.threads)));
        parquet::ArrowWriterProperties::Builder arrays;
        auto types =
            arrays.store_schema()->set_use_threads(true)->set_executor(encoders_.get())->build();
        return parquet::arrow::FileWriter::Open(*schema_, pool_, output, properties, types)
            .Value(&file_);
    }

    /* Either way gives the same bytes. */
    Status Write(const Group &group) override
    {
        return HasRoomForAll(group) ? WriteAllColumns(group) : WriteEachColumn(group);
    }

    Status Close() override
    {
        return file_->Close();
    }

  private:
    /* Encoding the columns at once holds them all several times over. */
    bool HasRoomForAll(const Group &group) const
    {
        int64_t bytes = 4 * group.bytes + schema_->num_fields() * ENCODER_BYTES;
        return request_.threads > 1 && !group.is_spilled &&
               bytes <= static_cast<int64_t>(request_.decoder_bytes);
    }

    Status WriteAllColumns(const Group &group)
    {
        arrow::ArrayVector columns(schema_->num_fields());
        ARROW_RETURN_NOT_OK(for_each(request_, columns.size(),
                                     [&](size_t c) { return group.take(c).Value(&columns[c]); }));
        ARROW_RETURN_NOT_OK(file_->NewBufferedRowGroup());
        return file_->WriteRecordBatch(*arrow::RecordBatch::Make(schema_, group.rows, columns));
    }

    Status WriteEachColumn(const Group &group)
    {
#if ARROW_VERSION_MAJOR >= 20
        ARROW_RETURN_NOT_OK(file_->NewRowGroup());
#else
        ARROW_RETURN_NOT_OK(file_->NewRowGroup(group.rows));
#endif
        for (size_t c = 0; c < schema_->fields().size(); c++) {
            if (request_.is_cancelled(request_.context))
                return Status::Cancelled("cancelled");
            ARROW_ASSIGN_OR_RAISE(Column column, group.take(c));
            ARROW_RETURN_NOT_OK(file_->WriteColumnChunk(*column));
        }
        return Status::OK();
    }

    const arrow_request &request_;
    arrow::MemoryPool *pool_;
    std::shared_ptr<arrow::Schema> schema_;
    std::shared_ptr<arrow::internal::ThreadPool> encoders_; /* its threads start when needed */
    std::unique_ptr<parquet::arrow::FileWriter> file_;
};

} // namespace

std::unique_ptr<Encoder> farout::new_parquet_encoder(const arrow_request &request,
                                                     arrow::MemoryPool *pool)
{
    return std::make_unique<ParquetEncoder>(request, pool);
}
