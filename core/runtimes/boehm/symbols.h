#pragma once

#include <memory>

#include "runtimes/shared/stack_adapter.h"

struct Dwfl;
struct Dwfl_Module;

namespace gctap::boehm {

/// Names the code in one program or library, from its symbols and from its line tables if it has them.
class Symbols {
public:
    explicit Symbols(const std::string& path);

    /// The call that returns to this address of the file. Without line tables, its `file` is the program or library.
    Frame call_before(std::uint64_t address) const;

private:
    std::string path_;
    std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
    Dwfl_Module* module_ = nullptr;
};

}  // namespace gctap::boehm
