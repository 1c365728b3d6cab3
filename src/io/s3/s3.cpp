/* The S3 module: Arrow's file system, set up from the AWS_* variables. */
#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/key_value_metadata.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <unistd.h>
#include <utility>

extern "C" {
#include "io/module.h"
#include "io/s3/s3_module.h"
}

struct s3_object {
    std::shared_ptr<arrow::io::RandomAccessFile> file;
};

namespace
{

using arrow::Status;
using FileSystem = std::shared_ptr<arrow::fs::S3FileSystem>;

constexpr int ATTEMPTS = 4;
constexpr double CONNECT_SECONDS = 10, SILENT_SECONDS = 30;

std::string variable(const char *name, const char *otherwise)
{
    const char *value = std::getenv(name);
    value = value && *value ? value : std::getenv(otherwise);
    return value ? value : "";
}

/* The library finds the keys by itself, in the variables, the profiles or the machine's role. */
arrow::Result<FileSystem> connect(const std::string &bucket)
{
    auto options = arrow::fs::S3Options::Defaults();
    options.endpoint_override = variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
    options.region = variable("AWS_REGION", "AWS_DEFAULT_REGION");
    if (options.endpoint_override.empty()) {
        auto region = arrow::fs::ResolveS3BucketRegion(bucket);
        options.region = region.ValueOr(options.region);
    }
    options.connect_timeout = CONNECT_SECONDS;
    options.request_timeout = SILENT_SECONDS;
    options.retry_strategy = arrow::fs::S3RetryStrategy::GetAwsDefaultRetryStrategy(ATTEMPTS);
    return arrow::fs::S3FileSystem::Make(options);
}

/* A program may change the variables between two runs, and a forked one needs its own sockets. */
std::string circumstances()
{
    std::string all = std::to_string(getpid());
    for (char **entry = environ; *entry; entry++)
        if (std::string_view(*entry).starts_with("AWS_"))
            all.append("\n").append(*entry);
    return all;
}

/* One file system for each bucket, so that connections are used again. */
struct {
    std::mutex lock;
    std::string circumstances;
    std::map<std::string, FileSystem> buckets;
} known;

void shut_down()
{
    std::lock_guard<std::mutex> guard(known.lock);
    known.buckets.clear();
    (void)arrow::fs::EnsureS3Finalized();
}

arrow::Result<FileSystem> file_system(const std::string &path)
{
    std::string bucket = path.substr(0, path.find('/')), now = circumstances();
    std::lock_guard<std::mutex> guard(known.lock);
    if (now != std::exchange(known.circumstances, now))
        known.buckets.clear();
    if (!known.buckets[bucket]) {
        ARROW_RETURN_NOT_OK(arrow::fs::EnsureS3Initialized());
        auto made = connect(bucket);
        /* Shutting down needs the statics that connecting makes, so it must be registered later. */
        std::atexit(shut_down);
        ARROW_ASSIGN_OR_RAISE(known.buckets[bucket], made);
    }
    return known.buckets[bucket];
}

/* A server may quote the request in its complaint. */
std::string without_secrets(std::string message)
{
    for (const char *name : {"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}) {
        std::string secret = variable(name, name);
        for (size_t at = 0; !secret.empty() && (at = message.find(secret, at)) != message.npos;)
            message.replace(at++, secret.size(), 1, '*');
    }
    return message;
}

/* No exception may reach C. */
template <typename Action> farout_status attempt(farout_error *error, Action action)
{
    try {
        Status status = action();
        if (status.ok())
            return FAROUT_OK;
        return FAROUT_FAIL(error, FAROUT_ERROR_IO, "%s", without_secrets(status.message()).c_str());
    } catch (const std::exception &failure) {
        return FAROUT_FAIL(error, FAROUT_ERROR_IO, "%s", failure.what());
    }
}

farout_status list_objects(const char *path, s3_visit_fn *visit, void *context, farout_error *error)
{
    arrow::fs::FileInfoVector entries;
    FAROUT_TRY(attempt(error, [&] {
        arrow::fs::FileSelector selector;
        selector.base_dir = path;
        selector.recursive = selector.allow_not_found = true;
        ARROW_ASSIGN_OR_RAISE(auto store, file_system(path));
        return store->GetFileInfo(selector).Value(&entries);
    }));
    for (const auto &entry : entries)
        if (entry.IsFile())
            FAROUT_TRY(visit(context, entry.path().c_str(), entry.size(), error));
    return FAROUT_OK;
}

farout_status open_object(const char *path, s3_object **object, s3_status *status,
                          farout_error *error)
{
    return attempt(error, [&] {
        ARROW_ASSIGN_OR_RAISE(auto store, file_system(path));
        ARROW_ASSIGN_OR_RAISE(auto file, store->OpenInputFile(path));
        ARROW_ASSIGN_OR_RAISE(status->size, file->GetSize());
        ARROW_ASSIGN_OR_RAISE(auto headers, file->ReadMetadata());
        snprintf(status->version, sizeof status->version, "%s %s",
                 headers->Get("ETag").ValueOr("").c_str(),
                 headers->Get("Last-Modified").ValueOr("").c_str());
        *object = new s3_object{file};
        return Status::OK();
    });
}

farout_status read_object(s3_object *object, int64_t offset, void *buffer, size_t size,
                          farout_error *error)
{
    return attempt(error, [&] {
        auto wanted = static_cast<int64_t>(size);
        ARROW_ASSIGN_OR_RAISE(int64_t got, object->file->ReadAt(offset, wanted, buffer));
        return got == wanted ? Status::OK()
                             : Status::IOError("it ends before byte ", offset + wanted);
    });
}

void close_object(s3_object *object)
{
    delete object;
}

} // namespace

extern "C" FAROUT_API const s3_module MODULE_TABLE = {list_objects, open_object, read_object,
                                                      close_object};
