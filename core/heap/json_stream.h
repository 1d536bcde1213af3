// Lets RapidJSON read one value at a time from a dump.
#pragma once

// RapidJSON 1.1 finds that its stack is full by adding to a pointer that starts as null.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

#include "heap/dump_file.h"

namespace gctap::heap {

class JsonStream {
public:
    explicit JsonStream(Cursor& cursor) : cursor_(cursor) {}

    /// Gives the value that comes next to a handler of RapidJSON's, which refuses it by returning false. Throws CutOff
    /// if the content ends first, and Error if it is not JSON or was refused.
    template <class Handler>
    void read(Handler& handler, std::string_view expected) {
        constexpr unsigned flags = rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseIterativeFlag;
        const rapidjson::ParseResult result = reader_.Parse<flags>(*this, handler);
        settle();
        if (result) return;
        if (cursor_.peek(1).empty()) throw CutOff();
        const bool refused = result.Code() == rapidjson::kParseErrorTermination;
        throw cursor_.damaged(refused ? fmt::format("this is not {}", expected) : "this is not valid JSON");
    }

    // What RapidJSON calls.
    using Ch = char;
    char Peek() { return next_ != end_ || refill() ? *next_ : '\0'; }
    char Take() { return next_ != end_ || refill() ? *next_++ : '\0'; }
    std::size_t Tell() const { return cursor_.offset() + (next_ - begin_); }
    static char* PutBegin() { return nullptr; }
    static void Put(char /*letter*/) {}
    static std::size_t PutEnd(char* /*begin*/) { return 0; }

private:
    /// For the stack, which holds one string, or an item for each level of nesting.
    struct BoundedAllocator : rapidjson::CrtAllocator {
        void* Realloc(void* block, std::size_t held, std::size_t wanted) {
            void* grown = wanted <= std::size_t{3} << 29 ? CrtAllocator::Realloc(block, held, wanted) : nullptr;
            if (grown == nullptr) throw Error("the dump has a value of over 1 GB, which is the limit");
            return grown;
        }
    };

    void settle() {
        cursor_.skip(next_ - begin_);
        begin_ = next_ = end_ = nullptr;
    }

    bool refill() {
        settle();
        const std::string_view more = cursor_.peek(1);
        begin_ = next_ = more.data();
        end_ = begin_ + more.size();
        return !more.empty();
    }

    Cursor& cursor_;
    rapidjson::GenericReader<rapidjson::UTF8<>, rapidjson::UTF8<>, BoundedAllocator> reader_;
    const char* begin_ = nullptr;
    const char* next_ = nullptr;
    const char* end_ = nullptr;
};

}  // namespace gctap::heap
