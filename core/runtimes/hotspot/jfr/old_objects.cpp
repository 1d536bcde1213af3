#include "runtimes/hotspot/jfr/old_objects.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "system/scan.h"

namespace gctap::hotspot::jfr {
namespace {

/// Fewer cannot stand for a heap. JDK 8 takes none in code from its first compiler under Serial, Parallel and CMS.
constexpr std::size_t least_samples = 8;
constexpr std::size_t most_samples = 100'000;
constexpr std::size_t most_listed_sites = 100;
constexpr std::size_t most_holders = 5;
/// The JVM cuts the middle out of a longer path.
constexpr std::size_t longest_path = 256;
/// Memory accumulates in an object that this many samples are reached through.
constexpr std::int64_t least_samples_of_holder = 3;

struct Group {
    Value example;
    std::int64_t samples = 0;
    double objects_per_byte = 0;  ///< the sum over its samples
};

/// The entries with most samples, most first.
template <class Key, class Entry>
std::vector<std::pair<Key, Entry>> largest_of(const std::map<Key, Entry>& entries, std::size_t most) {
    std::vector<std::pair<Key, Entry>> largest(entries.begin(), entries.end());
    std::ranges::stable_sort(largest, std::greater(), [](const auto& each) { return each.second.samples; });
    largest.resize(std::min(largest.size(), most));
    return largest;
}

void publish_survivors(Ns time, const std::vector<Value>& samples, double weight, Stacks& stacks, Sink& sink) {
    std::map<std::pair<std::string, std::uint64_t>, Group> groups;
    for (const Value& sample : samples) {
        Group& group = groups[{class_name(sample["object"]["type"]), sample.key("stackTrace")}];
        group.example = sample;
        ++group.samples;
        if (const auto size = sample["objectSize"].amount().value_or(0))
            group.objects_per_byte += 1.0 / static_cast<double>(size);
    }
    const auto largest = largest_of(groups, most_listed_sites);
    std::vector<Stack> frames;
    frames.reserve(largest.size());
    std::vector<AllocationSite> sites;
    for (const auto& [key, group] : largest) {
        const auto count = static_cast<double>(group.samples);
        AllocationSite& site = sites.emplace_back().object_class(key.first).bytes(std::llround(weight * count));
        site.stack(frames.emplace_back(stacks.of(group.example["stackTrace"])));
        site.error_bytes(std::llround(weight * std::sqrt(count)));
        if (group.objects_per_byte > 0) site.objects(std::max(weight * group.objects_per_byte, count));
    }
    sink.publish(Survivors(time).sites(sites).bytes(std::llround(weight * static_cast<double>(samples.size()))));
}

/// An object on the path from a sample to its root.
struct Step {
    std::uint64_t key;
    Value object;
};

std::vector<Step> path_of(const Value& sample) {
    std::vector<Step> path;
    for (Value link = sample; path.size() < longest_path; link = path.back().object["referrer"]) {
        const Value object = link["object"];
        if (!object) break;
        path.push_back({link.key("object"), object});
    }
    return path;
}

std::string without_package(const std::string& name) { return name.substr(name.rfind('.') + 1); }

/// The field that refers to an object.
struct Referrer {
    explicit Referrer(const Value& object) {
        constexpr std::int64_t static_modifier = 8;
        const Value reference = object["referrer"];
        const Value owner = reference["object"];
        const std::string field = reference["field"]["name"].text();
        if (field.empty()) return;
        // A static field belongs to an object of the class Class, whose description has the name.
        const bool is_static = (reference["field"]["modifiers"].integer().value_or(0) & static_modifier) != 0;
        const std::string owner_class =
            is_static ? std::string(after(owner["description"].text(), "Class Name: ")) : class_name(owner["type"]);
        name = without_package(owner_class) + '.' + field;
        is_inner = owner_class == class_name(object["type"]) && !is_static;
        is_programs = is_static || !is_builtin(owner["type"]);
    }

