#include <filesystem>

#include "runtimes/boehm/descriptor.h"
#include "runtimes/boehm/symbols.h"
#include "samplers/process.h"
#include "system/files.h"

namespace gctap::boehm {
namespace {

constexpr std::size_t most_calls = 4096;

/// The probe sends each frame as the path of a program or library, with an address in it for a line number.
class BoehmAdapter : public StackAdapter {
public:
    explicit BoehmAdapter(const Context& context) : StackAdapter(context.sink), process_(context.pid) {}

private:
    void describe(Frames& frames) override {
        if (calls_.size() > most_calls) calls_.clear();
        // Each open file holds a descriptor, so none is kept beyond this stack.
        std::map<std::string, Symbols> files;
        for (Frame& frame : frames) {
            if (!calls_.contains(frame)) {
                calls_[frame] = name(frame, files.try_emplace(frame.file, reachable(frame.file)).first->second);
            }
            frame = calls_[frame];
        }
    }

    /// A process with a root folder of its own means another file by that path than we do.
    std::string reachable(const std::string& path) const {
        const std::string its_own = process_.path("root") + path;
        std::error_code error;
        const bool differs = !std::filesystem::equivalent(its_own, path, error) && is_regular_file(its_own);
        return differs ? its_own : path;
    }

    static Frame name(const Frame& sent, const Symbols& symbols) {
        Frame frame = symbols.call_before(sent.line);
        const std::string library = name_of_file(sent.file);
        frame.builtin = library.starts_with("libgc.") || library.starts_with("libc.") || frame.function == "_start";
        return frame;
    }

    Process process_;
    std::map<Frame, Frame> calls_;
};

}  // namespace

std::unique_ptr<Adapter> adapt(const Adapter::Context& context) { return std::make_unique<BoehmAdapter>(context); }

}  // namespace gctap::boehm
