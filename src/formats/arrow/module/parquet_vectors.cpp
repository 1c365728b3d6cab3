/* A quick reader of lists of numbers that all have one length, as embeddings do.
 *
 * The library works out every list's offsets from the levels of its values. If a chunk has `length`
 * values for each row, they need only be compared with the levels that they should have, and the
 * place of any row is known without reading those before it. */
#include "formats/arrow/module/parquet_file.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <parquet/column_reader.h>
#include <parquet/statistics.h>

using namespace farout;

namespace
{

constexpr int64_t BLOCK_VALUES = 4096, LONGEST = 1 << 20;

template <typename Offset>
Status add_offsets(int64_t rows, int64_t length, arrow::MemoryPool *pool, arrow::BufferVector *to)
{
    ARROW_ASSIGN_OR_RAISE(to->emplace_back(),
                          arrow::AllocateBuffer((rows + 1) * sizeof(Offset), pool));
    auto *offsets = reinterpret_cast<Offset *>(to->back()->mutable_data());
    for (int64_t i = 0; i <= rows; i++)
        offsets[i] = static_cast<Offset>(i * length);
    return Status::OK();
}

/* Reads values that the file holds as `Stored`, and Arrow as `Value`. */
template <typename Stored, typename Value> class VectorReader final : public FieldReader
{
  public:
    VectorReader(ParquetFile *file, FieldRows rows, int64_t length)
        : file_(file), rows_(rows), length_(length), expected_(BLOCK_VALUES + length, 1)
    {
        const auto &field = file->manifest().schema_fields[rows.field];
        int leaf = field.children[0].column_index;
        field_ = field.field;
        for (size_t i = 0; i < expected_.size(); i += length)
            expected_[i] = 0;

        int64_t first = rows.first * length;
        auto skip = std::make_shared<PageSkip>(PageSkip{first, 0});
        reader_ = std::static_pointer_cast<parquet::TypedColumnReader<Stored>>(
            parquet::ColumnReader::Make(file->metadata().schema()->Column(leaf),
                                        file->Pages(rows.group, leaf, skip), file->pool()));
        if (first > 0 && reader_->HasNext())
            reader_->Skip(first - skip->skipped);
        left_ = file->metadata().RowGroup(rows.group)->num_rows() * length - first;
    }

    /* From the first batch with a null or a list of another length, the library's reader takes
     * over. */
    Status Next(int64_t rows, arrow::ArrayVector *columns) override
    {
        if (any_)
            return any_->Next(rows, columns);
        int64_t count = rows * length_;
        ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> values,
                              arrow::AllocateBuffer((count + 1) * sizeof(Value), file_->pool()));
        if (!Fill(reinterpret_cast<Value *>(values->mutable_data()), count)) {
            reader_.reset();
            ARROW_ASSIGN_OR_RAISE(any_, file_->ReadAny(rows_));
            return any_->Next(rows, columns);
        }
        rows_.first += rows;

        auto type = field_->type();
        arrow::BufferVector buffers = {nullptr};
        if (type->id() == arrow::Type::LIST)
            ARROW_RETURN_NOT_OK(add_offsets<int32_t>(rows, length_, file_->pool(), &buffers));
        if (type->id() == arrow::Type::LARGE_LIST)
            ARROW_RETURN_NOT_OK(add_offsets<int64_t>(rows, length_, file_->pool(), &buffers));
        auto elements = arrow::ArrayData::Make(type->field(0)->type(), count, {nullptr, values}, 0);
        columns->push_back(
            arrow::MakeArray(arrow::ArrayData::Make(type, rows, buffers, {elements}, 0)));
        return Status::OK();
    }

    /* One list that is short, or null, means that another is too long. That one may lie in rows
     * that other readers have misplaced. */
    Status Finish() override
    {
        if (!uneven_ || rows_.length == 0)
            return Status::OK();
        return Status::Invalid("the lists of column ", field_->name(),
                               " differ in length; leave it out with --exclude");
    }

  private:
    /* It reads one value more, since only the start of the next list shows that the last ended. */
    bool Fill(Value *values, int64_t count)
    {
        int64_t done = 0;
        if (ahead_)
            values[done++] = *ahead_;
        for (int64_t end = std::min(count + 1, done + left_); done < end;) {
            int64_t got = 0,
                    levels = ReadBlock(std::min(end - done, BLOCK_VALUES), values + done, &got);
            uneven_ = !std::equal(repeats_.begin(), repeats_.begin() + levels,
                                  expected_.begin() + done % length_);
            if (uneven_ || got < levels || levels == 0)
                return false;
            done += levels;
            left_ -= levels;
        }
        if (done > count)
            ahead_ = values[count];
        return done >= count;
    }

