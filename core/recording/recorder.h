#pragma once

#include "config/config.h"
#include "recording/writer.h"

namespace gctap {

/// Keeps a recording in a file. It asks only for the cheap events, and takes the rest when others ask.
class Recorder : public RecordingWriter {
public:
    /// Throws Error if the file cannot be made.
    Recorder(const RecordingPlan& plan, const Bus& bus, Console& console);

    const std::string& name() const override { return name_; }
    const Demand& demand() const override { return demand_; }
    void flush() override;
    void finish() override;

private:
    void write(std::string_view bytes) override { file_.write(bytes); }
    bool healthy() override;
    bool part_is_full() const override { return file_.full(); }
    void next_part() override { file_.rotate(); }

    const std::string name_ = "recording";
    Console& console_;
    Demand demand_;
    OutputFile file_;
    bool stopped_ = false;
};

}  // namespace gctap
