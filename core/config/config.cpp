#include "config/config.h"

#include <algorithm>
#include <set>

#include "config/document.h"
#include "config/values.h"
#include "loader/catalogue.h"
#include "system/scan.h"
#include "system/suggest.h"

namespace gctap {
namespace {

struct Entry : PlannedTracer {
    bool enabled = true;
    std::string output_place;
    bool output_given = false;
    bool retained = false;  ///< its output is named in a file that has `retain`
};

std::uint32_t parse_format(std::string_view text) {
    return parse_choice(text, {"text", "json"}) == "json" ? GCTAP_FORMAT_JSON : GCTAP_FORMAT_TEXT;
}

std::vector<std::string> option_names(const Manifest& manifest) {
    std::vector<std::string> names;
    for (const OptionSpec& option : manifest.options) names.push_back(option.name);
    return names;
}

std::string literal_pattern(const std::string& path) {
    std::string pattern;
    for (const char c : path) pattern += c == '%' ? "%%" : std::string(1, c);
    return pattern;
}

Rotation read_rotation(const YamlNode& node) {
    node.as_map("rotate", "key", {"size", "keep"});
    const YamlNode* size = node.find("size");
    const YamlNode* keep = node.find("keep");
    if (size == nullptr) throw Error("{}: rotate needs a size, as in {{size: 20MB, keep: 5}}", node.place);
    const Rotation rotation{size->parsed("size", parse_size),
                            keep != nullptr ? keep->parsed("keep", parse_integer) : 5};
    if (rotation.size_bytes < 4096) throw Error("{}: size must be at least 4KB", size->place);
    if (keep != nullptr && (rotation.keep < 0 || rotation.keep > 1000)) {
        throw Error("{}: keep must be from 0 to 1000", keep->place);
    }
    return rotation;
}

RetentionLimit read_retention(const YamlNode& node) {
    node.as_map("retain", "key", {"size", "files"});
    const YamlNode* size = node.find("size");
    const YamlNode* files = node.find("files");
    if (size == nullptr) throw Error("{}: retain needs a size, as in {{size: 256MB, files: 5000}}", node.place);
    const RetentionLimit limit{size->parsed("size", parse_size),
                               files != nullptr ? files->parsed("files", parse_integer) : 5000};
    if (limit.size_bytes < 128 * std::int64_t{1024}) throw Error("{}: size must be at least 128KB", size->place);
    if (files != nullptr && (limit.files < 1 || limit.files > 100'000)) {
        throw Error("{}: files must be from 1 to 100000", files->place);
    }
    return limit;
}

bool is_document(const TracerPlan& plan) {
    return plan.manifest.output != GCTAP_OUTPUT_RECORDS && plan.format != GCTAP_FORMAT_JSON;
}

void read_options(TracerPlan& plan, const YamlNode& node) {
    node.as_map(plan.manifest.name, "option", option_names(plan.manifest));
    for (const OptionSpec& option : plan.manifest.options) {
        const YamlNode* given = node.find(option.name);
        if (given == nullptr) continue;
        const auto parse = [&](const std::string& text) { return parse_value(option, text); };
        if (option.type != GCTAP_OPTION_DURATIONS || given->kind != YamlNode::Kind::list) {
            plan.options[option.name] = given->parsed(option.name, parse);
            continue;
        }
        Value& list = plan.options[option.name] = {};
        for (const YamlNode& item : given->items) {
            for (const std::int64_t number : item.parsed(option.name, parse).numbers) list.numbers.push_back(number);
        }
    }
}

const YamlNode& as_config(const YamlNode& root) {
    return root.as_map("a config", "key", {"plugin_path", "plugins", "processes", "record", "retain"});
}

void read_plugin_path(const YamlNode& root, const ConfigFile& file, std::vector<std::string>& folders) {
    const YamlNode* node = root.find("plugin_path");
    if (node == nullptr) return;
    for (const YamlNode& item :
         node->kind == YamlNode::Kind::text ? std::vector{*node} : node->as_list("plugin_path")) {
        folders.push_back(resolve(folder_of(file.path), item.as_text("a folder of plugin_path")));
    }
}

/// What the files and flags have said so far.
class Draft {
public:
    Draft(const ConfigRequest& request, const Installation& installation)
        : request_(&request), installation_(&installation) {}

    void read(const ConfigFile& file) {
        const YamlNode root = parse_yaml(file.path, file.bytes);
        read_plugin_path(as_config(root), file, folders_);
        if (const YamlNode* record = root.find("record")) read_recording(*record);
        if (const YamlNode* processes = root.find("processes")) selection_ = Selection::read(*processes);
        const YamlNode* retain = root.find("retain");
        if (retain != nullptr) retention_ = read_retention(*retain);
        const YamlNode* plugins = root.find("plugins");
        if (plugins == nullptr) {
            if (file.fragment) return;
            throw Error("{}: there is no \"plugins\" list; add one, as in \"plugins: [summary]\"", root.place);
        }
        std::set<std::string> seen;
        for (const YamlNode& item : plugins->as_list("plugins")) {
            Entry* entry = read_entry(item, file);
            if (entry != nullptr && item.find("output") != nullptr) entry->retained = retain != nullptr;
            if (entry != nullptr && !seen.insert(entry->plan.manifest.name).second) {
                throw Error("{}: {} is listed twice; keep one", item.place, entry->plan.manifest.name);
            }
        }
    }

    void apply_flags() {
        if (!request_->tracers.empty()) choose_tracers();
        std::erase_if(entries_, [](const Entry& entry) { return !entry.enabled; });
        for (const std::string& setting : request_->settings) at_place("-s " + setting, [&] { set(setting); });
        for (Entry& entry : entries_) {
            TracerPlan& plan = entry.plan;
            if (!request_->format.empty()) plan.format = parse_format(request_->format);
            if (plan.manifest.output == GCTAP_OUTPUT_FILE) plan.format = GCTAP_FORMAT_TEXT;
            if (plan.format == GCTAP_FORMAT_JSON) plan.output.extension = "jsonl";
            if (!request_->output_folder.empty()) {
                plan.output.pattern = literal_pattern(request_->output_folder) + "/%n-%p.%e";
                entry.output_place = "-o";
            } else if (entry.retained && !plan.output.is_console()) {
                plan.output.retention = retention_;
                // A file that is being written is never deleted, so none may grow without end.
                if (!plan.output.rotation && !is_document(plan)) plan.output.rotation = {retention_.size_bytes / 32, 3};
            }
        }
        send_documents_to_files();
        if (!request_->record.empty()) {
            recording_ =
                RecordingPlan{literal_pattern(request_->record), recording_ ? recording_->rotation : std::nullopt};
            recording_place_ = "--record";
        }
    }

    Config finish(Console& console) const {
        Config config{{}, recording_, selection_};
        std::set<std::string> writable;
        if (config.recording) {
            std::string& path = config.recording->path;
            at_place(recording_place_, [&] {
                path = OutputPlan{path, "recording", "gctap"}.path(console, getpid());
                require_writable(path, writable);
            });
        }

        for (const Entry& entry : entries_) {
            try {
                const OutputPlan& output = entry.plan.output;
                at_place(entry.output_place, [&] {
                    if (!output.is_console()) require_writable(output.path(console, 1), writable);
                });
                config.tracers.push_back(entry);
            } catch (const Error& error) {
                if (!entry.optional) throw;
                console.say("warning: {}", error.what());
            }
        }
        return config;
    }

private:
    Catalogue catalogue() const { return {folders_, installation_->plugins}; }

    /// A document is of no use on a terminal. Nor is a file's worth of bytes among other output, unless the user says
    /// so.
    void send_documents_to_files() {
        const auto on_stdout = [](const Entry& entry) { return entry.plan.output.pattern == "stdout"; };
        const bool shared = request_->wraps_command || std::count_if(entries_.begin(), entries_.end(), on_stdout) > 1;
        for (Entry& entry : entries_) {
            OutputPlan& output = entry.plan.output;
            if (!output.is_console() || !is_document(entry.plan)) continue;
            const bool would_mix = shared && !entry.output_given && entry.plan.manifest.output == GCTAP_OUTPUT_FILE;
            if (!would_mix && isatty(on_stdout(entry) ? STDOUT_FILENO : STDERR_FILENO) == 0) continue;
            output.pattern = access(".", W_OK) == 0 ? "%n-%p.%e" : "%L/%n-%p.%e";
            output.announced = true;
        }
    }

    Entry* named(const std::string& name) {
        const auto found = std::find_if(entries_.begin(), entries_.end(),
                                        [&](const Entry& entry) { return entry.plan.manifest.name == name; });
        return found != entries_.end() ? &*found : nullptr;
    }

    Entry& entry_for(const std::string& name_or_path, const std::string& place, bool optional) {
        if (Entry* known = named(lower_case(name_or_path))) return *known;
        const Manifest manifest = at_place(place, [&] { return catalogue().find(name_or_path); });
        Entry* entry = named(manifest.name);
        if (entry != nullptr && entry->plan.manifest.path == manifest.path) return *entry;
        if (entry == nullptr) entry = &entries_.emplace_back();
        *entry = {{default_plan(manifest), place, optional}, true, place};
        entry->plan.output.pattern = request_->default_output;
        entry->plan.isolate = !catalogue().is_shipped(manifest);
        return *entry;
    }

    /// Null for a plugin that is switched off and not installed.
    Entry* read_entry(const YamlNode& item, const ConfigFile& file) {
        const auto from_file = [&](const std::string& path) { return resolve(folder_of(file.path), path); };
        if (item.kind == YamlNode::Kind::text) {
            const std::string which = Catalogue::is_path(item.text) ? from_file(item.text) : item.text;
            Entry& entry = entry_for(which, item.place, file.fragment);
            entry.enabled = true;
            return &entry;
        }
        if (item.keys.size() == 1 && catalogue().all().contains(item.keys[0].text)) {
            throw Error("{0}: write \"name: {1}\" here, and its options under \"options\"", item.place,
                        item.keys[0].text);
        }
        item.as_map("a plugin's entry", "key",
                    {"name", "path", "enabled", "output", "format", "rotate", "options", "isolate"});
        const YamlNode* name = item.find("name");
        const YamlNode* path = item.find("path");
        const YamlNode* enabled = item.find("enabled");
        if (name == nullptr && path == nullptr) throw Error("{}: this plugin needs a name or a path", item.place);
        const bool on = enabled == nullptr || enabled->parsed("enabled", parse_bool);
        if (!on && path != nullptr && access(from_file(path->as_text("path")).c_str(), F_OK) != 0) return nullptr;

        Entry& entry = path != nullptr ? entry_for(from_file(path->as_text("path")), path->place, file.fragment)
                                       : entry_for(name->as_text("name"), name->place, file.fragment);
        if (name != nullptr && path != nullptr && lower_case(name->as_text("name")) != entry.plan.manifest.name) {
            throw Error("{}: that file holds the plugin \"{}\"; use that name, or none", name->place,
                        entry.plan.manifest.name);
        }
        if (enabled != nullptr) entry.enabled = on;
        read_settings(entry, item);
        return &entry;
    }

    static void read_settings(Entry& entry, const YamlNode& item) {
        TracerPlan& plan = entry.plan;
        if (const YamlNode* node = item.find("output")) {
            const std::string& pattern = node->as_text("output");
            if (pattern.empty()) throw Error("{}: output is empty; write a path, stdout or stderr", node->place);
            plan.output.pattern = OutputPlan{lower_case(pattern)}.is_console() ? lower_case(pattern) : pattern;
            entry.output_place = node->place;
            entry.output_given = true;
        }
        if (const YamlNode* node = item.find("format")) plan.format = node->parsed("format", parse_format);
        if (const YamlNode* node = item.find("rotate")) plan.output.rotation = read_rotation(*node);
        if (const YamlNode* node = item.find("isolate")) plan.isolate = node->parsed("isolate", parse_bool);
        if (const YamlNode* node = item.find("options")) read_options(plan, *node);
    }

    void read_recording(const YamlNode& node) {
        const YamlNode* path = node.kind == YamlNode::Kind::text ? &node : node.find("output");
        if (path != &node) node.as_map("record", "key", {"output", "rotate"});
        if (path == nullptr) throw Error("{}: record needs an output, as in {{output: run.gctap}}", node.place);
        const YamlNode* rotate = node.find("rotate");
        recording_ = {path->as_text("output"),
                      rotate != nullptr ? std::optional(read_rotation(*rotate)) : std::nullopt};
        recording_place_ = path->place;
    }

    void choose_tracers() {
        std::vector<Entry> chosen;
        for (const std::string& tracer : request_->tracers) {
            Entry& entry = entry_for(std::string(trimmed(tracer)), "-t", false);
            entry.enabled = true;
            const auto same = [&](const Entry& each) { return each.plan.manifest.name == entry.plan.manifest.name; };
            if (std::none_of(chosen.begin(), chosen.end(), same)) chosen.push_back(entry);
        }
        entries_ = std::move(chosen);
    }

    void set(std::string_view setting) {
        if (setting.find('.') > setting.find('=') || !contains(setting, "=")) throw Error("write NAME.OPTION=VALUE");
        const std::string name = lower_case(eat_until(setting, '.'));
        if (Entry* entry = named(name)) return apply_setting(entry->plan, setting);
        std::vector<std::string> names;
        for (const Entry& entry : entries_) names.push_back(entry.plan.manifest.name);
        throw Error("\"{}\" is not among the plugins that are on; {}", name, suggest(name, names));
    }

    const ConfigRequest* request_;
    const Installation* installation_;
    std::vector<std::string> folders_;
    std::vector<Entry> entries_;
    std::optional<RecordingPlan> recording_;
    std::string recording_place_;
    RetentionLimit retention_;
    Selection selection_;
};

}  // namespace

TracerPlan default_plan(const Manifest& manifest) {
    TracerPlan plan{manifest, {}, {"stdout", manifest.name, manifest.extension}};
    for (const OptionSpec& option : manifest.options) {
        if (option.default_value) plan.options[option.name] = *option.default_value;
    }
    return plan;
}

void apply_setting(TracerPlan& plan, std::string_view setting) {
    const std::string name = lower_case(eat_until(setting, '='));
    for (const OptionSpec& option : plan.manifest.options) {
        if (option.name != name) continue;
        plan.options[name] = parse_value(option, setting);
        return;
    }
    throw Error("{} has no option \"{}\"; {}", plan.manifest.name, name, suggest(name, option_names(plan.manifest)));
}

std::vector<ConfigFile> read_config_files(const ConfigRequest& request, const Installation& installation) {
    if (request.file.empty() && !request.tracers.empty()) return {};
    std::string path = request.file;
    if (path.empty()) path = installation.configs + "/gctap.yaml";
    if (request.file.empty() && access(path.c_str(), F_OK) != 0) path = installation.data + "/default.yaml";
    require_trusted(path);
    const auto bytes = read_file(path, largest_config_bytes + 1);
    if (!bytes) throw system_failure("read " + path);

    std::vector<ConfigFile> files{{path, *bytes}};
    if (!request.file.empty()) return files;
    const std::string folder = installation.configs + "/conf.d";
    for (const std::string& name : list_folder(folder)) {
        if (name.starts_with('.') || !(name.ends_with(".yaml") || name.ends_with(".yml"))) continue;
        const std::string fragment = resolve(folder, name);
        files.push_back({fragment, read_file(fragment, largest_config_bytes + 1).value_or(""), true});
    }
    return files;
}

std::vector<std::string> plugin_folders(const std::vector<ConfigFile>& files) {
    std::vector<std::string> folders;
    for (const ConfigFile& file : files) {
        try {
            read_plugin_path(as_config(parse_yaml(file.path, file.bytes)), file, folders);
        } catch (const Error&) {
            if (!file.fragment) throw;
        }
    }
    return folders;
}

Config make_config(const std::vector<ConfigFile>& files, const ConfigRequest& request, const Installation& installation,
                   Console& console) {
    Draft draft(request, installation);
    for (const ConfigFile& file : files) {
        Draft merged = draft;
        try {
            if (file.fragment && access(file.path.c_str(), R_OK) != 0) throw system_failure("read " + file.path);
            require_trusted(file.path);
            merged.read(file);
            draft = std::move(merged);
        } catch (const Error& error) {
            if (!file.fragment) throw;
            console.say("warning: {}; this fragment is left out", error.what());
        }
    }
    draft.apply_flags();
    return draft.finish(console);
}

}  // namespace gctap
