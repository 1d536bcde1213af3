// The message Profile of pprof's profile.proto. The numbers below are its field numbers.
#pragma once

#include <map>
#include <protozero/pbf_writer.hpp>

#include "analysis/stacks.hpp"

namespace pprof {

using namespace analysis;

class ProfileWriter {
public:
    /// The one mapping says that all names are given, so that pprof looks for no executable.
    explicit ProfileWriter(const std::string& program) {
        text("");
        const std::int64_t name = text(program);
        protozero::pbf_writer mapping(profile_, 3);
        mapping.add_uint64(1, only_mapping);
        mapping.add_int64(5, name);
        for (const protozero::pbf_tag_type has_functions_files_lines : {7, 8, 9}) {
            mapping.add_bool(has_functions_files_lines, true);
        }
    }

    void add_sample_type(const std::string& type, const std::string& unit) {
        const std::array names{text(type), text(unit)};
        protozero::pbf_writer value_type(profile_, 1);
        value_type.add_int64(1, names[0]);
        value_type.add_int64(2, names[1]);
    }

    /// There is a value for each sample type.
    void add_sample(const Stack& stack, const std::string& object_class, std::span<const std::int64_t> values) {
        std::vector<std::uint64_t> locations;
        for (const Frame& frame : stack) locations.push_back(location(frame));
        const std::array class_label{text("class"), text(object_class)};
        protozero::pbf_writer sample(profile_, 2);
        sample.add_packed_uint64(1, locations.begin(), locations.end());
        sample.add_packed_int64(2, values.begin(), values.end());
        if (object_class.empty()) return;
        protozero::pbf_writer label(sample, 3);
        label.add_int64(1, class_label[0]);
        label.add_int64(2, class_label[1]);
    }

    void set_start(Ns since_1970) { profile_.add_int64(9, since_1970.count()); }
    void set_duration(Ns duration) { profile_.add_int64(10, duration.count()); }
    void add_comment(const std::string& comment) { profile_.add_int64(13, text(comment)); }
    void set_default_sample_type(const std::string& type) { profile_.add_int64(14, text(type)); }

    const std::string& bytes() const { return bytes_; }

private:
    static constexpr std::uint64_t only_mapping = 1;

    /// The index in the string table. Pprof prints these strings on a terminal as they are.
    std::int64_t text(const std::string& value) {
        const auto [entry, is_new] = strings_.try_emplace(value, std::ssize(strings_));
        if (is_new) profile_.add_string(6, printable(value));
        return entry->second;
    }

    /// It gets no system name, which pprof would take for C++, and cut "<module>" and "<init>" out of.
    std::uint64_t function(const Frame& frame) {
        const std::pair names(text(frame.function.empty() ? "(unnamed)" : frame.function), text(frame.file));
        const auto [entry, is_new] = functions_.try_emplace(names, functions_.size() + 1);
        if (!is_new) return entry->second;
        protozero::pbf_writer function(profile_, 5);
        function.add_uint64(1, entry->second);
        function.add_int64(2, names.first);
        function.add_int64(4, names.second);
        return entry->second;
    }

    std::uint64_t location(const Frame& frame) {
        const std::pair place(function(frame), frame.line);
        const auto [entry, is_new] = locations_.try_emplace(place, locations_.size() + 1);
        if (!is_new) return entry->second;
        protozero::pbf_writer location(profile_, 4);
        location.add_uint64(1, entry->second);
        location.add_uint64(2, only_mapping);
        protozero::pbf_writer line(location, 4);
        line.add_uint64(1, place.first);
        line.add_int64(2, place.second);
        return entry->second;
    }

    std::string bytes_;
    protozero::pbf_writer profile_{bytes_};
    std::map<std::string, std::int64_t> strings_;
    std::map<std::pair<std::int64_t, std::int64_t>, std::uint64_t> functions_;
    std::map<std::pair<std::uint64_t, std::int64_t>, std::uint64_t> locations_;
};

}  // namespace pprof
