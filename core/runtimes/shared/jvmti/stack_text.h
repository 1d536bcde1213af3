#pragma once

#include <sys/syscall.h>

#include <algorithm>
#include <string_view>

#include "link.h"
#include "records.h"
#include "runtimes/shared/stack_record.h"

namespace gctap::jvmti {

/// Text of a bounded length. What does not fit is left off.
template <std::size_t capacity>
class BoundedText {
public:
    void add(char letter) {
        if (size_ < capacity) text_[size_++] = letter;
    }
    void add(std::string_view text) {
        const std::size_t count = std::min(text.size(), room());
        std::copy_n(text.data(), count, text_ + size_);
        size_ += count;
    }
    void clear() { size_ = 0; }
    std::size_t room() const { return capacity - size_; }
    std::string_view view() const { return {text_, size_}; }

private:
    std::size_t size_ = 0;
    char text_[capacity];
};

/// One frame, as a stack record holds it. It is empty for a frame that Java's own stack traces hide.
class FrameText : public BoundedText<368> {
public:
    /// `holder` is the class in the JVM's form, "java/lang/String". `line` is 0 if it is unknown.
    void set(std::string_view holder, std::string_view method, std::string_view file, std::int32_t line,
             bool has_jdk_loader) {
        clear();
        if (holder.find("$$Lambda") != std::string_view::npos || holder.starts_with("java/lang/invoke/LambdaForm$") ||
            (holder.starts_with("java/lang/invoke/") && holder.ends_with("$Holder"))) {
            return;
        }
        // The JDK's tools, such as javac, are loaded by the application's loader.
        const bool builtin =
            has_jdk_loader || holder.starts_with("java/") || holder.starts_with("jdk/") || holder.starts_with("sun/");
        const probe_frame header{static_cast<std::uint32_t>(std::max(line, 0)), builtin ? 1U : 0U};
        add({reinterpret_cast<const char*>(&header), sizeof header});
        // The three limits leave room for the separators.
        for (const char letter : first(holder, 200)) add(letter == '/' ? '.' : letter);
        add('.');
        add(first(method, 80));
        add('\0');
        add(first(file, 72));
        add('\0');
    }

private:
    static std::string_view first(std::string_view text, std::size_t count) {
        return {text.data(), std::min(text.size(), count)};
    }
};

/// The header of a record about the calling thread.
inline StackHeader header_now(StackReason reason) { return {gctap_now(), reason, syscall(SYS_gettid)}; }

/// What follows the header of a stack record.
class StackText {
public:
    StackText(std::string_view thread, std::string_view subject) {
        for (const std::string_view part : {thread, subject}) {
            text_.add({part.data(), std::min<std::size_t>(part.size(), 1024)});
            text_.add('\0');
        }
    }

    /// Returns false if there is no room for it.
    bool add(const FrameText& frame) {
        if (frame.view().size() > text_.room()) return false;
        text_.add(frame.view());
        return true;
    }

    bool mentions(std::string_view function) const { return text_.view().find(function) != std::string_view::npos; }

    /// What follows the two names.
    std::string_view frames() const {
        const std::string_view all = text_.view();
        const std::size_t names = all.find('\0', all.find('\0') + 1) + 1;
        return {all.data() + names, all.size() - names};
    }

    void send(const Link::Use& link, const StackHeader& header) const {
        link.send(stack_record, header, text_.view().data(), text_.view().size());
    }

private:
    BoundedText<most_stack_bytes> text_;
};

}  // namespace gctap::jvmti
