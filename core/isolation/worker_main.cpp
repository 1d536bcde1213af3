// The inside of a plugin's own process: a bus with one tracer, fed from a socket.
#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>

#include "bus/bus.h"
#include "isolation/frames.h"
#include "isolation/shedder.h"
#include "isolation/worker.h"
#include "output/inherited.h"
#include "system/clock.h"
#include "system/error.h"
#include "tracers/local_tracer.h"

namespace gctap {
namespace {

using Stage = WorkerStatus::Stage;

void prepare_process() {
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
    fcntl(worker_socket_fd, F_SETFD, FD_CLOEXEC);
    close(worker_status_fd);
}

class WorkerLoop {
public:
    WorkerLoop(WorkerStatus& status, FILE* input) : status_(status), input_(input) {}

    /// An exception that gets this far has left the plugin's static constructors, and counts as its crash.
    Stage run() noexcept {  // NOLINT(bugprone-exception-escape)
        try {
            load();
        } catch (const Error& error) {
            return ended_as(Stage::refused, error.what());
        }
        while (!tracer_->failure()) {
            read_frame();
            ++status_.frames_begun;
            if (header_.kind == finish_frame) break;
            const Ns began = monotonic_now();
            handle_frame(began > header_.deadline);
            status_.busy_ns += (monotonic_now() - began).count();
            report_output();
            if (!tracer_->failure()) ++status_.frames_done;
        }
        const auto finished = bus_.finish();
        report_output();
        return tracer_->failure() ? ended_as(Stage::gave_up, *tracer_->failure()) : Stage::finished;
    }

private:
    struct Followed {
        Channel& channel;
        Shedder shedder;
    };

    Stage ended_as(Stage stage, const std::string& reason) {
        reason.copy(status_.reason.data(), status_.reason.size() - 1);
        return stage;
    }

    void report_output() {
        status_.records_dropped = tracer_->account.records_dropped;
        status_.failed_write = console_.failed_write() ? 1 : 0;
    }

    void read_frame() {
        if (std::fread(&header_, sizeof header_, 1, input_) != 1) _exit(1);
        payload_.resize(header_.size);
        if (std::fread(payload_.data(), 1, payload_.size(), input_) != payload_.size()) _exit(1);
    }

    void load() {
        read_frame();
        TracerPlan plan = plan_from(payload_);
        if (!InheritedDescriptors().release({plan.output.pattern})) console_.follow_stdout();
        // What a plugin prints by itself must not land in the traced command's output.
        dup2(STDERR_FILENO, STDOUT_FILENO);
        auto tracer = std::make_unique<LocalTracer>(std::move(plan), console_, &status_);
        const Demand& demand = tracer->demand();
        status_.hooks = demand.hooks;
        status_.details = demand.details;
        status_.requires_tracing = tracer->requires_tracing() ? 1 : 0;
        std::size_t count = 0;
        for (const Ns period : demand.periods) {
            if (count < status_.periods_ns.size()) status_.periods_ns[count++] = period.count();
        }
        status_.stage = Stage::loaded;

        read_frame();
        tracer->start();
        tracer_ = tracer.get();
        bus_.add(std::move(tracer));
        status_.stage = Stage::running;
    }

    void handle_frame(bool lagging) {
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
            status_.events_dropped += shedder.take_dropped();
        } else {
            if (const auto loss = shedder.take_loss(header_.time)) channel.publish(*loss);
            if (event->hook != ProcessEnd::hook) return channel.publish(*event);
            bus_.close(channel, event_cast<ProcessEnd>(*event));
            processes_.erase(found);
        }
    }

    WorkerStatus& status_;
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
    const Mapping memory = map_shared(worker_status_fd, sizeof(WorkerStatus), PROT_READ | PROT_WRITE);
    FILE* input = fdopen(worker_socket_fd, "r");
    if (!memory || input == nullptr) throw Error("{} is for gctap's own use", worker_command);
    prepare_process();
    WorkerStatus& status = *reinterpret_cast<WorkerStatus*>(memory.get());
    const Stage last = WorkerLoop(status, input).run();
    std::fflush(nullptr);
    status.stage = last;
    _exit(0);
}

}  // namespace gctap
