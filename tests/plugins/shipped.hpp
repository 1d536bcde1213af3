// What the tests of the shipped plugins share.
#pragma once

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <malloc.h>

#include <gctap/testing.hpp>
#include <sstream>

namespace gctap::test {

using testing::HasSubstr;
using testing::Not;

inline const gctap_manifest& shipped(const std::string& name) {
    void* library = dlopen((PLUGIN_DIR "/" + name + ".so").c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    return *static_cast<const gctap_manifest*>(dlsym(library, "gctap_plugin"));
}

/// A fixture that runs one plugin in text and in JSON, on the same events.
struct BothForms : testing::Test {
    explicit BothForms(const std::string& name) : text(shipped(name)), data(shipped(name), GCTAP_FORMAT_JSON) {}

    void set(const std::string& option, const auto& value) {
        text.set(option, value);
        data.set(option, value);
    }
    void feed(const auto&... events) {
        text.feed(events...);
        data.feed(events...);
    }

    TestHost text;
    TestHost data;
};

inline std::vector<std::string> lines_of(const std::string& output, std::string_view prefix = "") {
    std::vector<std::string> lines;
    std::istringstream stream(output);
    for (std::string line; std::getline(stream, line);) {
        if (line.starts_with(prefix)) lines.push_back(line);
    }
    return lines;
}

/// The JSON records of one type. The caller names nlohmann::json, which is too heavy to include here.
template <class Parsed>
std::vector<Parsed> records_of(const std::string& output, const char* type) {
    std::vector<Parsed> records;
    for (const std::string& line : lines_of(output)) {
        Parsed record = Parsed::parse(line);
        if (record.at("type") == type) records.push_back(std::move(record));
    }
    return records;
}

/// Calls `step(i)` to warm up and then as often again, and expects the second half to take no more memory.
void expect_flat_memory(TestHost& host, int steps, const auto& step) {
    const auto allocated_after = [&](int from) {
        for (int i = from; i < from + steps; ++i) step(i);
        host.rotate();
        const auto heap = mallinfo2();
        return heap.uordblks + heap.hblkhd;
    };
    const std::size_t warm = allocated_after(0);
    EXPECT_LT(allocated_after(steps), warm + 32 * 1024);
}

}  // namespace gctap::test
