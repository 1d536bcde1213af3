#include "replay/parts.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "replay/spool.h"
#include "system/error.h"
#include "system/fd.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

constexpr std::size_t most_members = 10'000;

/// The members of a file. One that is not an archive, compressed or not, has a single member.
class Unpacker {
public:
    Unpacker(const std::string& path, std::string name) : Unpacker(std::move(name)) {
        file_ = Fd(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
        struct stat status {};
        if (!file_ || fstat(file_.get(), &status) != 0) throw system_failure("read " + name_);
        size_ = S_ISREG(status.st_mode) ? status.st_size : 0;
        archive_read_support_format_zip(get());
        // Any file that begins with NULs would pass for an empty tar.
        const std::string lower = lower_case(name_of_file(path));
        if (contains(lower, ".tar") || lower.ends_with(".tgz")) archive_read_support_format_tar(get());
        check(archive_read_open_fd(get(), file_.get(), block_bytes));
    }

    /// A member of an archive, which may be compressed in its turn.
    Unpacker(Bytes::Read member, std::string name) : Unpacker(std::move(name)) {
        member_ = std::move(member);
        block_.resize(block_bytes);
        const auto read = [](archive* self, void* data, const void** block) -> la_ssize_t {
            auto& inner = *static_cast<Unpacker*>(data);
            *block = inner.block_.data();
            try {
                return static_cast<la_ssize_t>(inner.member_(inner.block_.data(), inner.block_.size()));
            } catch (const Error& error) {
                archive_set_error(self, EIO, "%s", error.what());
                return ARCHIVE_FATAL;
            }
        };
        check(archive_read_open(get(), this, nullptr, read, nullptr));
    }

    const std::string& name() const { return name_; }

    /// Moves to the next member that is a file, and gives its name.
    std::optional<std::string> next() {
        for (archive_entry* entry = nullptr; check(archive_read_next_header(get(), &entry)) != ARCHIVE_EOF;) {
            const char* path = archive_entry_pathname(entry);
            if (archive_entry_filetype(entry) == AE_IFREG) return path != nullptr ? path : "?";
        }
        return std::nullopt;
    }

    bool is_archive() const {
        return archive_format(get()) != ARCHIVE_FORMAT_RAW && archive_format(get()) != ARCHIVE_FORMAT_EMPTY;
    }

    std::size_t read(char* into, std::size_t size) {
        // archive_read_data would wait to fill `size`, and forget what it had if it then met a fault.
        while (unread_.empty()) {
            const void* block = nullptr;
            std::size_t count = 0;
            la_int64_t offset = 0;
            const int status = archive_read_data_block(get(), &block, &count, &offset);
            if (status == ARCHIVE_EOF) return 0;
            if (status != ARCHIVE_OK) throw Error("{}", fault());
            unread_ = {static_cast<const char*>(block), count};
        }
        const std::size_t count = unread_.copy(into, size);
        unread_.remove_prefix(count);
        return count;
    }

    double progress() const {
        return size_ > 0 ? static_cast<double>(archive_filter_bytes(get(), -1)) / static_cast<double>(size_) : -1;
    }

private:
    static constexpr std::size_t block_bytes = std::size_t{64} << 10;

    explicit Unpacker(std::string name) : name_(std::move(name)) {
        for (const auto support :
             {archive_read_support_filter_gzip, archive_read_support_filter_bzip2, archive_read_support_filter_xz,
              archive_read_support_filter_zstd, archive_read_support_filter_lz4, archive_read_support_format_raw,
              archive_read_support_format_empty}) {
            support(get());
        }
    }

    archive* get() const { return archive_.get(); }

    const char* fault() const {
        const char* text = archive_error_string(get());
        return text != nullptr ? text : "it is damaged";
    }

    int check(int status) const {
        if (status < ARCHIVE_WARN) throw Error("cannot read {}: {}", name_, fault());
        return status;
    }

    std::string name_;
    Fd file_;
    std::int64_t size_ = 0;
    Bytes::Read member_;
    std::string block_;
    std::string_view unread_;
    std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

Bytes::Read decompressed(Bytes::Read member, const std::string& name) {
    const auto inner = std::make_shared<Unpacker>(std::move(member), name);
    if (!inner->next()) return Bytes::from_memory({});
    return [inner](char* into, std::size_t size) { return inner->read(into, size); };
}

/// The content of the member that `file` is at.
Bytes::Read content_of(const std::shared_ptr<Unpacker>& file, const std::shared_ptr<double>& progress) {
    const Bytes::Read read = [file, progress](char* into, std::size_t size) {
        *progress = file->progress();
        return file->read(into, size);
    };
    return file->is_archive() ? decompressed(read, file->name()) : read;
}

Part part_of_pipe(const std::string& path) {
    Part part{.name = path == "-" ? "stdin" : path, .once = true};
    part.open = [path, name = part.name, progress = part.progress]() -> Bytes::Read {
        const auto file = std::make_shared<Unpacker>(path, name);
        if (!file->next()) return Bytes::from_memory({});
        return [file, read = content_of(file, progress)](char* into, std::size_t size) {
            const std::size_t count = read(into, size);
            if (count == 0 && file->is_archive() && file->next()) {
                throw Error("it holds more files, which a pipe cannot put in order; give the archive by name");
            }
            return count;
        };
    };
    return part;
}

void add_members(const std::string& path, bool found, Spool& spool, std::vector<Part>& parts) {
    Unpacker file(path, path);
    std::size_t index = 0;
    for (; const auto member = file.next(); ++index) {
        if (index == most_members) throw Error("{} holds more than {} files", path, most_members);
        // macOS adds a file of attributes for each one that it packs.
        if (name_of_file(*member).starts_with("._")) continue;
        Part& part = parts.emplace_back(Part{file.is_archive() ? path + ":" + *member : path});
        part.found = found || file.is_archive();
        part.open = [path, index, progress = part.progress] {
            const auto again = std::make_shared<Unpacker>(path, path);
            for (std::size_t passed = 0; passed <= index; ++passed) {
                if (!again->next()) throw Error("{} changed while it was read", path);
            }
            return content_of(again, progress);
        };
        if (!file.is_archive()) return;
        // The first member costs nothing to reach.
        if (index == 0) continue;
        if (const auto copy = spool.keep([&](char* into, std::size_t size) { return file.read(into, size); })) {
            part.open = [copy, path] { return decompressed(copy(), path); };
        }
    }
    if (index == 0) parts.push_back({.name = path, .open = [] { return Bytes::from_memory({}); }, .found = found});
}

void add_parts(const std::string& path, Spool& spool, std::vector<Part>& parts) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    if (path == "-" || fs::is_other(path, ignored)) return parts.push_back(part_of_pipe(path));
    if (!fs::is_directory(path, ignored)) return add_members(path, false, spool, parts);
    const std::size_t before = parts.size();
    for (const std::string& name : list_folder(path)) {
        const fs::path file = fs::path(path) / name;
        if (fs::is_regular_file(file, ignored)) add_members(file, true, spool, parts);
    }
    if (parts.size() == before) throw Error("found no file to read in the folder {}", path);
}

}  // namespace

std::vector<Part> parts_of(const std::vector<std::string>& paths) {
    Spool spool;
    std::vector<Part> parts;
    for (const std::string& path : paths) add_parts(path, spool, parts);
    return parts;
}

}  // namespace gctap
