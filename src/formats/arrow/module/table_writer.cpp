/* The Arrow module's writer of Parquet and IPC files.
 *
 * A group of rows ends when it has grown to a fixed size, or a dictionary is full, whatever the
 * budget. Both formats take a group column by column, so its rows wait until then: in memory while
 * there is room, and otherwise in a temporary file. */
#include "formats/arrow/module/encoder.h"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/builder.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/extension_type.h>
#include <arrow/io/interfaces.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/message.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/config.h>

#include <utility>

using namespace farout;

namespace
{

constexpr int64_t STEP_ROWS = 256;    /* a full group's rows are a multiple of this */
constexpr int64_t PIECE_BYTES = 1280; /* what the library keeps about an array */
constexpr size_t MOST_RUNS = 512;     /* of kept rows, before they are joined to bound that */

/* The size of an array's values. Unlike that of its buffers, it does not depend on how the rows
 * were cut into batches. */
int64_t logical_bytes(const arrow::Array &array);

template <typename List> int64_t list_bytes(const arrow::Array &array)
{
    const auto &list = static_cast<const List &>(array);
    int64_t first = list.value_offset(0), end = list.value_offset(list.length());
    return logical_bytes(*list.values()->Slice(first, end - first));
}

int64_t logical_bytes(const arrow::Array &array)
{
    int64_t bytes = 8 * array.length();
    switch (array.length() > 0 ? array.type_id() : arrow::Type::NA) {
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
        return bytes + static_cast<const arrow::BinaryArray &>(array).total_values_length();
    case arrow::Type::LARGE_STRING:
    case arrow::Type::LARGE_BINARY:
        return bytes + static_cast<const arrow::LargeBinaryArray &>(array).total_values_length();
#if ARROW_VERSION_MAJOR >= 15
    case arrow::Type::STRING_VIEW:
    case arrow::Type::BINARY_VIEW:
        for (auto text : static_cast<const arrow::BinaryViewArray &>(array))
            bytes += text ? static_cast<int64_t>(text->size()) : 0;
        return bytes;
#endif
    case arrow::Type::FIXED_SIZE_BINARY:
        return array.length() * std::max(array.type()->byte_width(), 8);
    case arrow::Type::LIST:
    case arrow::Type::MAP:
        return bytes + list_bytes<arrow::ListArray>(array);
    case arrow::Type::LARGE_LIST:
        return bytes + list_bytes<arrow::LargeListArray>(array);
    case arrow::Type::FIXED_SIZE_LIST:
        return list_bytes<arrow::FixedSizeListArray>(array);
    case arrow::Type::EXTENSION:
        return logical_bytes(*static_cast<const arrow::ExtensionArray &>(array).storage());
    case arrow::Type::STRUCT:
        for (const auto &field : static_cast<const arrow::StructArray &>(array).fields())
            bytes += logical_bytes(*field);
        return bytes;
    default:
        return bytes;
    }
}

/* Whether the type, or one nested in it, passes the test. */
bool holds(const arrow::DataType &type, bool (*test)(const arrow::DataType &))
{
    return test(type) ||
           std::any_of(type.fields().begin(), type.fields().end(),
                       [&](const auto &field) { return holds(*field->type(), test); });
}

bool lacks_builder(const arrow::DataType &type)
{
    return type.id() == arrow::Type::DICTIONARY || type.id() == arrow::Type::EXTENSION;
}

bool is_plain_number(const arrow::DataType &type)
{
    return arrow::is_primitive(type.id()) && type.byte_width() > 0;
}

bool has_narrow_indices(const arrow::DataType &type)
{
    return type.id() == arrow::Type::DICTIONARY && type.byte_width() < 4;
}

/* The library can neither write nor decode a dictionary of views, which is what a category of
 * Polars is. It gets plain strings for its values. */
Type with_plain_values(const Type &type)
{
    if (type->id() != arrow::Type::DICTIONARY)
        return type;
    const auto &codes = static_cast<const arrow::DictionaryType &>(*type);
    return arrow::dictionary(codes.index_type(), without_views(codes.value_type()),
                             codes.ordered());
}

/* The field, with `change` applied to each type in it that is not a list or a struct. */
std::shared_ptr<arrow::Field> changed(const std::shared_ptr<arrow::Field> &field,
                                      const std::function<Type(const Type &)> &change)
{
    const arrow::DataType &type = *field->type();
    arrow::FieldVector inner = type.fields();
    for (auto &child : inner)
        child = changed(child, change);
    switch (type.id()) {
    case arrow::Type::STRUCT:
        return field->WithType(arrow::struct_(inner));
    case arrow::Type::LIST:
        return field->WithType(arrow::list(inner[0]));
    case arrow::Type::LARGE_LIST:
        return field->WithType(arrow::large_list(inner[0]));
    case arrow::Type::FIXED_SIZE_LIST:
        return field->WithType(arrow::fixed_size_list(
            inner[0], static_cast<const arrow::FixedSizeListType &>(type).list_size()));
    default:
        return field->WithType(change(field->type()));
    }
}

} // namespace

