// Lets RapidJSON read one value at a time from a dump.
#pragma once

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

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
    rapidjson::Reader reader_;
    const char* begin_ = nullptr;
    const char* next_ = nullptr;
    const char* end_ = nullptr;
};

}  // namespace gctap::heap
