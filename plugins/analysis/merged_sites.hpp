// The sites of all the processes that share one profile file.
#pragma once

#include <gctap/reports.hpp>

#include "sites.hpp"

namespace analysis {

class MergedSites {
public:
    void add(const ProcessStart& start) { running_.try_emplace(start.id()); }
    void add(const Event auto& event) { running_.at(event.process().id()).add(event); }
    void add(const Lost& lost) { missed_ += lost.what() != Loss::output ? lost.count() : 0; }

    void add(const Unavailable& event) {
        const bool samples = event.name() == AllocationSample::hook_name || event.name() == name_of(Detail::sampling);
        const bool native = event.name() == NativeSites::hook_name || event.name() == name_of(Detail::native);
        const Profile profile = samples                                ? Profile::allocated
                                : native                               ? Profile::native
                                : event.name() == Survivors::hook_name ? Profile::live
                                                                       : Profile::triggers;
        gaps_.try_emplace(profile, unavailable_text(event));
    }

    void add(const ProcessEnd& end) {
        auto process = running_.extract(end.process().id());
        if (ended_) {
            ended_->add(process.mapped());
        } else {
            ended_ = std::move(process.mapped());
        }
    }

    /// Of the processes that have ended; absent if none has.
    const std::optional<Sites>& ended() const { return ended_; }

    /// Why a profile is empty or too low, if it is.
    std::optional<std::string> caveat(Profile profile) const {
        if (ended_ && !(*ended_)[profile].empty()) {
            return missed_ > 0 ? std::optional(std::to_string(missed_) + " events were missed") : std::nullopt;
        }
        const std::string empty = "the profile \"" + std::string(profile_name(profile)) + "\" is empty";
        for (const Profile source : {profile, profile >= Profile::triggers ? profile : Profile::allocated}) {
            if (gaps_.contains(source)) return empty + ", because " + gaps_.at(source);
        }
        return empty;
    }

private:
    std::map<std::int64_t, Sites> running_;
    std::optional<Sites> ended_;
    std::map<Profile, std::string> gaps_;
    std::int64_t missed_ = 0;
};

}  // namespace analysis
