#pragma once

#include <gctap/plugin.h>

#include <memory>
#include <string>
#include <vector>

namespace gctap {

/// A plugin's code, loaded into this process.
class Library {
public:
    /// Throws Error if it cannot be loaded. Check it with read_manifest() first.
    explicit Library(const std::string& path);

    /// At this SDK's size, whatever the plugin's was.
    const gctap_manifest& manifest() const { return manifest_; }
    /// Both of the manifest's lists.
    const std::vector<gctap_subscription>& subscriptions() const { return subscriptions_; }

private:
    std::shared_ptr<void> code_;
    gctap_manifest manifest_{};
    std::vector<gctap_subscription> subscriptions_;
};

}  // namespace gctap
