/* INT96 holds a time to the nanosecond in any year. Arrow has either nanoseconds, from 1677 to
 * 2262, or microseconds, and the library converts to either without a check. This header is C++. */
#ifndef FAROUT_FORMATS_ARROW_MODULE_PARQUET_INT96_H
#define FAROUT_FORMATS_ARROW_MODULE_PARQUET_INT96_H

#include "formats/arrow/module/parquet_pages.h"

#include <arrow/type.h>

namespace farout
{

/* For each of the file's `fields`, whether its writer recorded that it holds nanoseconds. */
std::vector<bool> recorded_nanoseconds(const parquet::FileMetaData &file, size_t fields);

/* Whether `unit`, MICRO or NANO, holds exactly each of the first `count` values of an INT96 leaf in
 * a row group. Throws, as the library does. */
bool int96_fits(const PageSource &source, const parquet::FileMetaData &file, int group, int leaf,
                arrow::TimeUnit::type unit, int64_t count);

} // namespace farout

#endif
