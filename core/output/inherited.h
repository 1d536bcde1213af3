// The reader of a pipe sees its end only when every process has closed it, and a lock lasts as long. So gctap must not
// hold the descriptors that it has only been given to hand on to the command. It keeps stderr, where it reports.
#pragma once

#include <string>
#include <vector>

namespace gctap {

class InheritedDescriptors {
public:
    /// Call it before anything has opened a file that a child would inherit.
    InheritedDescriptors();

    /// Lets go of all but those that one of these outputs writes to. Returns whether stdout is kept.
    bool release(const std::vector<std::string>& outputs = {}) const;

private:
    std::vector<int> numbers_;
};

}  // namespace gctap
