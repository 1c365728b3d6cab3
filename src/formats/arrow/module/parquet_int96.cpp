#include "formats/arrow/module/parquet_int96.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>

namespace
{

constexpr int64_t BATCH_VALUES = 1024;

bool has_nanoseconds(const arrow::DataType &type)
{
    if (type.id() == arrow::Type::TIMESTAMP)
        return static_cast<const arrow::TimestampType &>(type).unit() == arrow::TimeUnit::NANO;
    return std::ranges::any_of(type.fields(),
                               [](const auto &field) { return has_nanoseconds(*field->type()); });
}

arrow::Result<std::shared_ptr<arrow::Schema>> recorded_schema(const parquet::FileMetaData &file)
{
    if (!file.key_value_metadata())
        return arrow::Status::KeyError("no metadata");
    ARROW_ASSIGN_OR_RAISE(std::string text, file.key_value_metadata()->Get("ARROW:schema"));
    ARROW_ASSIGN_OR_RAISE(text, arrow::Result<std::string>(arrow::util::base64_decode(text)));
    arrow::io::BufferReader bytes(arrow::Buffer::FromString(std::move(text)));
    arrow::ipc::DictionaryMemo dictionaries;
    return arrow::ipc::ReadSchema(&bytes, &dictionaries);
}

/* Compares the library's conversion with the true time. */
bool fits(const parquet::Int96 &time, arrow::TimeUnit::type unit)
{
    auto parts = parquet::DecodeInt96Timestamp(time);
    __int128_t days = static_cast<int64_t>(parts.days_since_epoch);
    __int128_t exact = days * parquet::kNanosecondsPerDay + static_cast<int64_t>(parts.nanoseconds);
    if (unit == arrow::TimeUnit::NANO)
        return exact == parquet::Int96GetNanoSeconds(time);
    return exact == static_cast<__int128_t>(parquet::Int96GetMicroSeconds(time)) * 1000;
}

} // namespace

std::vector<bool> farout::recorded_nanoseconds(const parquet::FileMetaData &file, size_t fields)
{
    std::vector<bool> found(fields);
    auto schema = recorded_schema(file).ValueOr(nullptr);
    for (size_t i = 0; schema && schema->fields().size() == fields && i < fields; i++)
        found[i] = has_nanoseconds(*schema->fields()[i]->type());
    return found;
}

bool farout::int96_fits(const PageSource &source, const parquet::FileMetaData &file, int group,
                        int leaf, arrow::TimeUnit::type unit, int64_t count)
{
    auto reader = std::static_pointer_cast<parquet::Int96Reader>(parquet::ColumnReader::Make(
        file.schema()->Column(leaf), open_pages(source, file, group, leaf, {}),
        source.properties.memory_pool()));
    std::vector<parquet::Int96> times(BATCH_VALUES);
    std::vector<int16_t> definitions(BATCH_VALUES), repetitions(BATCH_VALUES);
    for (int64_t read = 1; count > 0 && read > 0; count -= read) {
        int64_t present = 0;
        read = reader->ReadBatch(std::min(count, BATCH_VALUES), definitions.data(),
                                 repetitions.data(), times.data(), &present);
        for (int64_t i = 0; i < present; i++)
            if (!fits(times[i], unit))
                return false;
    }
    return true;
}
