// `gctap plugins check`. The plugin runs in a process of its own, so that its crash is a finding.
#include <unistd.h>

#include <filesystem>
#include <gctap/text.hpp>
#include <nlohmann/json.hpp>
#include <thread>

#include "cli/commands.h"
#include "cli/trials.h"
#include "config/values.h"
#include "isolation/isolated_tracer.h"
#include "loader/catalogue.h"
#include "system/clock.h"
#include "system/error.h"
#include "system/scan.h"

namespace gctap {
namespace {

namespace fs = std::filesystem;

class ScratchFolder {
public:
    ScratchFolder() : path_(fs::temp_directory_path() / "gctap-check-XXXXXX") {
        if (mkdtemp(path_.data()) == nullptr) throw system_failure("make " + path_);
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ~ScratchFolder() {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
    }

    const std::string& path() const { return path_; }

private:
    std::string path_;
};

/// Its values at the ends of what it declares.
std::vector<Value> extremes_of(const OptionSpec& option) {
    std::vector<Value> values;
    if (option.type == GCTAP_OPTION_BOOL) values = {{0}, {1}};
    for (const std::string& choice : option.choices) values.push_back({0, 0, choice});
    if (!option.bounds) return values;
    for (const double bound : {option.bounds->first, option.bounds->second}) {
        const auto whole = static_cast<std::int64_t>(std::clamp(bound, -0x1p58, 0x1p58));
        values.push_back({whole, bound, "", {whole}});
    }
    return values;
}

class Examination {
public:
    explicit Examination(TracerPlan plan) : plan_(std::move(plan)) {}

    /// Throws Error at the first failure.
    void run() {
        check_manifest();
        for (const Trial& trial : trials()) {
            try {
                check_output(trial);
            } catch (const Error& error) {
                throw Error("{}: {}", trial.name, error.what());
            }
            pass(trial.name);
        }
        for (const OptionSpec& option : plan_.manifest.options) {
            for (const Value& value : extremes_of(option)) try_setting(option.name + "=" + value_text(option, value));
        }
        pass("options at their limits");
    }

    const std::set<std::string>& warnings() const { return warnings_; }

private:
    static void pass(const std::string& what) {
        fmt::print("ok       {}\n", what);
        std::fflush(stdout);
    }

    void check_manifest() {
        const Manifest& manifest = plan_.manifest;
        if (manifest.version.empty()) warnings_.insert("it has no version");
        if (manifest.description.empty()) warnings_.insert("it has no description");
        if (manifest.hooks.empty()) warnings_.insert("it subscribes to no hook");
        if (name_of_file(manifest.path) != manifest.name + ".so") {
            warnings_.insert(fmt::format("it can be found by name only as {}.so", manifest.name));
        }
        for (const OptionSpec& option : manifest.options) {
            if (option.help.empty()) warnings_.insert(fmt::format("option {} has no help", option.name));
            try {
                if (option.default_value) parse_value(option, value_text(option, *option.default_value));
            } catch (const Error& error) {
                throw Error("the default of option {} is not allowed: {}", option.name, error.what());
            }
        }
        pass(fmt::format("manifest, for SDK {}.{}", GCTAP_ABI_MAJOR, manifest.abi_minor));
    }

    void check_output(const Trial& trial) {
        const std::string text = play(plan_, GCTAP_FORMAT_TEXT, trial);
        const bool has_one_format = plan_.manifest.output == GCTAP_OUTPUT_FILE;
        if (!has_one_format && contains(text, "\033[31mred")) {
            warnings_.insert("it writes control characters of names as they are; escape them (gctap/escape.h)");
        }
        if (&trial == trials().data() && text != play(plan_, GCTAP_FORMAT_TEXT, trial)) {
            warnings_.insert("the same events gave different output, so a replay will differ from the live run");
        }
        if (has_one_format) return;
        const std::string json = play(plan_, GCTAP_FORMAT_JSON, trial);
        for (std::string_view lines = json; !lines.empty();) {
            const auto record = nlohmann::json::parse(eat_until(lines, '\n'), nullptr, false);
            if (!record.contains("plugin") || !record.contains("type")) {
                warnings_.insert(
                    R"(with --format json, it writes lines that are not objects with "plugin" and "type")");
            }
        }
    }

    void try_setting(const std::string& setting) {
        TracerPlan plan = plan_;
        try {
            broke_ = false;
            apply_setting(plan, setting);
            play(plan, GCTAP_FORMAT_TEXT, trials().front());
        } catch (const Error& error) {
            // A plugin may refuse a value, with its reason.
            if (broke_) throw Error("with {}: {}", setting, error.what());
        }
    }

    /// Returns what the plugin wrote.
    std::string play(TracerPlan plan, std::uint32_t format, const Trial& trial) {
        const ScratchFolder folder;
        plan.format = format;
        plan.output.pattern = folder.path() + "/%n-%p";
        auto made = std::make_unique<IsolatedTracer>(plan, console_, IsolatedTracer::Purpose::check);
        IsolatedTracer& tracer = *made;
        const auto settle = [&] {
            while (tracer.busy()) std::this_thread::sleep_for(200us);
            broke_ = tracer.broke();
            tracer.require_accepted();
        };
        tracer.start();
        settle();
        Bus bus;
        bus.add(std::move(made));
        trial.play(bus, plan.manifest.hooks);
        const auto finished = bus.finish();
        settle();

        std::string output;
        for (const std::string& file : list_folder(folder.path())) {
            output += read_file(resolve(folder.path(), file)).value_or("");
        }
        return output;
    }

    TracerPlan plan_;
    Console console_{Pace::replay};
    std::set<std::string> warnings_;
    bool broke_ = false;
};

/// The events of a check are made up, and must not reach the collector that this machine is set up for.
void forget_telemetry_settings() {
    std::vector<std::string> names;
    for (char** each = environ; *each != nullptr; ++each) {
        if (std::string_view variable = *each; variable.starts_with("OTEL_"))
            names.emplace_back(eat_until(variable, '='));
    }
    for (const std::string& name : names) unsetenv(name.c_str());
}

}  // namespace

int check_plugin(const std::string& file, const std::vector<std::string>& settings) {
    forget_telemetry_settings();
    TracerPlan plan = default_plan(Catalogue({}, Installation::find().plugins).find(file));
    const std::string name = plan.manifest.name;
    for (std::string_view setting : settings) {
        eat(setting, name + ".");
        apply_setting(plan, setting);
    }
    Examination examination(std::move(plan));
    examination.run();
    for (const std::string& warning : examination.warnings()) fmt::print("warning  {}\n", warning);
    fmt::print("{} passes\n", name);
    return 0;
}

}  // namespace gctap
