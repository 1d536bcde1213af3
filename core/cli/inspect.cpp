// The commands that look at plugins and configs, and trace nothing.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <gctap/text.hpp>

#include "cli/commands.h"
#include "cli/lineup.h"
#include "config/values.h"
#include "loader/catalogue.h"
#include "system/error.h"

namespace gctap {
namespace {

Catalogue catalogue_for(const ConfigRequest& request) {
    const Installation installation = Installation::find();
    return {plugin_folders(read_config_files(request, installation)), installation.plugins};
}

}  // namespace

int check_config(const std::string& file) {
    Console console(Pace::replay);
    Bus bus;
    const Lineup lineup(bus, console, {file}, Installation::find(), true);
    const std::vector<std::string> names = lineup.names();
    fmt::print("{} is valid, and turns on {}\n", file.empty() ? "the config" : printable(file),
               names.empty() ? "nothing" : fmt::to_string(fmt::join(names, ", ")));
    return 0;
}

int list_plugins(const ConfigRequest& request) {
    const Catalogue catalogue = catalogue_for(request);
    for (const auto& [name, path] : catalogue.all()) {
        try {
            const Manifest plugin = catalogue.find(name);
            fmt::print("{:<14} {:<7} {}\n", plugin.name, printable(plugin.version), printable(plugin.description));
        } catch (const Error& error) {
            fmt::print("{:<14} {:<7} cannot be used: {}\n", printable(name), "-", printable(error.what()));
        }
    }
    return 0;
}

int show_plugin(const ConfigRequest& request, const std::string& name) {
    const Catalogue catalogue = catalogue_for(request);
    const Manifest plugin = catalogue.find(name);
    fmt::print("{} {}: {}\n\n", plugin.name, printable(plugin.version), printable(plugin.description));
    fmt::print("File:     {}\n", printable(plugin.path));
    fmt::print("SDK:      {}.{}\n", GCTAP_ABI_MAJOR, plugin.abi_minor);
    fmt::print("Runs:     {}\n",
               catalogue.is_shipped(plugin) ? "with gctap's other plugins" : "in a process of its own");
    fmt::print("Hooks:    {}\n", printable(fmt::to_string(fmt::join(plugin.hooks, ", "))));
    fmt::print("Options:{}\n", plugin.options.empty() ? "  none" : "");
    for (const OptionSpec& option : plugin.options) {
        const std::string value = option.default_value ? value_text(option, *option.default_value) : "";
        fmt::print("  {} ({}; {})\n      {}\n", option.name, printable(type_text(option)),
                   value.empty() ? "no default" : "default " + printable(value), printable(option.help));
    }
    return 0;
}

}  // namespace gctap
