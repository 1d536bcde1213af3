#include "runtimes/runtime.h"

#include "runtimes/hotspot/hotspot.h"

namespace gctap {

const std::vector<Runtime>& runtimes() {
    static const std::vector<Runtime> all{
        hotspot::runtime(),
    };
    return all;
}

}  // namespace gctap
