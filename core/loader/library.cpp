#include "loader/library.h"

#define BOOST_DLL_USE_STD_FS
#include <boost/dll/shared_library.hpp>

#include "system/error.h"
#include "system/scan.h"

namespace gctap {

Library::Library(const std::string& path) {
    const auto code = std::make_shared<boost::dll::shared_library>();
    boost::dll::fs::error_code error;
    code->load(path, boost::dll::load_mode::rtld_now | boost::dll::load_mode::rtld_local, error);
    if (error) {
        const char* reason = dlerror();
        throw Error("cannot load {}: {}", path, reason != nullptr ? reason : error.message());
    }
    code_ = code;

    const auto& exported = code->get<const gctap_manifest>("gctap_plugin");
    std::memcpy(&manifest_, &exported, std::min<std::size_t>(exported.size, sizeof manifest_));
    for (const gctap_list& list : {manifest_.subscriptions, manifest_.optional_subscriptions}) {
        const std::size_t size = std::min<std::size_t>(list.stride, sizeof(gctap_subscription));
        for (std::size_t index = 0; index < list.count; ++index) {
            gctap_subscription subscription{};
            std::memcpy(&subscription, gctap_list_at(&list, index), size);
            subscriptions_.push_back(subscription);
        }
    }
}

}  // namespace gctap
