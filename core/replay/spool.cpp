#include "replay/spool.h"

#include <fcntl.h>

#include <array>
#include <filesystem>

#include "system/error.h"

namespace gctap {
namespace {

/// An archive has few larger members, and these are mostly heap dumps.
constexpr std::uintmax_t most_member_bytes = std::uintmax_t{256} << 20;

}  // namespace

void Spool::create() {
    std::error_code failed;
    const std::filesystem::path folder = std::filesystem::temp_directory_path(failed);
    std::string name = folder / "gctap-XXXXXX";
    file_ = std::make_shared<Fd>(failed ? -1 : mkostemp(name.data(), O_CLOEXEC));
    if (!*file_) return;
    unlink(name.c_str());
    const std::uintmax_t available = std::filesystem::space(folder, failed).available;
    room_ = failed ? 0 : available / 2;
}

std::function<Bytes::Read()> Spool::keep(const Bytes::Read& content) try {
    if (!file_) create();
    std::array<char, 65536> block;
    std::uintmax_t end = size_;
    while (const std::size_t count = content(block.data(), block.size())) {
        if (end + count > std::min(room_, size_ + most_member_bytes)) return nullptr;
        if (pwrite(file_->get(), block.data(), count, static_cast<off_t>(end)) != static_cast<ssize_t>(count))
            return nullptr;
        end += count;
    }
    return [file = file_, begin = std::exchange(size_, end), end]() -> Bytes::Read {
        return [file, at = begin, end](char* into, std::size_t size) mutable -> std::size_t {
            const ssize_t count =
                pread(file->get(), into, std::min<std::uintmax_t>(size, end - at), static_cast<off_t>(at));
            if (count < 0) throw system_failure("read its temporary copy");
            at += count;
            return count;
        };
    };
} catch (const Error&) {
    return nullptr;
}

}  // namespace gctap
