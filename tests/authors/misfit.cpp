// A plugin that writes down what it is given, and misbehaves as its name says: "FAULT-MOMENT", such as "spin-load".
// Tests write that name into a copy of the built file, so that one build serves them all.
#include <unistd.h>

#include <csignal>
#include <gctap/plugin.hpp>
#include <stdexcept>

namespace {

constexpr char own_name[] = "misfit-with-room-for-a-name";

/// The fault to commit at this moment; empty for none.
std::string_view fault_at(std::string_view moment) {
    const char* volatile patched = own_name;
    const std::string_view name = patched;
    const std::size_t dash = name.find('-');
    return name.substr(dash + 1) == moment ? name.substr(0, dash) : "";
}

void misbehave(std::string_view moment) {
    const std::string_view fault = fault_at(moment);
    if (fault == "segv") {
        std::signal(SIGSEGV, SIG_DFL);  // A sanitizer would report it.
        raise(SIGSEGV);
    }
    if (fault == "abort") std::abort();
    if (fault == "throw") throw std::runtime_error("on purpose");
    if (fault == "exit") std::exit(0);
    if (fault == "sleep") sleep(1000);
    if (fault == "slow") usleep(50'000);
    if (fault == "meddle") std::printf("read %d from stdin\n", std::getchar());
    for (volatile bool spinning = fault == "spin"; spinning;) {
    }
}

struct Statics {
    Statics() { misbehave("load"); }
    ~Statics() noexcept(false) { misbehave("unload"); }  // NOLINT(bugprone-exception-escape)
} statics;

class Misfit {
public:
    static constexpr gctap::Option label{"label", "none", "Written at the start"};

    explicit Misfit(gctap::Host& host) : host_(host), out_(host.output()) { misbehave("create"); }
    ~Misfit() noexcept(false) {  // NOLINT(bugprone-exception-escape)
        if (!host_.trial()) misbehave("destroy");
    }

    void on(const gctap::ProcessStart& /*start*/) { out_.line("process_start " + host_.get(label)); }
    void on(const gctap::CycleStart& cycle) { note("cycle_start", cycle.cycle()); }
    void on(const gctap::CycleEnd& cycle) { note("cycle_end", cycle.cycle()); }
    void on(const gctap::ProcessEnd& /*end*/) { out_.line("process_end"); }

    void on(const gctap::Lost& lost) {
        note("lost", lost.count());
        misbehave("lost");
    }

    void on(const gctap::PauseEnd& pause) {
        note("pause_end", pause.cycle());
        misbehave("always");
        if (pause.cycle() != 2) return;
        if (fault_at("run") == "fail") {
            host_.fail_run("over budget");
            std::abort();
        }
        misbehave("run");
    }

private:
    void note(const std::string& what, std::int64_t number) const { out_.line(what + " " + std::to_string(number)); }

    gctap::Host host_;
    gctap::Output out_;
};

}  // namespace

GCTAP_PLUGIN(Misfit, own_name, "1.0", "Misbehaves", Misfit::label)
