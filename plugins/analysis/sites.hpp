// What each site allocated, keeps alive or set off, in bounded memory.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <utility>

#include "stacks.hpp"

namespace analysis {

/// The objects of one class that one stack allocated.
struct Site {
    std::string object_class;
    Stack stack;
    std::int64_t amount = 0;  // bytes, or collections in the profile `triggers`
    double objects = 0;
    std::optional<std::int64_t> largest_object_bytes;
    std::optional<double> variance;  // of the amount, where the source gives its error
};

inline std::optional<double> variance_of(const AllocationSite& site) {
    if (!site.error_bytes()) return std::nullopt;
    const auto error = static_cast<double>(*site.error_bytes());
    return error * error;
}

/// Sums by site. When its memory is used up it forgets the smallest sites, by the Space-Saving algorithm: a site that
/// enters is ranked as if it had all that it could have lost, so a large site stays however late it begins. No site's
/// amount is ever too high, and what was forgotten still counts in total().
class SiteTable {
public:
    static constexpr std::size_t default_memory = std::size_t{16} << 20;

    /// With a `depth`, stacks are cut to what stack_text() shows of that many frames, so that more of them are equal.
    explicit SiteTable(std::optional<std::size_t> depth = {}, std::size_t memory_bytes = default_memory)
        : depth_(depth), most_bytes_(memory_bytes) {}
    SiteTable(SiteTable&&) = default;
    SiteTable& operator=(SiteTable&&) = default;

    void add(std::string_view object_class, const List<StackFrame>& stack, std::int64_t amount, double objects,
             std::optional<std::int64_t> object_bytes = {}, std::optional<double> variance = {}) {
        if (amount <= 0) return;
        const auto [entry, is_new] = sums_.try_emplace(Key{std::string(object_class), intern(stack)});
        Sum& sum = entry->second;
        if (is_new) {
            sum = {.order = ++sites_seen_, .head_start = most_forgotten_};
            bytes_ += size_of(entry->first);
        }
        sum.amount += amount;
        sum.objects += objects > 0 && objects < 1e18 ? objects : 0;
        sum.largest = std::max(sum.largest, object_bytes);
        if (variance) sum.variance = sum.variance.value_or(0) + *variance;
        total_ += amount;
        if (bytes_ > most_bytes_) forget_smallest();
    }

    void add(const SiteTable& other) {
        const std::int64_t total = total_ + other.total_;
        other.for_each([&](const Site& site) {
            std::vector<StackFrame> frames;
            for (const Frame& frame : site.stack) {
                frames.emplace_back().function(frame.function).file(frame.file).line(frame.line).builtin(frame.builtin);
                frames.back().library(frame.library).function_line(frame.function_line);
            }
            add(site.object_class, AllocationSite().stack(frames).stack(), site.amount, site.objects,
                site.largest_object_bytes, site.variance);
        });
        total_ = total;
    }

    /// Counts an amount whose sites are not known.
    void add_unlisted(std::int64_t amount) { total_ += std::max<std::int64_t>(amount, 0); }

    void clear() { *this = SiteTable(depth_, most_bytes_); }

    /// Of all sites, listed or not.
    std::int64_t total() const { return total_; }
    bool empty() const { return sums_.empty(); }

    /// Visits the `count` largest sites, largest first.
    void for_each(const std::function<void(const Site&)>& visit, std::size_t count = SIZE_MAX) const {
        for (const Entry* entry : ranked([](const Sum& sum) { return sum.amount; })) {
            if (count-- == 0) break;
            const auto& [key, sum] = *entry;
            Site site{key.object_class, {}, sum.amount, sum.objects, sum.largest, sum.variance};
            for (const Frame* frame : key.frames) site.stack.push_back(*frame);
            visit(site);
        }
    }

    /// Visits sites that add up to total(), each with at least one frame: the listed ones, and one for the rest.
    void for_each_of_total(const std::function<void(const Site&)>& visit) const {
        std::int64_t rest = total_;
        for_each([&](const Site& site) {
            rest -= site.amount;
            if (!site.stack.empty()) return visit(site);
            visit({site.object_class, {Frame{"(no stack)"}}, site.amount, site.objects});
        });
        if (rest > 0 && !empty()) visit({"", {Frame{"(other sites)"}}, rest});
    }

    std::vector<Site> top(std::size_t count) const {
        std::vector<Site> sites;
        for_each([&](const Site& site) { sites.push_back(site); }, count);
        return sites;
    }

private:
    struct Key {
        std::string object_class;
        std::vector<const Frame*> frames;  // in frames_
        auto operator<=>(const Key&) const = default;
    };
    struct Sum {
        std::int64_t order = 0;  // breaks ties, so that a replay ranks as the live run did
        std::int64_t head_start = 0;
        std::int64_t amount = 0;
        double objects = 0;
        std::optional<std::int64_t> largest;
        std::optional<double> variance;
    };
    using Entry = std::pair<const Key, Sum>;
    struct FrameHash {
        std::size_t operator()(const Frame& frame) const {
            return std::hash<std::string>()(frame.function) + static_cast<std::size_t>(frame.line);
        }
    };

    static constexpr std::size_t node_bytes = 64;
    static std::size_t size_of(const Key& key) {
        return node_bytes + sizeof(Entry) + key.object_class.size() + key.frames.capacity() * sizeof(void*);
    }
    static std::size_t size_of(const Frame& frame) {
        return node_bytes + sizeof frame + frame.function.size() + frame.file.size() + frame.library.size();
    }

