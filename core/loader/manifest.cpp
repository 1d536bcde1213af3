#include "loader/manifest.h"

#include <algorithm>
#include <set>

#include "events/demand.h"
#include "system/elf.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

bool is_name_with(const std::string& name, const std::string& also) {
    return !name.empty() && name.size() <= 64 &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789" + also) == std::string::npos;
}

class ManifestReader {
public:
    explicit ManifestReader(const std::string& path) : path_(path), file_(path) {}

    Manifest read() const {
        const auto symbol = file_.exported_symbol("gctap_plugin");
        if (!symbol) throw Error("{} is not a gctap plugin: it does not export gctap_plugin", path_);
        const auto head = file_.read<gctap_manifest>(*symbol, offsetof(gctap_manifest, name));
        check_version(head);
        const auto raw = file_.read<gctap_manifest>(*symbol, head.size);

        Manifest manifest{path_, text(raw.name), text(raw.version), text(raw.description), text(raw.extension)};
        manifest.abi_minor = raw.abi_minor;
        manifest.instances = raw.instances;
        manifest.output = raw.output;
        if (manifest.extension.empty()) manifest.extension = "log";
        check_name("name", manifest.name, "-_");
        check_name("extension", manifest.extension, ".");
        if (manifest.extension.starts_with('.') || manifest.extension.ends_with('.')) {
            throw fault("its extension begins or ends with a dot");
        }
        if (raw.output > GCTAP_OUTPUT_FILE) throw fault("its `output` is not a GCTAP_OUTPUT_ value");
        if (raw.instances > GCTAP_PER_OUTPUT) throw fault("its `instances` is not a GCTAP_PER_ value");

        std::set<std::string> seen;
        for (const gctap_option& option : list<gctap_option>(raw.options)) {
            const OptionSpec& spec = manifest.options.emplace_back(option_spec(option));
            if (!seen.insert(spec.name).second) throw fault("it declares option \"" + spec.name + "\" twice");
        }
        auto subscriptions = list<gctap_subscription>(raw.subscriptions);
        std::ranges::copy(list<gctap_subscription>(raw.optional_subscriptions), std::back_inserter(subscriptions));
        seen.clear();
        for (const gctap_subscription& subscription : subscriptions) {
            const std::string& hook = manifest.hooks.emplace_back(text(subscription.hook));
            if (!is_subscribable(hook)) throw fault("there is no hook named \"" + hook + "\"");
            if (!seen.insert(hook).second) throw fault("it subscribes to " + hook + " twice");
            if (subscription.call == nullptr) throw fault("its subscription to " + hook + " has no function");
        }
        return manifest;
    }

private:
    Error fault(const std::string& what) const { return Error("{} has a faulty manifest: {}", path_, what); }

    void check_version(const gctap_manifest& head) const {
        if (head.abi_major != GCTAP_ABI_MAJOR) {
            throw Error("{} was built for another major version of the SDK, {}.{}; rebuild it against {}.{}", path_,
                        head.abi_major, head.abi_minor, GCTAP_ABI_MAJOR, GCTAP_ABI_MINOR);
        }
        if (head.abi_minor > GCTAP_ABI_MINOR) {
            throw Error("{} needs a newer SDK, {}.{}, and this gctap has {}.{}; upgrade gctap", path_, head.abi_major,
                        head.abi_minor, GCTAP_ABI_MAJOR, GCTAP_ABI_MINOR);
        }
    }

    void check_name(const std::string& what, const std::string& name, const std::string& also) const {
        if (!is_name_with(name, also)) {
            throw fault(fmt::format("its {} \"{}\" must be 1 to 64 of [a-z0-9{}]", what, name, also));
        }
    }

    std::string text(const char* pointer) const {
        return pointer != nullptr ? file_.text_at(reinterpret_cast<ElfFile::Address>(pointer)) : "";
    }

    template <class T>
    std::vector<T> list(const gctap_list& raw) const {
        if (raw.count > 1000) throw fault("a list in it has more than 1,000 elements");
        std::vector<T> items;
        const auto first = reinterpret_cast<ElfFile::Address>(raw.items);
        for (std::size_t index = 0; index < raw.count; ++index) {
            items.push_back(file_.read<T>(first + index * raw.stride, raw.stride));
        }
        return items;
    }

    OptionSpec option_spec(const gctap_option& raw) const {
        OptionSpec spec{text(raw.name), text(raw.help), raw.type};
        check_name("option", spec.name, "_");
        if (raw.type < GCTAP_OPTION_BOOL || raw.type > GCTAP_OPTION_DURATIONS) {
            throw fault("option \"" + spec.name + "\" has no GCTAP_OPTION_ type");
        }
        if ((raw.flags & GCTAP_OPTION_NO_DEFAULT) == 0) {
            const gctap_value& value = raw.value;
            spec.default_value = Value{value.number, value.real, text(value.text), list<std::int64_t>(value.numbers)};
        }
        if ((raw.flags & GCTAP_OPTION_BOUNDED) != 0) spec.bounds = {raw.minimum, raw.maximum};
        const std::string choices = text(raw.choices);
        for (std::string_view rest = choices; !rest.empty();) spec.choices.emplace_back(eat_until(rest, '|'));
        return spec;
    }

    std::string path_;
    ElfFile file_;
};

}  // namespace

bool is_plugin_name(const std::string& name) { return is_name_with(name, "-_"); }

Manifest read_manifest(const std::string& path) {
    require_trusted(path);
    return ManifestReader(path).read();
}

}  // namespace gctap
