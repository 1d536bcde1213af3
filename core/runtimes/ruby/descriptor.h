#pragma once

#include "runtimes/ruby/dump/dumps.h"
#include "runtimes/shared/preload.h"
#include "runtimes/shared/runtime.h"

namespace gctap::ruby {

std::unique_ptr<Adapter> adapt(const Adapter::Context& context);

inline compare::Change read_tried_variables(std::string_view text) { return compare::read_variables(text, {"RUBY"}); }

inline constexpr Runtime descriptor{
    .name = "ruby",
    .inject = inject_preload,
    .adapt = adapt,
    .tunable = {"Ruby", read_tried_variables, compare::apply_variables},
    .dumps = {{"the output of Ruby's ObjectSpace.dump_all", R"({"type":"ROOT")", read_dump}},
};

}  // namespace gctap::ruby
