// The inside of a plugin's own process: a bus with one tracer, fed from a socket.
#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>

#include "bus/bus.h"
#include "isolation/frames.h"
#include "isolation/shedder.h"
#include "isolation/worker.h"
#include "system/clock.h"
#include "system/error.h"
#include "tracers/local_tracer.h"

namespace gctap {
namespace {

using Stage = Vitals::Stage;

void settle_in() {
    // If gctap is gone already, its socket says so.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "gctap-plugin");
    // A service manager signals every process of the service, but reports are still to be finished.
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGTSTP, SIGTTIN, SIGTTOU, SIGXFSZ}) {
        std::signal(signal, SIG_IGN);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    fcntl(worker_socket, F_SETFD, FD_CLOEXEC);
    close(worker_vitals);
}

class Inside {
public:
    Inside(Vitals& vitals, FILE* input) : vitals_(vitals), input_(input) {}

    /// An exception that gets this far has left the plugin's static constructors, and counts as its crash.
    Stage live() noexcept {  // NOLINT(bugprone-exception-escape)
        // What a plugin prints by itself must not land in the traced command's output.
        dup2(STDERR_FILENO, STDOUT_FILENO);
        try {
            load();
        } catch (const Error& error) {
            return because(Stage::refused, error.what());
        }
        while (!tracer_->failure()) {
            read_frame();
            ++vitals_.frames_begun;
            if (header_.kind == finish_frame) break;
            const Ns began = monotonic_now();
            obey(began > header_.deadline);
            vitals_.busy_ns += (monotonic_now() - began).count();
            vitals_.records_dropped = tracer_->account.records_dropped;
            if (!tracer_->failure()) ++vitals_.frames_done;
        }
        const auto finished = bus_.finish();
        vitals_.records_dropped = tracer_->account.records_dropped;
        return tracer_->failure() ? because(Stage::gave_up, *tracer_->failure()) : Stage::finished;
    }

private:
    struct Followed {
        Channel& channel;
        Shedder shedder;
    };

    Stage because(Stage stage, const std::string& reason) {
        reason.copy(vitals_.reason.data(), vitals_.reason.size() - 1);
        return stage;
    }

    void read_frame() {
        if (std::fread(&header_, sizeof header_, 1, input_) != 1) _exit(1);
        payload_.resize(header_.size);
        if (std::fread(payload_.data(), 1, payload_.size(), input_) != payload_.size()) _exit(1);
    }

    void load() {
        read_frame();
        auto tracer = std::make_unique<LocalTracer>(plan_from(payload_), console_, &vitals_);
        const Demand& demand = tracer->demand();
        vitals_.hooks = demand.hooks;
        vitals_.details = demand.details;
        std::size_t count = 0;
        for (const Ns period : demand.periods) {
            if (count < vitals_.periods_ns.size()) vitals_.periods_ns[count++] = period.count();
        }
        vitals_.stage = Stage::loaded;

        read_frame();
        tracer->start();
        tracer_ = tracer.get();
        bus_.add(std::move(tracer));
        vitals_.stage = Stage::running;
    }

    void obey(bool lagging) {
        gctap_event* event = decoder_.decode(header_.kind, payload_);
        if (event != nullptr) event->time_ns = header_.time.count();
        if (event != nullptr && event->hook == ProcessStart::hook) {
            processes_.emplace(header_.process,
                               Followed{bus_.open(event_cast<ProcessStart>(*event)), Shedder(tracer_->demand().hooks)});
            return;
        }
        const auto found = processes_.find(header_.process);
        if (found == processes_.end()) return;
        auto& [channel, shedder] = found->second;
        if (std::string_view bytes = payload_; header_.kind == skip_frame) {
            shedder.skip(static_cast<std::int64_t>(eat_varint(bytes).value_or(0)));
        } else if (event == nullptr) {
            channel.publish(Lost(header_.time).what(Loss::events).count(1).where("malformed"));
        } else if (!shedder.admits(*event, lagging)) {
            vitals_.events_dropped += shedder.take_dropped();
        } else {
            if (const auto news = shedder.take_news(header_.time)) channel.publish(*news);
            if (event->hook != ProcessEnd::hook) return channel.publish(*event);
            bus_.close(channel, event_cast<ProcessEnd>(*event));
            processes_.erase(found);
        }
    }

    Vitals& vitals_;
    FILE* input_;
    /// It waits for its readers, as a queue would be lost in a crash. Meanwhile, cycles are dropped and counted.
    Console console_{Pace::replay};
    Bus bus_;
    LocalTracer* tracer_ = nullptr;
    std::map<std::int64_t, Followed> processes_;
    FrameHeader header_{};
    std::string payload_;
    Decoder decoder_;
};

}  // namespace

int run_worker() {
    const Mapping memory = map_shared(worker_vitals, sizeof(Vitals), PROT_READ | PROT_WRITE);
    FILE* input = fdopen(worker_socket, "r");
    if (!memory || input == nullptr) throw Error("{} is for gctap's own use", worker_command);
    settle_in();
    Vitals& vitals = *reinterpret_cast<Vitals*>(memory.get());
    const Stage last = Inside(vitals, input).live();
    std::fflush(nullptr);
    vitals.stage = last;
    _exit(0);
}

}  // namespace gctap
