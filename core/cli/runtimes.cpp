#include "cli/runtimes.h"

#include <algorithm>

#include "runtimes/descriptors.h"

namespace gctap {
namespace {

// As nothing in gctap then refers to a reader of logs or dumps, it needs none of their libraries to start.
constexpr auto without_logs = [] {
    auto all = descriptors;
    for (Runtime& runtime : all) runtime.logs = {};
    for (Runtime& runtime : all) runtime.dumps = {};
    return all;
}();

}  // namespace

std::span<const Runtime> runtimes() { return without_logs; }

const Runtime* runtime_named(std::string_view name) {
    const auto found = std::ranges::find(runtimes(), name, &Runtime::name);
    return found != runtimes().end() ? &*found : nullptr;
}

Adapter::Make adapter_named(std::string_view name) {
    const Runtime* runtime = runtime_named(name);
    return runtime != nullptr ? runtime->adapt : nullptr;
}

std::string attachable_kinds(std::string_view article) {
    std::string kinds;
    for (const Runtime& runtime : runtimes()) {
        // Two runtimes are JVMs.
        if (runtime.attach.prepare == nullptr || kinds.find(runtime.attach.noun) != std::string::npos) continue;
        if (!kinds.empty()) kinds.append(" or ").append(article);
        kinds += runtime.attach.noun;
    }
    return kinds;
}

}  // namespace gctap