namespace farout
{

class StdioStream final : public arrow::io::OutputStream
{
  public:
    explicit StdioStream(FILE *stream) : stream_(stream)
    {
    }

    Status Write(const void *bytes, int64_t size) override
    {
        written_ += size;
        if (stream_ && size > 0 && fwrite(bytes, 1, size, stream_) != static_cast<size_t>(size))
            return Status::IOError(std::strerror(errno));
        return Status::OK();
    }
    arrow::Result<int64_t> Tell() const override
    {
        return written_;
    }
    /* Whatever is written afterwards is dropped. */
    Status Close() override
    {
        stream_ = nullptr;
        return Status::OK();
    }
    bool closed() const override
    {
        return !stream_;
    }

  private:
    FILE *stream_;
    int64_t written_ = 0;
};

/* Some rows of a column in the temporary file. They start with the record of the column's piece
 * before, so memory does not grow with the pieces. Plain numbers follow as their values, and then
 * their bitmap if any is null. Other types are an IPC stream, which is far slower for few rows. */
struct SpilledPiece {
    int64_t offset, size, rows;
};

/* One column of the group that is being gathered. */
struct PendingColumn {
    SpilledPiece last_spilled = {};
    arrow::ArrayVector held;
    int64_t bytes = 0;
    Column dictionaries; /* no rows, but all of their dictionaries, if those have narrow indices */
};

} // namespace farout

struct table_writer {
    table_writer(const arrow_request &request, FILE *stream)
        : request_(request), pool_(request), output_(std::make_shared<StdioStream>(stream))
    {
    }

    /* The library would close an unfinished file as if it were whole. */
    ~table_writer()
    {
        static_cast<void>(output_->Close());
    }

    Status Create(ArrowSchema *type)
    {
        ARROW_ASSIGN_OR_RAISE(given_, arrow::ImportSchema(type));
        encoder_ = request_.container == CONTAINER_PARQUET ? new_parquet_encoder(request_, &pool_)
                                                           : new_ipc_encoder(&pool_);
        arrow::FieldVector fields;
        for (const auto &field : given_->fields()) {
            plain_.push_back(changed(field, with_plain_values));
            fields.push_back(
                changed(plain_.back(), [&](const Type &own) { return encoder_->Stored(own); }));
        }
        schema_ = arrow::schema(fields, given_->metadata());
        columns_.resize(fields.size());
        return encoder_->Open(schema_, output_);
    }

    Status Append(ArrowArray *array, const uint8_t *keep)
    {
        ARROW_ASSIGN_OR_RAISE(Batch batch, arrow::ImportRecordBatch(array, given_));
        arrow::ArrayVector columns = batch->columns();
        ARROW_RETURN_NOT_OK(for_each(request_, columns.size(), [&](size_t c) {
            ARROW_RETURN_NOT_OK(Convert(&columns[c], plain_[c]->type()));
            ARROW_RETURN_NOT_OK(Convert(&columns[c], schema_->fields()[c]->type()));
            return !keep ? Status::OK() : Select(*columns[c], keep).Value(&columns[c]);
        }));
        for (int64_t first = 0, rows = columns[0]->length(); first < rows;) {
            ARROW_RETURN_NOT_OK(MakeRoomInDictionaries(columns));
            int64_t count = Fill(columns, first);
            for (size_t c = 0; c < columns.size(); c++)
                columns_[c].held.push_back(columns[c]->Slice(first, count));
            first += count;
            if (IsFull())
                ARROW_RETURN_NOT_OK(WriteGroup());
        }
        for (const Column &column : columns)
            held_bytes_ += arrow::util::TotalBufferSize(*column) + PIECE_BYTES;
        return held_bytes_ > static_cast<int64_t>(request_.decoder_bytes) ? Spill() : Status::OK();
    }

    Status Spill()
    {
        held_bytes_ = 0;
        return columns_[0].held.empty() ? Status::OK() : SpillAll();
    }

    Status Finish()
    {
        if (rows_ > 0)
            ARROW_RETURN_NOT_OK(WriteGroup());
        return encoder_->Close();
    }

  private:
    Status Convert(Column *column, const std::shared_ptr<arrow::DataType> &type)
    {
        if ((*column)->type()->Equals(type))
            return Status::OK();
        arrow::compute::ExecContext context(&pool_);
        return arrow::compute::Cast(**column, type, arrow::compute::CastOptions::Safe(), &context)
            .Value(column);
    }

