#include "compare/traced_command.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <gctap/text.hpp>
#include <iterator>
#include <sstream>

#include "compare/wording.h"
#include "system/error.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap::compare {
namespace {

std::vector<std::string> last_lines_of(const std::string& file) {
    constexpr std::size_t most_lines = 5;
    constexpr std::streamoff most_bytes = 2000;
    std::ifstream output(file, std::ios::ate);
    output.seekg(std::max<std::streamoff>(0, output.tellg() - most_bytes));
    std::vector<std::string> lines;
    for (std::string line; std::getline(output, line);) {
        if (!trimmed(line).empty()) lines.emplace_back(trimmed(line));
        if (lines.size() > most_lines) lines.erase(lines.begin());
    }
    return lines;
}

/// A runtime's warnings change with its flags, as do the lines of its log, which have brackets.
bool is_programs_own(const std::string& line) {
    return !line.starts_with("gctap: ") && !contains(line, "[") && !contains(line, "VM warning: ");
}

std::vector<std::string> words_in(const std::string& line) {
    std::istringstream words(line);
    return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace

std::string TracedRun::ending() const {
    if (timed_out) return "was stopped, as it had not ended after " + fixed(in_seconds(elapsed), 0) + " s";
    if (WIFSIGNALED(status))
        return fmt::format("died of signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
    return fmt::format("exited with status {}", WEXITSTATUS(status));
}

bool TracedRun::ran_out_of_memory() const { return std::ranges::any_of(processes, &Measurement::ran_out_of_memory); }

std::string TracedRun::closing_words() const {
    const auto line = std::find_if(last_lines.rbegin(), last_lines.rend(), is_programs_own);
    if (line == last_lines.rend()) return "";
    std::vector<std::string> closing;
    for (std::string& word : words_in(*line)) {
        const bool has_digit = word.find_first_of("0123456789") != std::string::npos;
        if (has_digit && !closing.empty()) break;
        if (!has_digit) closing.push_back(std::move(word));
    }
    return joined(closing, " ");
}

Measurement TracedRun::of_runtime(std::string_view runtime) const {
    Measurement all;
    for (const Measurement& process : processes) {
        if (process.runtime == runtime) all.add(process);
    }
    all.values["elapsed_ms"] = in_ms(elapsed);
    all.values["cpu_ms"] = in_ms(cpu);
    all.values["max_resident_bytes"] = static_cast<double>(max_resident_bytes);
    return all;
}

TracedCommand::TracedCommand(std::vector<std::string> command) : command_(std::move(command)) {
    if (is_regular_file("/dev/stdin")) input_start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
}

TracedRun TracedCommand::diagnose() { return run({"--tracers=summary,doctor"}, {}, std::nullopt); }

TracedRun TracedCommand::predict(double max_stopped_percent) {
    return run({"--tracers=summary,sizing", "--set=sizing.steps=32", "--set=sizing.from=4MB", "--set=sizing.to=1024GB",
                fmt::format("--set=sizing.max_stopped_percent={}", max_stopped_percent)},
               {}, std::nullopt);
}

TracedRun TracedCommand::measure(const Environment& environment, std::optional<Ns> time_limit) {
    return run({"--tracers=summary,mmu", "--set=mmu.interval=0", "--set=mmu.windows=100ms,1s"}, environment,
               time_limit);
}

bool TracedCommand::printed(const std::string& words) const {
    std::ifstream output(runner_.path("output"));
    for (std::string line; std::getline(output, line);) {
        if (contains(joined(words_in(line), " "), words)) return true;
    }
    return false;
}

TracedRun TracedCommand::run(std::vector<std::string> flags, const Environment& environment,
                             std::optional<Ns> time_limit) {
    const std::string folder = runner_.path("records");
    std::filesystem::remove_all(folder);
    Runner::Job job{std::move(flags), "output", "output", input_start_.has_value(), environment, time_limit};
    job.arguments.insert(job.arguments.begin(), {"run", "--format=json", "--output=" + folder});
    job.arguments.emplace_back("--");
    job.arguments.insert(job.arguments.end(), command_.begin(), command_.end());
    if (input_start_) lseek(STDIN_FILENO, *input_start_, SEEK_SET);

    TracedRun run{runner_.run(job), {}, last_lines_of(runner_.path(job.output))};
    if (run.timed_out) return run;
    std::stringstream records;
    for (const std::string& name : list_folder(folder))
        records << read_file(resolve(folder, name), SIZE_MAX).value_or("");
    run.processes = read_measurements(records);
    return run;
}

}  // namespace gctap::compare
