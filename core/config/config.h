// From config files and flags to the list of plugins to run.
#pragma once

#include <map>

#include "config/selection.h"
#include "loader/manifest.h"
#include "output/destination.h"
#include "system/files.h"

namespace gctap {

/// One plugin, ready to load.
struct TracerPlan {
    Manifest manifest;
    std::map<std::string, Value> options;  ///< defaults included
    OutputPlan output;
    std::uint32_t format = GCTAP_FORMAT_TEXT;
    bool isolate = false;

    bool operator==(const TracerPlan&) const = default;
};

struct PlannedTracer {
    TracerPlan plan;
    std::string place;      ///< where it was asked for, for messages
    bool optional = false;  ///< it comes from a fragment, so failing to load is only a warning
};

struct RecordingPlan {
    std::string path;
    std::optional<Rotation> rotation;

    bool operator==(const RecordingPlan&) const = default;
};

struct Config {
    std::vector<PlannedTracer> tracers;
    std::optional<RecordingPlan> recording;
    Selection selection;
};

/// What the user asked for on the command line.
struct ConfigRequest {
    std::string file;
    std::vector<std::string> tracers;
    std::vector<std::string> settings;  ///< NAME.OPTION=VALUE
    std::string output_folder;
    std::string format;
    std::string record;
    std::string default_output = "stdout";
    /// The exit status is a command's, so an output that cannot be written does not change it.
    bool wraps_command = false;
};

struct ConfigFile {
    std::string path;
    std::string bytes;
    bool fragment = false;

    bool operator==(const ConfigFile&) const = default;
};

/// The files that a request stands for, as they are now. Throws Error if the main one cannot be read or trusted.
std::vector<ConfigFile> read_config_files(const ConfigRequest& request, const Installation& installation);

/// Throws Error, with the place of the fault. A fragment with a fault is left out, with a warning.
Config make_config(const std::vector<ConfigFile>& files, const ConfigRequest& request, const Installation& installation,
                   Console& console);

/// The `plugin_path` of these files.
std::vector<std::string> plugin_folders(const std::vector<ConfigFile>& files);

/// A plan with every default.
TracerPlan default_plan(const Manifest& manifest);

/// Sets one option from "OPTION=VALUE". Throws Error.
void apply_setting(TracerPlan& plan, std::string_view setting);

}  // namespace gctap