    /* Joining slices of views would keep all of their text, once for each slice. */
    arrow::Result<Column> SelectViews(const arrow::Array &column, const uint8_t *keep)
    {
        ARROW_ASSIGN_OR_RAISE(auto builder, arrow::MakeBuilder(column.type(), &pool_));
        arrow::ArraySpan all(*column.data());
        for (int64_t i = 0; i < column.length(); i++)
            if (keep[i])
                ARROW_RETURN_NOT_OK(builder->AppendArraySlice(all, i, 1));
        return builder->Finish();
    }

    /* Copies the kept rows. The empty first run makes the library copy even a single run. */
    arrow::Result<Column> Select(const arrow::Array &column, const uint8_t *keep)
    {
        if (holds(*column.type(), is_view) && !holds(*column.type(), lacks_builder))
            return SelectViews(column, keep);

        arrow::ArrayVector joined, runs = {column.Slice(0, 0)};
        const uint8_t *end = keep + column.length();
        for (const uint8_t *at = keep; (at = std::find(at, end, 1)) != end;) {
            const uint8_t *stop = std::find(at, end, 0);
            runs.push_back(column.Slice(at - keep, stop - at));
            at = stop;
            if (runs.size() == MOST_RUNS) {
                ARROW_ASSIGN_OR_RAISE(joined.emplace_back(), arrow::Concatenate(runs, &pool_));
                runs.resize(1);
            }
        }
        joined.insert(joined.end(), runs.begin(), runs.end());
        return arrow::Concatenate(joined, &pool_);
    }

    /* Starting from an empty dictionary makes the union a copy, which outlives the input. */
    Status Unite(const arrow::ArrayVector &columns)
    {
        for (size_t c = 0; c < columns.size(); c++) {
            Column &known = columns_[c].dictionaries;
            if (!holds(*columns[c]->type(), has_narrow_indices))
                continue;
            if (!known) {
                ARROW_ASSIGN_OR_RAISE(known, arrow::MakeEmptyArray(columns[c]->type(), &pool_));
            }
            ARROW_ASSIGN_OR_RAISE(known,
                                  arrow::Concatenate({known, columns[c]->Slice(0, 0)}, &pool_));
        }
        return Status::OK();
    }

    /* A group has one dictionary for a column, so it also ends where the indices would not
     * reach. */
    Status MakeRoomInDictionaries(const arrow::ArrayVector &columns)
    {
        Status status = Unite(columns);
        if (!status.IsInvalid() || rows_ == 0)
            return status;
        ARROW_RETURN_NOT_OK(WriteGroup());
        return Unite(columns);
    }

    int64_t Bytes() const
    {
        int64_t total = 0;
        for (const PendingColumn &column : columns_)
            total += column.bytes;
        return total;
    }

    bool IsFull() const
    {
        return rows_ % STEP_ROWS == 0 &&
               encoder_->IsFull(
                   std::ranges::max_element(columns_, {}, &PendingColumn::bytes)->bytes, Bytes());
    }

    /* Counts rows from `first` on into the group, until they end or it is full. */
    int64_t Fill(const arrow::ArrayVector &columns, int64_t first)
    {
        int64_t at = first;
        while (at < columns[0]->length() && !IsFull()) {
            int64_t count = std::min(columns[0]->length() - at, STEP_ROWS - rows_ % STEP_ROWS);
            for (size_t c = 0; c < columns.size(); c++)
                columns_[c].bytes += arrow::is_primitive(columns[c]->type_id())
                                         ? 8 * count
                                         : logical_bytes(*columns[c]->Slice(at, count));
            at += count;
            rows_ += count;
        }
        return at - first;
    }

    Status SpillAll()
    {
        if (!spill_file_) {
            int file = request_.temporary_file(request_.context);
            if (file < 0)
                return Status::IOError("no temporary file");
            ARROW_ASSIGN_OR_RAISE(spill_file_, arrow::io::ReadableFile::Open(file, &pool_));
        }
        return append_to(spill_file_->file_descriptor(), &pool_, [&](auto *output) {
            for (size_t c = 0; c < columns_.size(); c++) {
                Status status = Spill(c, output);
                ARROW_RETURN_NOT_OK(status.IsIOError() ? in_temporary_file(status) : status);
            }
            return Status::OK();
        });
    }

