/* Writes groups of rows as the record batches of an Arrow IPC file, uncompressed so that it can be
 * mapped. */
#include "formats/arrow/module/encoder.h"

#include <arrow/array.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/bit_util.h>

using namespace farout;

namespace
{

/* The file gets the bytes under a null too, and those depend on how the input was decoded. */
void clear_nulls(arrow::ArrayData &data)
{
    for (const auto &child : data.child_data)
        clear_nulls(*child);
    const arrow::DataType &type = *data.type;
    int bits = type.storage_id() == arrow::Type::BOOL ? 1 : 8 * type.byte_width();
    if (bits <= 0 || data.buffers.size() != 2 || !data.MayHaveNulls())
        return;
    uint8_t *values = data.buffers[1]->mutable_data();
    for (int64_t slot = data.offset; slot < data.offset + data.length; slot++) {
        if (arrow::bit_util::GetBit(data.buffers[0]->data(), slot))
            continue;
        if (bits == 1)
            arrow::bit_util::ClearBit(values, slot);
        else
            std::memset(values + slot * (bits / 8), 0, bits / 8);
    }
}

class IpcEncoder final : public Encoder
{
  public:
    explicit IpcEncoder(arrow::MemoryPool *pool) : pool_(pool)
    {
    }

    /* A file has one dictionary for a column, which is not known until the last row. The layout of
     * views would depend on the input's batches. */
    Type Stored(const Type &type) const override
    {
        bool coded = type->id() == arrow::Type::DICTIONARY;
        return without_views(coded ? static_cast<const arrow::DictionaryType &>(*type).value_type()
                                   : type);
    }

    /* All of a batch's columns are in memory at once. */
    bool IsFull(int64_t /*largest*/, int64_t total) const override
    {
        return total >= 1 << 20;
    }

    Status Open(const std::shared_ptr<arrow::Schema> &schema,
                const std::shared_ptr<arrow::io::OutputStream> &output) override
    {
        schema_ = schema;
        return arrow::ipc::MakeFileWriter(output, schema,
                                          ipc_options<arrow::ipc::IpcWriteOptions>(pool_))
            .Value(&file_);
    }

    Status Write(const Group &group) override
    {
        arrow::ArrayVector columns(schema_->num_fields());
        for (size_t c = 0; c < columns.size(); c++) {
            ARROW_ASSIGN_OR_RAISE(columns[c], group.take(c));
            clear_nulls(*columns[c]->data());
        }
        return file_->WriteRecordBatch(*arrow::RecordBatch::Make(schema_, group.rows, columns));
    }

    Status Close() override
    {
        return file_->Close();
    }

  private:
    arrow::MemoryPool *pool_;
    std::shared_ptr<arrow::Schema> schema_;
    std::shared_ptr<arrow::ipc::RecordBatchWriter> file_;
};

} // namespace

std::unique_ptr<Encoder> farout::new_ipc_encoder(arrow::MemoryPool *pool)
{
    return std::make_unique<IpcEncoder>(pool);
}
