// The Boehm collector, which has the usual traits and no remedies of its own.
#include "runtime.hpp"

namespace diagnosis {

std::unique_ptr<Runtime> recognise_boehm(const ProcessStart& process) {
    return runs(process, "Boehm") ? std::make_unique<Runtime>(process) : nullptr;
}

}  // namespace diagnosis