    Status Spill(size_t c, arrow::io::OutputStream *output)
    {
        ARROW_ASSIGN_OR_RAISE(Column piece, arrow::Concatenate(columns_[c].held, &pool_));
        columns_[c].held.clear();
        int64_t rows = piece->length();
        ARROW_ASSIGN_OR_RAISE(int64_t start, output->Tell());
        ARROW_RETURN_NOT_OK(output->Write(&columns_[c].last_spilled, sizeof(SpilledPiece)));
        if (is_plain_number(*piece->type())) {
            ARROW_RETURN_NOT_OK(output->Write(piece->data()->buffers[1]->data(),
                                              rows * piece->type()->byte_width()));
            if (piece->null_count() > 0)
                ARROW_RETURN_NOT_OK(output->Write(piece->null_bitmap_data(), (rows + 7) / 8));
        } else {
            auto schema = arrow::schema({schema_->field(static_cast<int>(c))});
            ARROW_RETURN_NOT_OK(arrow::ipc::WriteRecordBatchStream(
                {arrow::RecordBatch::Make(schema, rows, {piece})},
                ipc_options<arrow::ipc::IpcWriteOptions>(&pool_), output));
        }
        ARROW_ASSIGN_OR_RAISE(int64_t end, output->Tell());
        columns_[c].last_spilled = {start, end - start, rows};
        return arrow::ipc::AlignStream(output);
    }

    arrow::Result<Column> Unspill(const std::shared_ptr<arrow::Buffer> &bytes, int64_t rows,
                                  const std::shared_ptr<arrow::DataType> &type)
    {
        if (is_plain_number(*type)) {
            int64_t values = rows * type->byte_width();
            auto present = bytes->size() > values ? arrow::SliceBuffer(bytes, values) : nullptr;
            return arrow::MakeArray(arrow::ArrayData::Make(type, rows, {present, bytes}));
        }
        ARROW_ASSIGN_OR_RAISE(auto stream, arrow::ipc::RecordBatchStreamReader::Open(
                                               std::make_shared<arrow::io::BufferReader>(bytes),
                                               ipc_options<arrow::ipc::IpcReadOptions>(&pool_)));
        ARROW_ASSIGN_OR_RAISE(Batch batch, stream->Next());
        return batch->column(0);
    }

    /* Takes all of the column's rows, and leaves it empty. */
    arrow::Result<Column> Gather(size_t c)
    {
        PendingColumn column = std::exchange(columns_[c], {});
        arrow::ArrayVector pieces;
        for (SpilledPiece piece = column.last_spilled; piece.size > 0;) {
            ARROW_ASSIGN_OR_RAISE(auto bytes, spill_file_->ReadAt(piece.offset, piece.size));
            if (bytes->size() < piece.size)
                return in_temporary_file(Status::IOError("it ends early"));
            ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(),
                                  Unspill(arrow::SliceBuffer(bytes, sizeof piece), piece.rows,
                                          schema_->fields()[c]->type()));
            std::memcpy(&piece, bytes->data(), sizeof piece);
        }
        std::ranges::reverse(pieces);
        pieces.insert(pieces.end(), column.held.begin(), column.held.end());
        return arrow::Concatenate(pieces, &pool_);
    }

    Status WriteGroup()
    {
        auto take = [&](size_t c) { return Gather(c); };
        ARROW_RETURN_NOT_OK(encoder_->Write({rows_, Bytes(), spill_file_ != nullptr, take}));
        rows_ = held_bytes_ = 0;
        spill_file_.reset();
        return Status::OK();
    }

    arrow_request request_;
    CallerPool pool_; /* before all that takes buffers from it */
    std::shared_ptr<StdioStream> output_;
    std::shared_ptr<arrow::Schema> given_, schema_; /* of the batches, and of the file */
    arrow::FieldVector plain_;                      /* a step between those two */
    std::unique_ptr<Encoder> encoder_;

    std::vector<PendingColumn> columns_;
    int64_t rows_ = 0, held_bytes_ = 0;
    std::shared_ptr<arrow::io::ReadableFile> spill_file_;
};

farout_status farout::create_table(const arrow_request *request, FILE *stream, ArrowSchema *schema,
                                   table_writer **writer, farout_error *error)
{
    return attempt(error, [&] {
        *writer = new table_writer(*request, stream);
        return (*writer)->Create(schema);
    });
}

farout_status farout::append_table(table_writer *writer, ArrowArray *batch, const uint8_t *keep,
                                   farout_error *error)
{
    return attempt(error, [&] { return writer->Append(batch, keep); });
}

farout_status farout::release_batches_table(table_writer *writer, farout_error *error)
{
    return attempt(error, [&] { return writer->Spill(); });
}

farout_status farout::finish_table(table_writer *writer, farout_error *error)
{
    return attempt(error, [&] { return writer->Finish(); });
}

void farout::destroy_table(table_writer *writer)
{
    delete writer;
}
