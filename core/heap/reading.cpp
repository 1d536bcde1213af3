#include "heap/reading.h"

#include <gctap/text.hpp>

namespace gctap::heap {

std::uint64_t bytes_to_analyse(std::uint64_t objects, std::uint64_t references) {
    return 36 * objects + 8 * references;
}

void Reading::require_room(std::uint64_t objects, std::uint64_t references, std::uint64_t other_bytes) const {
    if (objects > most_objects || references > most_references) {
        throw Error("{} has more than {} objects or references, which is the limit", file.name(), most_objects);
    }
    const std::uint64_t needed = bytes_to_analyse(objects, references) + other_bytes;
    if (needed <= free_bytes_) return;
    throw Error("{} needs at least {} of memory to analyse, and {} is free here; copy it to a larger machine",
                file.name(), size_text(static_cast<double>(needed)), size_text(static_cast<double>(free_bytes_)));
}

const DumpFormat* format_of(DumpFile& file, std::span<const DumpFormat> formats) {
    Cursor cursor(file);
    // A snapshot that a tool has laid out for reading has blanks between its first words.
    std::string head;
    const std::string_view given = cursor.peek(256).substr(0, 256);
    for (const char letter : given) {
        if (letter != ' ' && letter != '\n' && letter != '\r' && letter != '\t') head += letter;
    }
    for (const DumpFormat& format : formats) {
        if (format.read != nullptr && (given.starts_with(format.magic) || head.starts_with(format.magic)))
            return &format;
    }
    return nullptr;
}

Graph read_graph(Reading& reading, const DumpFormat& format) {
    Graph graph;
    reading.progress.begin("reading " + reading.file.name());
    reading.file.on_read = [&progress = reading.progress](double share) { progress.advance(share); };
    try {
        format.read(reading, graph);
    } catch (const CutOff&) {
        throw Error("{} was cut off before its first object", reading.file.name());
    }
    if (graph.cut_off) graph.adopt_orphans();
    return graph;
}

}  // namespace gctap::heap
