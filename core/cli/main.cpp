#include <CLI/CLI.hpp>
#include <csignal>
#include <gctap/text.hpp>

#include "cli/commands.h"
#include "cli/heap.h"
#include "cli/module.h"
#include "cli/runtimes.h"
#include "cli/top.h"
#include "cli/tracing_child.h"
#include "config/values.h"
#include "host/attach_worker.h"
#include "isolation/frames.h"
#include "isolation/worker.h"
#include "system/error.h"
#include "system/suggest.h"

namespace gctap {
namespace {

constexpr int bad_input = 1;
constexpr int bad_usage = 2;

using Action = std::function<int()>;

/// Stderr is the traced program's too, so even a last word must say whose it is. Memory may have run out.
[[noreturn]] void give_up() {
    try {
        if (const auto thrown = std::current_exception()) std::rethrow_exception(thrown);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "gctap: cannot go on: %s\n", error.what());
    } catch (...) {
        std::fputs("gctap: cannot go on: an unknown exception\n", stderr);
    }
    std::abort();
}

void add_config_flag(CLI::App& command, ConfigRequest& request) {
    command
        .add_option("-c,--config", request.file, "The plugins to load; else /etc/gctap/gctap.yaml, else default.yaml")
        ->type_name("FILE");
}

void add_trace_flags(CLI::App& command, TraceFlags& flags) {
    ConfigRequest& request = flags.config;
    add_config_flag(command, request);
    command.add_option("-t,--tracers", request.tracers, "Just these plugins, by name or by path to a .so")
        ->type_name("A,B")
        ->delimiter(',')
        ->allow_extra_args(false);
    command.add_option("-s,--set", request.settings, "One plugin option")
        ->type_name("NAME.OPT=V")
        ->allow_extra_args(false);
    command.add_option("-o,--output", request.output_folder, "Each plugin writes DIR/NAME-PID.EXT")->type_name("DIR");
    command.add_option("--format", request.format, "The form of every plugin's output")
        ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
    command.add_option("--record", request.record, "Also keep the events, for replay")->type_name("FILE");
    command.add_flag("--stats", flags.stats, "At the end, say what each plugin cost and dropped");
}

std::vector<std::string> command_of(const CLI::App& parsed, const std::vector<std::string>& after_dashes) {
    std::vector<std::string> command = parsed.remaining();
    if (!command.empty() && command[0].starts_with('-')) throw CLI::ExtrasError({command[0]});
    const bool dashes_are_ours = command.empty() && !after_dashes.empty();
    command.insert(command.end(), after_dashes.begin() + (dashes_are_ours ? 1 : 0), after_dashes.end());
    if (command.empty()) throw CLI::RequiredError("A command, as in \"gctap " + parsed.get_name() + " -- java App\",");
    return command;
}

void add_run(CLI::App& app, Action& action, const std::vector<std::string>& after_dashes) {
    const auto flags = std::make_shared<RunFlags>();
    CLI::App& run = *app.add_subcommand("run", "Trace a command and every runtime that it starts");
    add_trace_flags(run, *flags);
    flags->config.wraps_command = true;
    std::vector<std::string> names;
    for (const Runtime& runtime : runtimes()) {
        if (runtime.inject != nullptr) names.emplace_back(runtime.name);
    }
    run.add_option("--only", flags->only, "Inject this runtime's probe alone")
        ->transform(CLI::IsMember(names, CLI::ignore_case));
    run.add_flag("--fail-open", flags->fail_open, "If gctap cannot start, say why and run the command untraced");
    run.add_flag("--wait-all", flags->wait_all, "Also wait for traced processes that outlive the command");
    run.prefix_command();
    run.footer(
        "The command comes last, after --. Examples:\n"
        "  gctap run -- java -jar app.jar\n"
        "  gctap run -t summary,mmu -s mmu.interval=1s -- ./start.sh\n"
        "  gctap run -o traces --format json -- node server.js");
    run.callback([&run, &action, &after_dashes, flags] {
        flags->command = command_of(run, after_dashes);
        action = [flags] { return run_command(*flags); };
    });
}

void add_attach(CLI::App& app, Action& action) {
    const auto flags = std::make_shared<AttachFlags>();
    CLI::App& attach = *app.add_subcommand(
        "attach", "Trace a running " + attachable_kinds() + ", or join the gctap that traces a process, until Ctrl-C");
    add_trace_flags(attach, *flags);
    const auto set_duration = [flags](const std::string& text) {
        try {
            flags->duration = parse_duration(text);
        } catch (const Error& error) {
            throw CLI::ValidationError("--duration", error.what());
        }
    };
    attach.add_option_function<std::string>("--duration", set_duration, "Detach after this long")->type_name("30s");
    CLI::Option* all = attach.add_flag("--all")->description(
        "Follow every process that the config selects; host.yaml unless one is given");
    attach.add_option("PID", flags->pid, "The process; without it, list those that can be attached")
        ->check(CLI::PositiveNumber.description(""))
        ->excludes(all);
    attach.footer(
        "Examples:\n"
        "  gctap attach\n"
        "  gctap attach --duration 30s 4242\n"
        "  gctap attach -t doctor --record incident.gctap 4242\n"
        "  gctap attach --all");
    attach.callback([&action, flags, all] {
        action = [flags, all] { return all->count() > 0 ? attach_all_command(*flags) : attach_command(*flags); };
    });
}

void add_replay(CLI::App& app, Action& action) {
    const auto flags = std::make_shared<ReplayFlags>();
    CLI::App& replay = *app.add_subcommand("replay", "Run the plugins on a recording, a GC log or a .jfr file");
    add_trace_flags(replay, *flags);
    replay.add_option("--from", flags->from, "Begin at this time: 30s after the start, 16:18:52, or RFC 3339")
        ->type_name("TIME");
    replay.add_option("--to", flags->to, "End at this time")->type_name("TIME");
    replay.add_flag("--follow", flags->follow, "Read on as the file grows and rotates, and report on Ctrl-C");
    replay.add_flag("--require-whole", flags->require_whole)->group("");  // for `gctap compare`
    replay.add_option("FILE", flags->files, "Files in any order, archives or folders of them, or - for stdin")
        ->required();
    replay.footer(
        "Examples:\n"
        "  gctap replay gc.log*\n"
        "  gctap replay --from 16:18 --to 16:20 gc.log*\n"
        "  gctap replay --follow -t prometheus gc.log\n"
        "  gctap replay -t mmu -s mmu.interval=1min run.gctap\n"
        "  kubectl logs app | gctap replay -t summary -");
    replay.callback([&action, flags] { action = [flags] { return replay_command(*flags); }; });
}

void add_top(CLI::App& app, Action& action) {
    const auto flags = std::make_shared<TopFlags>();
    CLI::App& top = *app.add_subcommand("top", "Show every JVM and every traced process, worst first");
    top.add_flag("--once", flags->once, "Print one table, and exit");
    top.add_option_function<std::string>(
           "--format", [flags](const std::string& format) { flags->json = format == "json"; }, "The form of the table")
        ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
    top.add_option("PID", flags->pids, "Just these; with one, print a row each second")
        ->check(CLI::PositiveNumber.description(""));
    top.callback([&action, flags] {
        action = [flags] { return module_entry<decltype(gctap_top)>("top", "gctap_top")(*flags); };
    });
}

void add_heap(CLI::App& app, Action& action) {
    const auto flags = std::make_shared<HeapFlags>();
    CLI::App& heap = *app.add_subcommand("heap", "Say who holds the memory, in a heap dump or a running process");
    heap.add_option("--baseline", flags->baseline, "Rank by growth since this earlier dump")->type_name("FILE");
    heap.add_option("--html", flags->html, "Also draw what retains what on one page")->type_name("FILE");
    heap.add_option("--keep", flags->keep, "Keep a running process's dump under this name")->type_name("FILE");
    heap.add_option("--dir", flags->folder, "Where a running process writes its dump; /tmp unless given")
        ->type_name("DIR");
    heap.add_option_function<std::string>(
            "--format", [flags](const std::string& format) { flags->json = format == "json"; },
            "The form of the output")
        ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
    heap.add_option("--as-event-for", flags->event_for)->group("");  // for a gctap that traces
    heap.add_option("FILE|PID", flags->source,
                    "A dump of HotSpot, V8 or Ruby; or a HotSpot JVM, or a traced Node or CPython")
        ->required();
    heap.footer(
        "Examples:\n"
        "  gctap heap java_pid4242.hprof\n"
        "  gctap heap --keep monday.dump 4242\n"
        "  gctap heap --baseline monday.dump --html heap.html 4242");
    heap.callback([&action, flags] {
        action = [flags] { return module_entry<decltype(gctap_heap)>("heap", "gctap_heap")(*flags); };
    });
}

void add_compare(CLI::App& app, Action& action) {
    const auto flags = std::make_shared<compare::CompareFlags>();
    CLI::App& command = *app.add_subcommand("compare", "Say whether GC is better or worse than it was");
    command.add_option("--from", flags->from, "Leave out what came before this time, such as start-up")
        ->type_name("TIME");
    command.add_option("--to", flags->to, "Leave out what came after this time")->type_name("TIME");
    command.add_option("--html", flags->html, "Also draw both sides on one page")->type_name("FILE");
    command.add_flag("--fail-on-worse", flags->fail_on_worse, "Exit with 1 if GC got worse, or could not be checked");
    command.add_option("--format", flags->format, "The form of the output")
        ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
    command.add_option("BEFORE", flags->before, "A recording, a GC log or a .jfr file, or a folder of repeated runs")
        ->required();
    command.add_option("AFTER", flags->after, "Likewise")->required();
    command.footer(
        "Examples:\n"
        "  gctap compare --from 30s g1.log zgc.log\n"
        "  gctap compare --fail-on-worse baseline/ today/");
    command.callback([&action, flags] { action = [flags] { return compare::compare_command(*flags); }; });
}

void add_tune(CLI::App& app, Action& action, const std::vector<std::string>& after_dashes) {
    const auto flags = std::make_shared<compare::TuneFlags>();
    CLI::App& tune =
        *app.add_subcommand("tune", "Try remedies and flags, or find the smallest heap, on a command that ends");
    tune.add_option("--runs", flags->runs, "How often to run each trial; 3 unless given")
        ->type_name("N")
        ->check(CLI::Range(1, 1000).description(""));
    CLI::Option* smallest = tune.add_flag("--smallest", flags->smallest, "Find the smallest heap that meets the goal");
    const auto set_stopped = [flags](const std::string& text) {
        double& percent = flags->max_stopped_percent;
        const bool is_number =
            CLI::detail::lexical_cast(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)), percent);
        if (!is_number || !(percent >= 0.01 && percent <= 100))
            throw CLI::ValidationError("--max-stopped", "give a percentage from 0.01 to 100, such as 2.5");
    };
    tune.add_option_function<std::string>("--max-stopped", set_stopped, "The goal for the time stopped; 5 unless given")
        ->type_name("PERCENT")
        ->needs(smallest);
    const auto set_pause = [flags](const std::string& text) {
        try {
            flags->max_pause = parse_duration(text);
        } catch (const Error& error) {
            throw CLI::ValidationError("--max-pause", error.what());
        }
    };
    tune.add_option_function<std::string>("--max-pause", set_pause, "A goal for the longest pause too")
        ->type_name("TIME")
        ->needs(smallest);
    tune.add_option("--try", flags->tries, "A trial of your own: a runtime's flags or variables, or code for CPython")
        ->type_name("FLAGS")
        ->excludes(smallest)
        ->allow_extra_args(false);
    tune.add_option("--format", flags->format, "The form of the output")
        ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
    tune.prefix_command();
    tune.footer(
        "The command comes last, after --. Examples:\n"
        "  gctap tune -- mvn -q package\n"
        "  gctap tune --smallest --max-stopped 3 -- ./load-test.sh\n"
        "  gctap tune --try -XX:+UseZGC --try \"-Xms2g -Xmx2g\" -- ./load-test.sh\n"
        "  gctap tune --runs 5 --try \"gc.set_threshold(50000)\" -- pylint src");
    tune.callback([&tune, &action, &after_dashes, flags] {
        flags->command = command_of(tune, after_dashes);
        action = [flags] { return tune_command(*flags); };
    });
}

