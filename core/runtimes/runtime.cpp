#include "runtimes/runtime.h"

namespace gctap {

const std::vector<Runtime>& runtimes() {
    static const std::vector<Runtime> all{};
    return all;
}

}  // namespace gctap
