#include "heap/dump_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <array>

namespace gctap::heap {
namespace {

/// A checkpoint takes 40 KB.
constexpr std::uint64_t checkpoint_spacing = std::uint64_t{4} << 20;

}  // namespace

/// A place in a gzipped file, which may have many members, as the JVM's own have.
class DumpFile::Inflater {
public:
    explicit Inflater(const DumpFile& file) : file_(file) {
        if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
    }
    Inflater(const Inflater& other) : file_(other.file_), consumed_(other.consumed_), offset_(other.offset_) {
        if (inflateCopy(&stream_, const_cast<z_stream*>(&other.stream_)) != Z_OK) throw std::bad_alloc();
        stream_.avail_in = 0;
    }
    ~Inflater() { inflateEnd(&stream_); }

    std::uint64_t offset() const { return offset_; }

    /// Returns 0 at the end, even if that is in the middle of a member.
    std::size_t read(char* into, std::size_t size) {
        stream_.next_out = reinterpret_cast<Bytef*>(into);
        stream_.avail_out = static_cast<uInt>(size);
        while (stream_.avail_out == size) {
            if (stream_.avail_in == 0) {
                input_.resize(Cursor::block_bytes / 2);
                stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
                stream_.avail_in = static_cast<uInt>(file_.read_at(consumed_, input_.data(), input_.size()));
            }
            const uInt offered = stream_.avail_in;
            const int result = inflate(&stream_, Z_NO_FLUSH);
            consumed_ += offered - stream_.avail_in;
            if (result == Z_BUF_ERROR) break;
            if (result == Z_STREAM_END) {
                inflateReset(&stream_);
            } else if (result != Z_OK) {
                throw Error("{} is damaged at offset {} of its compressed data: {}", file_.name(), consumed_,
                            stream_.msg != nullptr ? stream_.msg : "zlib cannot go on");
            }
        }
        offset_ += size - stream_.avail_out;
        return size - stream_.avail_out;
    }

private:
    const DumpFile& file_;
    z_stream stream_{};
    std::vector<char> input_;
    std::uint64_t consumed_ = 0;
    std::uint64_t offset_ = 0;
};

DumpFile::DumpFile(std::string name, Fd file) : name_(std::move(name)), file_(std::move(file)) {
    struct stat status {};
    if (fstat(file_.get(), &status) != 0) throw system_failure("read " + name_);
    if (!S_ISREG(status.st_mode)) throw Error("{} is not a regular file, which a dump must be to be read twice", name_);
    bytes_ = status.st_size;
    std::array<char, 2> magic{};
    read_at(0, magic.data(), magic.size());
    compressed_ = magic == std::array{'\x1f', '\x8b'};
    if (compressed_) checkpoints_.push_back(std::make_unique<Inflater>(*this));
}

DumpFile DumpFile::open(const std::string& path) {
    // Without this flag, opening a named pipe would wait for its writer.
    Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file) throw system_failure("read " + path);
    return {path, std::move(file)};
}

DumpFile::~DumpFile() = default;

Error DumpFile::damaged(std::uint64_t offset, std::string_view what) const {
    return Error("{} is damaged at offset {}{}: {}", name_, offset, compressed_ ? " of its content" : "", what);
}

std::size_t DumpFile::read_at(std::uint64_t offset, char* into, std::size_t size) const {
    // A dump that is still being written is read as it was when it was opened.
    if (offset >= bytes_) return 0;
    if (on_read) on_read(static_cast<double>(offset) / static_cast<double>(bytes_));
    const ssize_t count = pread(file_.get(), into, std::min(size, bytes_ - offset), static_cast<off_t>(offset));
    if (count < 0) throw system_failure("read " + name_);
    return count;
}

std::unique_ptr<DumpFile::Inflater> DumpFile::inflater_for(std::uint64_t offset, std::unique_ptr<Inflater> current) {
    const std::scoped_lock lock(checkpoints_lock_);
    const Inflater& nearest = **std::prev(std::ranges::upper_bound(checkpoints_, offset, {}, &Inflater::offset));
    if (current && current->offset() <= offset && current->offset() >= nearest.offset()) return current;
    return std::make_unique<Inflater>(nearest);
}

void DumpFile::note_checkpoint(const Inflater& inflater) {
    const std::scoped_lock lock(checkpoints_lock_);
    if (inflater.offset() >= checkpoints_.back()->offset() + checkpoint_spacing) {
        checkpoints_.push_back(std::make_unique<Inflater>(inflater));
    }
}

Cursor::Cursor(DumpFile& file) : file_(file), buffer_(block_bytes), next_(buffer_.data()), end_(next_) {}

Cursor::~Cursor() = default;

void Cursor::seek(std::uint64_t offset) {
    if (offset <= end_offset_ && end_offset_ - offset <= static_cast<std::uint64_t>(end_ - buffer_.data())) {
        next_ = end_ - (end_offset_ - offset);
    } else {
        next_ = end_ = buffer_.data();
        end_offset_ = offset;
    }
}

std::size_t Cursor::read(char* into, std::size_t size) {
    if (!file_.compressed_) return file_.read_at(end_offset_, into, size);
    inflater_ = file_.inflater_for(end_offset_, std::move(inflater_));
    for (;;) {
        const std::uint64_t unwanted = end_offset_ - inflater_->offset();
        const std::size_t count = inflater_->read(into, unwanted > 0 ? std::min(size, unwanted) : size);
        file_.note_checkpoint(*inflater_);
        if (unwanted == 0 || count == 0) return count;
    }
}

bool Cursor::fill(std::size_t size) {
    std::size_t count = held();
    std::memmove(buffer_.data(), next_, count);
    if (buffer_.size() < size) buffer_.resize(size);
    for (std::size_t more = 1; count < size && more > 0; count += more, end_offset_ += more) {
        more = read(buffer_.data() + count, buffer_.size() - count);
    }
    next_ = buffer_.data();
    end_ = next_ + count;
    return count >= size;
}

}  // namespace gctap::heap