void add_plugins(CLI::App& app, Action& action) {
    struct Flags {
        ConfigRequest config;
        std::string name;
        std::string language = "c++";
    };
    const auto flags = std::make_shared<Flags>();
    CLI::App& plugins =
        *app.add_subcommand("plugins", "List, describe, write and check plugins")->require_subcommand(1);

    CLI::App& list = *plugins.add_subcommand("list", "List the plugins that can be asked for by name");
    add_config_flag(list, flags->config);
    list.callback([&action, flags] { action = [flags] { return list_plugins(flags->config); }; });

    CLI::App& show = *plugins.add_subcommand("show", "Describe a plugin and its options");
    add_config_flag(show, flags->config);
    show.add_option("NAME", flags->name, "A name, or a path to a .so")->required();
    show.callback([&action, flags] { action = [flags] { return show_plugin(flags->config, flags->name); }; });

    CLI::App& create = *plugins.add_subcommand("new", "Write a plugin's project in ./NAME, ready to build");
    create.add_option("NAME", flags->name, "Lower-case letters, digits, - and _")->required();
    create.add_option("--lang", flags->language, "Its language; c++ unless given")
        ->transform(CLI::IsMember({"c", "c++"}, CLI::ignore_case));
    create.callback([&action, flags] { action = [flags] { return new_plugin(flags->name, flags->language); }; });

    CLI::App& check = *plugins.add_subcommand("check", "Check a plugin's manifest, and try it on hard events");
    check.add_option("FILE", flags->name, "The plugin's .so")->required();
    check.add_option("-s,--set", flags->config.settings, "One of its options")
        ->type_name("OPT=V")
        ->allow_extra_args(false);
    check.callback(
        [&action, flags] { action = [flags] { return check_plugin(flags->name, flags->config.settings); }; });
}