    std::vector<const Frame*> intern(const List<StackFrame>& stack) {
        std::vector<const Frame*> frames;
        const auto keep = [&](const StackFrame& frame, std::int64_t line) {
            scratch_.function = frame.function();
            scratch_.file = frame.file();
            scratch_.line = line;
            scratch_.builtin = frame.builtin();
            scratch_.library = frame.library();
            scratch_.function_line = frame.function_line();
            const auto [entry, is_new] = frames_.try_emplace(scratch_, 0);
            if (is_new) bytes_ += size_of(scratch_);
            frames.push_back(&entry->first);
        };
        if (!depth_) {
            for (const StackFrame& frame : stack) keep(frame, frame.line().value_or(0));
            return frames;
        }
        const auto shown = shown_frames(
            stack.size(), *depth_, [&](std::size_t at) { return stack[at].builtin(); },
            [&](std::size_t at) { return !stack[at].library().empty(); });
        if (!shown.empty() && shown.front() > 0) keep(stack[shown.front() - 1], 0);
        for (const std::size_t at : shown) keep(stack[at], stack[at].line().value_or(0));
        return frames;
    }

    std::vector<const Entry*> ranked(std::int64_t (*weight)(const Sum&)) const {
        std::vector<const Entry*> all;
        for (const Entry& entry : sums_) all.push_back(&entry);
        std::sort(all.begin(), all.end(), [&](const Entry* a, const Entry* b) {
            return std::pair(weight(a->second), b->second.order) > std::pair(weight(b->second), a->second.order);
        });
        return all;
    }

    /// Keeps the largest sites that fit half of the memory.
    void forget_smallest() {
        const auto upper_bound = [](const Sum& sum) { return sum.head_start + sum.amount; };
        ++sweeps_;
        bytes_ = 0;
        for (const Entry* entry : ranked(upper_bound)) {
            if (bytes_ > most_bytes_ / 2) {
                most_forgotten_ = std::max(most_forgotten_, upper_bound(entry->second));
                sums_.erase(sums_.find(entry->first));
                continue;
            }
            bytes_ += size_of(entry->first);
            for (const Frame* frame : entry->first.frames) {
                if (std::exchange(frames_.at(*frame), sweeps_) != sweeps_) bytes_ += size_of(*frame);
            }
        }
        std::erase_if(frames_, [&](const auto& entry) { return entry.second != sweeps_; });
    }

    std::optional<std::size_t> depth_;
    std::size_t most_bytes_;
    std::unordered_map<Frame, std::int64_t, FrameHash> frames_;  // with the last sweep that found each in use
    std::map<Key, Sum> sums_;
    Frame scratch_;
    std::size_t bytes_ = 0;
    std::int64_t total_ = 0;
    std::int64_t most_forgotten_ = 0;
    std::int64_t sites_seen_ = 0;
    std::int64_t sweeps_ = 0;
};

enum class Profile {
    allocated,  // all that a site allocated
    live,       // what has survived a collection, and is still alive
    large,      // what it allocated in objects that the collector treats as large
    triggers,   // the collections that its calls or allocations started
    native,     // what it has from malloc, and has not freed
};

constexpr std::array all_profiles{Profile::allocated, Profile::live, Profile::large, Profile::triggers,
                                  Profile::native};

constexpr std::string_view profile_name(Profile profile) {
    return std::array{"allocated", "live", "large", "triggers", "native"}[static_cast<std::size_t>(profile)];
}

/// The profiles of one process. They need the details `sampling`; for `triggers`, `stacks`; and for `native`, `native`.
class Sites {
public:
    /// See SiteTable; the memory is that of each profile.
    explicit Sites(std::optional<std::size_t> depth = {}, std::size_t memory_bytes = SiteTable::default_memory) {
        for (SiteTable& table : tables_) table = SiteTable(depth, memory_bytes);
    }

    void add(const AllocationSample& sample) {
        for (const Profile profile : {Profile::allocated, Profile::large}) {
            if (profile == Profile::large && !sample.large()) continue;
            table(profile).add(sample.object_class(), sample.stack(), sample.bytes(), sample.objects().value_or(0),
                               sample.object_bytes());
        }
    }

    void add(const Survivors& survivors) {
        replace(table(Profile::live), survivors);
        survivors_at_ = survivors.time();
    }

    void add(const NativeSites& blocks) { replace(table(Profile::native), blocks); }

    void add(const CycleEnd& cycle) {
        if (cycle.requester_stack().empty()) return table(Profile::triggers).add_unlisted(1);
        table(Profile::triggers).add("", cycle.requester_stack(), 1, 0);
    }

    /// Adds another process's profiles.
    void add(const Sites& other) {
        for (const Profile profile : all_profiles) table(profile).add(other[profile]);
        survivors_at_ = std::max(survivors_at_, other.survivors_at_);
    }

    /// Samples say more than triggers do, so these stand in only where there are no samples.
    Profile main_profile() const {
        const bool by_triggers = (*this)[Profile::allocated].empty() && !(*this)[Profile::triggers].empty();
        return by_triggers ? Profile::triggers : Profile::allocated;
    }

    const SiteTable& operator[](Profile profile) const { return tables_[static_cast<std::size_t>(profile)]; }

    /// When `live` was measured; absent if it never was.
    std::optional<Ns> survivors_at() const { return survivors_at_; }

private:
    static void replace(SiteTable& alive, const auto& event) {
        alive.clear();
        for (const AllocationSite& site : event.sites()) {
            alive.add(site.object_class(), site.stack(), site.bytes(), site.objects().value_or(0), {},
                      variance_of(site));
        }
        alive.add_unlisted(event.bytes() - alive.total());
    }

    SiteTable& table(Profile profile) { return tables_[static_cast<std::size_t>(profile)]; }

    std::array<SiteTable, all_profiles.size()> tables_;
    std::optional<Ns> survivors_at_;
};

}  // namespace analysis