    int64_t ReadBlock(int64_t count, Value *values, int64_t *got)
    {
        if constexpr (std::is_same_v<typename Stored::c_type, Value>)
            return reader_->ReadBatch(count, depths_.data(), repeats_.data(), values, got);
        stored_.resize(BLOCK_VALUES);
        int64_t levels =
            reader_->ReadBatch(count, depths_.data(), repeats_.data(), stored_.data(), got);
        for (int64_t i = 0, end = *got; i < end; i++) {
            if constexpr (std::is_same_v<Stored, parquet::FLBAType>)
                values[i] = static_cast<Value>(stored_[i].ptr[0] | stored_[i].ptr[1] << 8);
            else
                values[i] = static_cast<Value>(stored_[i]);
        }
        return levels;
    }

    ParquetFile *file_;
    FieldRows rows_; /* those that are still to come */
    std::shared_ptr<arrow::Field> field_;
    int64_t length_, left_; /* in values */
    std::shared_ptr<parquet::TypedColumnReader<Stored>> reader_;
    std::vector<int16_t> expected_; /* repetition levels: 0 starts a list, and 1 goes on with it */
    std::vector<int16_t> repeats_ = std::vector<int16_t>(BLOCK_VALUES), depths_ = repeats_;
    std::vector<typename Stored::c_type> stored_;
    std::optional<Value> ahead_;
    bool uneven_ = false;
    std::unique_ptr<FieldReader> any_;
};

using Maker = std::unique_ptr<FieldReader> (*)(ParquetFile *, FieldRows, int64_t);

template <typename Stored, typename Value> Maker maker_if(parquet::Type::type stored)
{
    if (stored != Stored::type_num)
        return nullptr;
    return [](ParquetFile *file, FieldRows rows, int64_t length) -> std::unique_ptr<FieldReader> {
        return std::make_unique<VectorReader<Stored, Value>>(file, rows, length);
    };
}

/* Null unless the field is a list of plain numbers. */
Maker find_maker(const ParquetFile &file, const parquet::arrow::SchemaField &field)
{
    using arrow::Type;
    Type::type kind = field.field->type()->id();
    if ((kind != Type::LIST && kind != Type::LARGE_LIST && kind != Type::FIXED_SIZE_LIST) ||
        !field.children[0].is_leaf())
        return nullptr;
    auto stored = file.metadata().schema()->Column(field.children[0].column_index)->physical_type();
    switch (field.field->type()->field(0)->type()->id()) {
    case Type::HALF_FLOAT:
        return maker_if<parquet::FLBAType, uint16_t>(stored);
    case Type::FLOAT:
        return maker_if<parquet::FloatType, float>(stored);
    case Type::DOUBLE:
        return maker_if<parquet::DoubleType, double>(stored);
    case Type::INT8:
    case Type::UINT8:
        return maker_if<parquet::Int32Type, uint8_t>(stored);
    case Type::INT16:
    case Type::UINT16:
        return maker_if<parquet::Int32Type, uint16_t>(stored);
    case Type::INT32:
        return maker_if<parquet::Int32Type, int32_t>(stored);
    case Type::INT64:
        return maker_if<parquet::Int64Type, int64_t>(stored);
    default:
        return nullptr;
    }
}

} // namespace

/* A length that is not expected is only a guess, which is safe from the group's first row alone. */
int64_t farout::vector_length(const ParquetFile &file, FieldRows rows)
{
    const auto &field = file.manifest().schema_fields[rows.field];
    auto group = file.metadata().RowGroup(rows.group);
    if (!find_maker(file, field) || group->num_rows() <= 0)
        return 0;
    auto chunk = group->ColumnChunk(field.children[0].column_index);
    auto statistics = chunk->statistics();
    int64_t length = chunk->num_values() / group->num_rows();
    const auto *fixed = dynamic_cast<const arrow::FixedSizeListType *>(field.field->type().get());
    bool fits = rows.length > 0 ? length == static_cast<int64_t>(rows.length) : rows.first == 0;
    bool has_nulls = statistics && statistics->HasNullCount() && statistics->null_count() > 0;
    return fits && !has_nulls && chunk->num_values() % group->num_rows() == 0 && length > 0 &&
                   length <= LONGEST && (!fixed || fixed->list_size() == length)
               ? length
               : 0;
}

FieldReaderResult farout::read_field(ParquetFile *file, FieldRows rows)
{
    int64_t length = vector_length(*file, rows);
    if (length == 0)
        return file->ReadAny(rows);
    return find_maker(*file, file->manifest().schema_fields[rows.field])(file, rows, length);
}
