#include "runtimes/node/node.h"

#include "runtimes/shared/last_known.h"
#include "runtimes/shared/preload.h"

namespace gctap::node {
namespace {

void inject_node(Launch& launch, const std::string& probes) {
    // guard.c looks for the option in this form.
    constexpr std::string_view opening = "--require \"";
    constexpr std::string_view closing = "/gctap-node.cjs\"";
    if (access((probes + "/gctap-node.cjs").c_str(), R_OK) != 0) {
        launch.notes.push_back("Node programs are not traced: cannot read " + probes + "/gctap-node.cjs");
        return;
    }
    std::string given = variable_of(launch, "NODE_OPTIONS");
    // Under another gctap run, this probe takes the place of that one's.
    if (const std::size_t end = given.find(closing); end != std::string::npos) {
        const std::size_t begin = std::min(end, given.rfind(opening, end));
        given.erase(begin, end + closing.size() - begin);
    }
    std::string options(opening);
    for (const char c : probes) options.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
    launch.environment["NODE_OPTIONS"] = options.append(closing).append(given.empty() ? "" : " ").append(given);
    inject_preload(launch, probes);
}

}  // namespace

Runtime runtime() { return {"node", inject_node, LastKnown::adapt}; }

}  // namespace gctap::node
