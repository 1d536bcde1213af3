#include "cli/runtimes.h"

#include "runtimes/boehm/boehm.h"
#include "runtimes/cpython/cpython.h"
#include "runtimes/dotnet/dotnet.h"
#include "runtimes/hotspot/live/hotspot.h"
#include "runtimes/node/node.h"
#include "runtimes/ruby/ruby.h"

namespace gctap {

const std::vector<Runtime>& runtimes() {
    static const std::vector<Runtime> all{
        hotspot::runtime(), node::runtime(), cpython::runtime(), boehm::runtime(), ruby::runtime(), dotnet::runtime(),
    };
    return all;
}

}  // namespace gctap