void add_config(CLI::App& app, Action& action) {
    const auto file = std::make_shared<std::string>();
    CLI::App& config = *app.add_subcommand("config", "Work with config files")->require_subcommand(1);
    CLI::App& check = *config.add_subcommand("check", "Check a config, its plugins and its outputs");
    check.add_option("FILE", *file, "The config; else the one that run would use, with its fragments");
    check.callback([&action, file] { action = [file] { return check_config(*file); }; });
}

/// CLI11 says only that a subcommand is required, when the user has misspelt one.
void require_known_commands(const CLI::App& app, std::span<const std::string> words, const std::string& typed) {
    std::vector<std::string> names;
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    if (names.empty() || words.empty() || words[0].starts_with('-')) return;
    if (std::count(names.begin(), names.end(), words[0]) == 0) {
        throw CLI::ValidationError(
            fmt::format("{} has no command \"{}\"; {}", typed, printable(words[0]), suggest(words[0], names)));
    }
    require_known_commands(*app.get_subcommand(words[0]), words.subspan(1), typed + " " + words[0]);
}

/// What was printed may still be in a buffer, and a command whose output was not written has failed.
int after_flushing(int status) {
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    fmt::print(stderr, "gctap: {}\n", system_failure("write to stdout").what());
    return bad_input;
}

