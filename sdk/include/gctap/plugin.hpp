// Makes a class a plugin. It has a constructor from `gctap::Host&`, and an `on(const Event&)` for each hook that it
// wants; GCTAP_PLUGIN does the rest. An exception ends that instance, with its message, and never reaches the host.
//
// The class may also define `static constexpr auto extension = "xml";`, `static constexpr auto instances =
// GCTAP_PER_RUN;` and `static constexpr auto output_kind = GCTAP_OUTPUT_FILE;` (see gctap_manifest).
#pragma once

#include <exception>

#include "host.hpp"

// So that defaults read as `10ms`.
using namespace std::chrono_literals;  // NOLINT(google-global-names-in-headers)

namespace gctap::internal {

template <class Function>
void guarded(const gctap_host* host, Function function) noexcept {
    try {
        function();
    } catch (const std::exception& error) {
        host->give_up(host, error.what());
    } catch (...) {
        host->give_up(host, "it threw something that is not a std::exception");
    }
}

template <class Plugin, class E>
concept Handles = requires(Plugin& plugin, const E& event) {
    plugin.on(event);
};

template <class Plugin>
struct Instance {
    const gctap_host* raw;
    Host host{*raw};
    Plugin plugin{host};

    static void* create(const gctap_host* host) noexcept {
        Instance* instance = nullptr;
        // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): guarded() catches it.
        guarded(host, [&] { instance = new Instance{host}; });
        return instance;
    }

    static void destroy(void* self) noexcept {
        auto* instance = static_cast<Instance*>(self);
        guarded(instance->raw, [&] { delete instance; });
    }

    template <class E>
    static void call(void* self, const gctap_event* event) noexcept {
        auto* instance = static_cast<Instance*>(self);
        guarded(instance->raw, [&] { instance->plugin.on(event_cast<E>(*event)); });
    }
};

struct Subscriptions {
    std::array<gctap_subscription, 64> items{};
    std::uint32_t count = 0;

    template <class Plugin, class E>
    constexpr void add() {
        if constexpr (Handles<Plugin, E>) items[count++] = {E::hook_name, &Instance<Plugin>::template call<E>};
    }
};

template <class Plugin>
constexpr Subscriptions subscriptions_of() {
    Subscriptions all;
#define GCTAP_CPP_SUBSCRIBE(name, Class, CONSTANT, number) all.add<Plugin, Class>();
    GCTAP_HOOKS(GCTAP_CPP_SUBSCRIBE)
    return all;
}

template <class... Types>
constexpr std::array<gctap_option, sizeof...(Types)> options_of(const Option<Types>&... options) {
    return {options.raw...};
}

template <class Plugin, std::size_t N>
constexpr gctap_manifest manifest_of(const char* name, const char* version, const char* description,
                                     const std::array<gctap_option, N>& options, const Subscriptions& hooks) {
    gctap_manifest manifest{};
    manifest.size = sizeof manifest;
    manifest.abi_major = GCTAP_ABI_MAJOR;
    manifest.abi_minor = GCTAP_ABI_MINOR;
    manifest.name = name;
    manifest.version = version;
    manifest.description = description;
    if constexpr (requires { Plugin::extension; }) manifest.extension = Plugin::extension;
    if constexpr (requires { Plugin::instances; }) manifest.instances = Plugin::instances;
    if constexpr (requires { Plugin::output_kind; }) manifest.output = Plugin::output_kind;
    manifest.options = {options.data(), N, sizeof(gctap_option)};
    manifest.subscriptions = {hooks.items.data(), hooks.count, sizeof(gctap_subscription)};
    manifest.create = &Instance<Plugin>::create;
    manifest.destroy = &Instance<Plugin>::destroy;
    return manifest;
}

}  // namespace gctap::internal

/// Exports a plugin class, with any number of its options. Use it once, outside any namespace.
#define GCTAP_PLUGIN(Class, name, version, description, ...)                               \
    static constexpr auto gctap_plugin_options = gctap::internal::options_of(__VA_ARGS__); \
    static constexpr auto gctap_plugin_hooks = gctap::internal::subscriptions_of<Class>(); \
    static_assert(gctap_plugin_hooks.count > 0, #Class " has no public on(const Event&)"); \
    extern "C" constinit const gctap_manifest gctap_plugin =                               \
        gctap::internal::manifest_of<Class>(name, version, description, gctap_plugin_options, gctap_plugin_hooks);
