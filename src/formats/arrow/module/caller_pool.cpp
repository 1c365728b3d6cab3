/* Reusable buffers come in eight sizes for each power of two. Those in use and those that are spare
 * together take at most a quarter more than was ever in use at once. */
#include "formats/arrow/module/caller_pool.h"

#include <algorithm>
#include <bit>
#include <cstring>

using arrow::Status;
using farout::CallerPool;

constexpr int64_t SMALLEST_REUSED = 32 << 10;

bool CallerPool::IsReusable(int64_t size) const
{
    return size >= SMALLEST_REUSED && static_cast<size_t>(size) <= request_.spare_bytes;
}

int64_t CallerPool::Capacity(int64_t size) const
{
    if (!IsReusable(size))
        return size;
    auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size)) / 8);
    return (size + step - 1) / step * step;
}

void CallerPool::KeepSpare(int64_t bytes)
{
    for (; !spare_.empty() && spare_bytes_ > bytes; spare_.pop_front()) {
        spare_bytes_ -= spare_.front().size;
        request_.release(spare_.front().memory);
    }
}

/* If there is none, it makes room for a new one. */
uint8_t *CallerPool::TakeSpare(int64_t capacity)
{
    std::lock_guard guard(lock_);
    auto found = std::find_if(spare_.rbegin(), spare_.rend(),
                              [&](Block block) { return block.size == capacity; });
    peak_ = std::max(peak_, held_ + capacity);
    if (found == spare_.rend()) {
        KeepSpare(peak_ + peak_ / 4 - held_ - capacity);
        return nullptr;
    }
    uint8_t *memory = found->memory;
    spare_bytes_ -= capacity;
    spare_.erase(std::next(found).base());
    return memory;
}

Status CallerPool::Allocate(int64_t size, int64_t alignment, uint8_t **out)
{
    if (size < 0 || alignment > 64)
        return Status::Invalid("a buffer has an impossible size");
    int64_t capacity = Capacity(size);
    *out = IsReusable(size) ? TakeSpare(capacity) : nullptr;
    if (!*out)
        *out = static_cast<uint8_t *>(request_.allocate(request_.context, capacity));
    if (!*out)
        return Status::OutOfMemory("over budget");
    held_ += capacity;
    total_ += capacity;
    count_++;
    return Status::OK();
}

Status CallerPool::Reallocate(int64_t old_size, int64_t size, int64_t alignment, uint8_t **memory)
{
    if (Capacity(size) == Capacity(old_size))
        return Status::OK();
    uint8_t *moved = nullptr;
    ARROW_RETURN_NOT_OK(Allocate(size, alignment, &moved));
    std::memcpy(moved, *memory, std::min(old_size, size));
    Free(*memory, old_size, alignment);
    *memory = moved;
    return Status::OK();
}

void CallerPool::Free(uint8_t *memory, int64_t size, int64_t /*alignment*/)
{
    held_ -= Capacity(size);
    if (!IsReusable(size)) {
        request_.release(memory);
        return;
    }
    std::lock_guard guard(lock_);
    spare_.push_back({memory, Capacity(size)});
    spare_bytes_ += Capacity(size);
    KeepSpare(static_cast<int64_t>(request_.spare_bytes));
}