int dispatch(std::vector<std::string> arguments) {
    // The command is kept from CLI11, which would read meaning into its words.
    const bool is_run = !arguments.empty() && arguments[0] == "run";
    const bool has_command = is_run || (!arguments.empty() && arguments[0] == "tune");
    const auto dashes = has_command ? std::find(arguments.begin(), arguments.end(), "--") : arguments.end();
    const std::vector<std::string> after_dashes(dashes, arguments.end());
    arguments.erase(dashes, arguments.end());

    CLI::App app("Shows what a garbage collector does to a real, unmodified program.", "gctap");
    app.set_version_flag("--version", "gctap " GCTAP_VERSION);
    app.require_subcommand(1);
    Action action;
    add_run(app, action, after_dashes);
    add_attach(app, action);
    add_replay(app, action);
    add_top(app, action);
    add_heap(app, action);
    add_compare(app, action);
    add_tune(app, action, after_dashes);
    add_plugins(app, action);
    add_config(app, action);
    // A command would inherit a footer that was set before it.
    app.footer(
        "Examples:\n"
        "  gctap run -- java -jar app.jar\n"
        "  gctap plugins show mmu\n"
        "  gctap run --help");
    try {
        if (!arguments.empty() && arguments[0] == worker_command) return run_worker();
        if (!arguments.empty() && arguments[0] == attach_worker_command)
            return run_attach_worker(runtimes(), std::span(arguments).subspan(1));
        require_known_commands(app, arguments, "gctap");
        std::reverse(arguments.begin(), arguments.end());
        app.parse(arguments);
        return after_flushing(action());
    } catch (const CLI::ParseError& error) {
        if (app.exit(error) == 0) return after_flushing(0);
        return is_run ? cannot_start : bad_usage;
    } catch (const std::exception& error) {
        fmt::print(stderr, "gctap: {}\n", printable(error.what()));
        return is_run ? cannot_start : bad_input;
    }
}

}  // namespace
}  // namespace gctap

// NOLINTNEXTLINE(bugprone-exception-escape): only a fault in the declaration of the flags above could throw.
int main(int argc, char** argv) {
    std::set_terminate(gctap::give_up);
    // A write past `ulimit -f` then fails like any other. Unlike SIG_IGN, a handler is not passed on to a command.
    if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
    return gctap::dispatch({argv + 1, argv + argc});
}