    std::string name;
    bool is_inner = false;     ///< it leads from one node of a list or a tree to the next
    bool is_programs = false;  ///< it is no part of one of the JDK's own structures
};

/// The nearest object that several samples share and that the program knows by a field. If there is none, as for a
/// local variable, it is the nearest such object that is no array or node.
std::optional<std::size_t> holder_in(const std::vector<Step>& path,
                                     const std::map<std::uint64_t, std::int64_t>& shared) {
    std::optional<std::size_t> unnamed;
    for (std::size_t at = 1; at < path.size(); ++at) {
        if (shared.at(path[at].key) < least_samples_of_holder) continue;
        const std::string type = class_name(path[at].object["type"]);
        // Beyond this lie only the reasons why a class or a thread is alive.
        if (type == "java.lang.Class" || type == "java.lang.Thread") break;
        const Referrer referrer(path[at].object);
        if (referrer.is_inner) continue;
        if (referrer.is_programs) return at;
        if (!unnamed && !type.ends_with("[]") && !contains(type, "$")) unnamed = at;
    }
    return unnamed;
}

struct Held {
    std::int64_t samples = 0;
    Value object;
    std::uint64_t key = 0;
    bool is_one_object = true;
    std::map<std::string, std::int64_t> element_classes;
};

/// The class of the first object below a holder that is no part of the holder's own structure.
std::string element_class_in(const std::vector<Step>& path, std::size_t holder) {
    for (std::size_t at = holder - 1; at > 0; --at) {
        std::string type = class_name(path[at].object["type"]);
        const bool is_node = type.starts_with("java.util.") && contains(type, "$");
        const bool is_table = type.ends_with("[]") && at == holder - 1;
        if (!is_node && !is_table) return type;
    }
    return class_name(path[0].object["type"]);
}

void publish_holders(Ns time, const std::vector<Value>& samples, double weight, Sink& sink) {
    std::map<std::uint64_t, std::int64_t> shared;
    for (const Value& sample : samples) {
        for (const Step& step : path_of(sample)) ++shared[step.key];
    }
    std::map<std::pair<std::string, std::string>, Held> by_name;
    for (const Value& sample : samples) {
        const std::vector<Step> path = path_of(sample);
        const auto at = holder_in(path, shared);
        if (!at) continue;
        const auto& [key, object] = path[*at];
        Held& held = by_name[{Referrer(object).name, without_package(class_name(object["type"]))}];
        held.is_one_object = held.is_one_object && (held.samples == 0 || held.key == key);
        ++held.samples;
        held.object = object;
        held.key = key;
        ++held.element_classes[without_package(element_class_in(path, *at))];
    }
    const auto largest = largest_of(by_name, most_holders);
    std::vector<Holder> holders;
    for (const auto& [names, held] : largest) {
        Holder& holder = holders.emplace_back().name(names.first).object_class(names.second);
        holder.retained_bytes(std::llround(weight * static_cast<double>(held.samples)));
        // Of a description only this is taken, which the JVM gives for its collections.
        const std::string description = held.object["description"].text();
        const auto elements = description.starts_with("Size: ") ? integer_after(description, "Size: ") : std::nullopt;
        if (!held.is_one_object || elements < 0 || elements > INT32_MAX) continue;
        const auto commonest =
            std::ranges::max_element(held.element_classes, {}, [](auto& each) { return each.second; });
        holder.elements(elements).element_class(commonest->first);
    }
    // Without reachable_bytes, which only a dump can give, these are known to be estimates.
    if (!holders.empty()) sink.publish(HeapHolders(time).holders(holders));
}

}  // namespace

// Samples have no weights, and they say nothing of objects from before the sampling. But the JVM spreads them evenly
// over the bytes allocated, so each stands for an equal share of what the heap has gained since the first.
bool publish_old_objects(const TimedEvents& events, Stacks& stacks,
                         const std::function<std::optional<std::int64_t>(Ns)>& used_after_last, Sink& sink) {
    // The samples of one dump have one time, and a dump ends its chunk.
    std::vector<Value> samples;
    Ns time = Ns::min();
    events.for_each(old_object_sample, [&](const Value& sample, Interval when) {
        if (when.from > std::exchange(time, std::max(time, when.from))) samples.clear();
        if (when.from == time && samples.size() < most_samples) samples.push_back(sample);
    });
    const auto used = samples.size() < least_samples ? std::nullopt : used_after_last(time);
    if (!used) return false;
    std::int64_t at_first = *used;
    for (const Value& sample : samples) {
        at_first = std::min(at_first, sample["lastKnownHeapUsage"].amount().value_or(at_first));
    }
    if (at_first == *used) return false;
    const double weight = std::ceil(static_cast<double>(*used - at_first) / static_cast<double>(samples.size()));
    publish_survivors(time, samples, weight, stacks, sink);
    publish_holders(time, samples, weight, sink);
    return true;
}

}  // namespace gctap::hotspot::jfr
