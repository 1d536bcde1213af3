// What each command does once its flags are read. Each returns its exit status, or throws Error.
#pragma once

#include <gctap/events.hpp>

#include "compare/compare.h"
#include "compare/tune.h"
#include "config/config.h"

namespace gctap {

/// The flags of every command that runs plugins.
struct TraceFlags {
    ConfigRequest config;
    bool stats = false;
};

struct RunFlags : TraceFlags {
    std::vector<std::string> command;
    std::string only;
    bool fail_open = false;
    bool wait_all = false;
};

struct ReplayFlags : TraceFlags {
    std::vector<std::string> files;
    std::string from;
    std::string to;
    bool follow = false;
    bool require_whole = false;
};

struct AttachFlags : TraceFlags {
    std::optional<int> pid;
    std::optional<Ns> duration;
};

int attach_command(const AttachFlags& flags);
int attach_all_command(AttachFlags flags);
int run_command(RunFlags flags);
int replay_command(const ReplayFlags& flags);
int tune_command(const compare::TuneFlags& flags);
int check_config(const std::string& file);
int list_plugins(const ConfigRequest& request);
int show_plugin(const ConfigRequest& request, const std::string& name);
int new_plugin(const std::string& name, const std::string& language);
int check_plugin(const std::string& file, const std::vector<std::string>& settings);

}  // namespace gctap
