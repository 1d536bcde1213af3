#include "line_relay.h"

#include <sys/syscall.h>

#include <charconv>

#include "records.h"
#include "system_calls.h"

namespace gctap::hotspot {

void LineRelay::meet_vm_thread() {
    vm_tid_ = static_cast<pid_t>(syscall(SYS_gettid));
    vm_thread_ = pthread_self();
    // The time and the tid have come in the pieces that we know.
    if (decorators_ == 2) adds_tids_ = true;
}

bool LineRelay::append_tid() {
    char text[24] = "[";
    char* end = std::to_chars(text + 1, std::end(text) - 1, on_vm_thread() ? vm_tid_ : syscall(SYS_gettid)).ptr;
    *end++ = ']';
    return append({text, end}) >= 0;
}

int LineRelay::append(std::string_view piece) {
    if (piece.size() > sizeof line_ - length_) return -1;
    std::memcpy(line_ + length_, piece.data(), piece.size());
    length_ += piece.size();
    return static_cast<int>(piece.size());
}

// The three pieces of an ordinary line are copied, which takes a fraction of the time that formatting them would.
int LineRelay::append(const char* format, va_list arguments) {
    const std::string_view piece = format;
    const std::size_t before = length_;
    bool fits = false;
    if (piece == " ") {
        fits = (decorators_ != 1 || append_tid()) && append(piece) >= 0;
    } else if (piece == "%s\n") {
        const char* message = va_arg(arguments, const char*);
        fits = message != nullptr && append(message) >= 0 && append("\n") >= 0;
    } else if (piece == "[%-*s]") {
        ++decorators_;
        (void)va_arg(arguments, int);
        const char* decorator = va_arg(arguments, const char*);
        fits = decorator != nullptr && append("[") >= 0 && append(decorator) >= 0 && append("]") >= 0;
    } else {
        const int length = std::vsnprintf(line_ + length_, sizeof line_ - length_, format, arguments);
        fits = length >= 0 && static_cast<std::size_t>(length) < sizeof line_ - length_;
        if (fits) length_ += length;
    }
    if (!fits) length_ = before;
    return fits ? static_cast<int>(length_ - before) : -1;
}

bool LineRelay::send(const Link::Use& link) {
    if (!link.has_room_for_lines()) return false;
    LineHeader header;
    if (file_has_grown_) {
        struct stat status {};
        if (std::fflush(stream_) != 0 || !status_of(fileno(stream_), "", status)) return false;
        header.file_bytes = status.st_size;
        file_has_grown_ = false;
    }
    link.send(line_record, header, line_, length_);
    lines_.store(lines() + 1, std::memory_order_relaxed);
    length_ = 0;
    return true;
}

void LineRelay::write_to_file() {
    std::fwrite(line_, 1, length_, stream_);
    length_ = 0;
    file_has_grown_ = true;
}

int LineRelay::print(Link& link, const char* format, va_list arguments) {
    const bool ends_line = std::string_view(format).ends_with('\n');
    int length = -1;
    if (!line_in_file_) {
        va_list copy;
        va_copy(copy, arguments);
        length = append(format, copy);
        va_end(copy);
    }
    if (ends_line) decorators_ = 0;
    if (length < 0) {
        write_to_file();
        line_in_file_ = !ends_line;
        return std::vfprintf(stream_, format, arguments);
    }
    if (ends_line && !send(Link::Use(link))) write_to_file();
    return length;
}

}  // namespace gctap::hotspot
