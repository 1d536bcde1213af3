// OpenJ9's remedies, where they are not those of every JVM.
#include "jvm.hpp"

namespace diagnosis {
namespace {

class OpenJ9 : public Jvm {
public:
    explicit OpenJ9(const ProcessStart& process) : Jvm(process, {}) {}

private:
    void advise_on_library_calls(Finding& finding, const Case& c) const override {
        advise_ignoring_calls(finding, c, "-Xdisableexplicitgc");
    }
};

}  // namespace

std::unique_ptr<Runtime> recognise_openj9(const ProcessStart& process) {
    return runs(process, "OpenJ9") ? std::make_unique<OpenJ9>(process) : nullptr;
}

}  // namespace diagnosis
