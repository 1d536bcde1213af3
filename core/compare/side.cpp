#include "compare/side.h"

#include <sys/wait.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <gctap/text.hpp>

#include "compare/compare.h"
#include "system/error.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap::compare {
namespace {

std::string_view without_compression(std::string_view name) {
    for (const std::string_view suffix : {".gz", ".bz2", ".xz", ".zst"}) {
        if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
    }
    return name;
}

/// "gc.log" of "gc.log.3" or "gc.log.3.current"; any other name as it is.
std::string_view without_part_number(std::string_view name) {
    const std::string_view numbered = name.ends_with(".current") ? name.substr(0, name.rfind('.')) : name;
    const std::size_t dot = numbered.find_last_not_of("0123456789");
    const bool has_number = dot != std::string_view::npos && dot + 1 < numbered.size() && numbered[dot] == '.';
    return has_number ? numbered.substr(0, dot) : name;
}

/// A log shows the time only up to its last line, so this one says nothing of how its program ran.
bool is_only_a_header(const Measurement& process) {
    return process.title.empty() && !process.ending_known && process.duration_ms < 1000 &&
           !process.values.contains("pause_p50_ms") && !process.values.contains("heap_after_gc_bytes");
}

}  // namespace

std::vector<Files> group_rotated(const std::vector<std::string>& names) {
    // Without the part that is still written, "run.1" and "run.2" are taken to be two runs.
    std::set<std::string_view> written;
    for (const std::string& name : names) {
        const std::string_view plain = without_compression(name);
        written.insert(plain.ends_with(".current") ? without_part_number(plain) : plain);
    }
    std::map<std::string_view, Files> groups;
    for (const std::string& name : names) {
        const std::string_view stem = without_part_number(without_compression(name));
        groups[written.contains(stem) ? stem : std::string_view(name)].push_back(name);
    }
    std::vector<Files> all;
    all.reserve(groups.size());
    for (auto& [stem, files] : groups) all.push_back(std::move(files));
    return all;
}

void Replayer::say_once(const std::string& line) {
    if (said_.insert(line).second) fmt::print(stderr, "gctap: {}\n", printable(line));
}

std::string Replayer::replay(const std::vector<std::string>& flags, const Files& files) {
    Runner::Job job{{"replay", "--require-whole"}};
    for (const auto& words : {flags, window_, {"--"}, files}) {
        job.arguments.insert(job.arguments.end(), words.begin(), words.end());
    }
    const int status = runner_.run(job).status;
    if (WIFSIGNALED(status)) throw Error("the replay of {} died: {}", files[0], strsignal(WTERMSIG(status)));
    std::vector<std::string> messages;
    std::ifstream errors(runner_.path(job.errors));
    for (std::string line; std::getline(errors, line);) {
        std::string_view message = line;
        eat(message, "gctap: ");
        if (!message.starts_with("Run with --help")) messages.emplace_back(message);
    }
    was_whole_ = WEXITSTATUS(status) != input_not_whole;
    const bool failed = status != 0 && was_whole_;
    for (std::size_t i = 0; i + (failed ? 1 : 0) < messages.size(); ++i) say_once(messages[i]);
    if (failed) throw Error("{}", messages.empty() ? "cannot replay " + files[0] : messages.back());
    return runner_.path(job.output);
}

void Replayer::add_runs(Side& side, const Files& files) {
    std::ifstream records(replay({"--format=json", "--tracers=summary,mmu,doctor,sites", "--set=mmu.interval=0",
                                  "--set=mmu.windows=100ms,1s", "--set=sites.depth=1", "--set=sites.top=1000"},
                                 files));
    const std::vector<Measurement> processes = read_measurements(records);
    if (processes.empty()) {
        throw Error("{} holds no process to compare{}", files[0], window_.empty() ? "" : " between --from and --to");
    }
    if (std::ranges::all_of(processes, is_only_a_header)) throw Error("{} holds no collection to compare", files[0]);
    if (!was_whole_) side.cut_off.push_back(files[0]);
    side.runs += processes.front().title.empty() ? processes.size() : 1;
    // A recording is one run of a command, which may start many processes. Each process in a log is a run of its own.
    std::set<std::string> titles;
    for (const Measurement& process : processes) {
        Program& program = side.programs[process.title];
        if (titles.insert(process.title).second || process.title.empty()) {
            program.runs.emplace_back();
            program.sources.push_back(files);
        }
        program.runs.back().add(process);
    }
}

Side Replayer::read_side(const std::string& path) {
    Side side;
    std::error_code ignored;
    if (!std::filesystem::is_directory(path, ignored)) {
        add_runs(side, {path});
        return side;
    }
    std::vector<std::string> names = list_folder(path);
    std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
    for (Files& files : group_rotated(names)) {
        for (std::string& file : files) file = std::filesystem::path(path) / file;
        try {
            add_runs(side, files);
        } catch (const Error& error) {
            say_once(fmt::format("{}; it is left out", error.what()));
            side.left_out.push_back(files[0]);
        }
    }
    if (side.programs.empty()) throw Error("found no run to compare in the folder {}", path);
    return side;
}

}  // namespace gctap::compare
