#include "runtimes/dotnet/assembly.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "system/scan.h"

namespace gctap::dotnet {
namespace {

using namespace std::string_view_literals;

enum Table : std::uint8_t { type_def = 2, method_def = 6, nested_class = 0x29, document = 0x30, method_debug = 0x31 };

/// The columns of each table, up to the last one that is read. A digit is a number of that many bytes; `s`, `g` and `b`
/// index the heaps of strings, GUIDs and blobs; and a capital indexes one of the tables that `references` lists for it.
constexpr std::string_view columns[] = {
    "2sggg", "Rss",  "4ssDFM", "F",  "2sb", "M",  "422sbP",    "P",   "22s", "TD",        "Qsb", "2Kb",  "AUb",
    "Hb",    "2Sb",  "24T",    "4F", "b",   "TE", "E",         "2sD", "TY",  "Y",         "2sb", "2MG",  "TNN",
    "s",     "b",    "2WsL",   "4F", "44",  "4",  "422224bss", "4",   "444", "22224bssb", "4Z",  "444Z", "4sb",
    "44ssI", "44sI", "TT",     "",   "",    "",   "",          "",    "",    "bgbg",      "Ob"};

/// Where an index can name one of several tables, its lowest bits say which. 0x3f stands for a choice that is unused.
constexpr std::pair<char, std::string_view> references[] = {
    {'T', "\x02"},
    {'F', "\x04"},
    {'M', "\x06"},
    {'P', "\x08"},
    {'E', "\x14"},
    {'Y', "\x17"},
    {'L', "\x1a"},
    {'Z', "\x23"},
    {'O', "0"},
    {'R', "\x00\x1a\x23\x01"sv},
    {'D', "\x02\x01\x1b"},
    {'Q', "\x02\x01\x1a\x06\x1b"},
    {'K', "\x04\x08\x17"},
    {'A', "\x06\x04\x01\x02\x08\x09\x0a\x00\x0e\x17\x14\x11\x1a\x1b\x20\x23\x26\x27\x28\x2a\x2c\x2b"sv},
    {'U', "\x3f\x3f\x06\x0a\x3f"},
    {'H', "\x04\x08"},
    {'S', "\x02\x06\x20"},
    {'G', "\x14\x17"},
    {'N', "\x06\x0a"},
    {'W', "\x04\x06"},
    {'I', "\x26\x23\x27"},
};

constexpr std::size_t longest_name = 512;

std::string_view from(std::string_view bytes, std::uint64_t offset) { return Fields(bytes).skip(offset).rest(); }

/// What one of the directories of a PE file points to.
std::string_view directory_at(std::string_view image, Fields entry) {
    const std::uint32_t address = entry.u32();
    const std::uint32_t size = entry.u32();
    Fields header(from(image, Fields(image).skip(0x3c).u32()));
    const std::uint32_t sections = header.skip(6).u16();
    header.skip(header.skip(12).u16() + 2);
    for (std::uint32_t section = 0; section < sections && header.ok(); ++section) {
        const std::uint32_t start = header.skip(12).u32();
        const std::uint32_t length = header.u32();
        const std::uint64_t offset = header.u32();
        if (address - start < length) return Fields(image).skip(offset + address - start).take(size);
        header.skip(16);
    }
    return {};
}

std::string_view directory(std::string_view image, std::size_t number) {
    constexpr std::uint32_t for_64_bits = 0x20b;
    Fields header(from(image, Fields(image).skip(0x3c).u32()));
    const bool wide = header.skip(24).u16() == for_64_bits;
    return directory_at(image, header.skip((wide ? 110 : 94) + 8 * number));
}

std::string metadata_of(std::string_view image) {
    constexpr std::size_t runtime_header = 14;
    return std::string(directory_at(image, Fields(directory(image, runtime_header)).skip(8)));
}

/// The GUID that the image shares with the PDB of its build.
std::string_view build_of(std::string_view image) {
    constexpr std::size_t debug_entries = 6;
    constexpr std::uint32_t code_view = 2;
    for (Fields entries(directory(image, debug_entries)); !entries.rest().empty();) {
        const std::uint32_t type = entries.skip(12).u32();
        const std::uint32_t offset = entries.skip(8).u32();
        if (type == code_view) return Fields(image).skip(offset).skip(4).take(16);
    }
    return {};
}

/// The last row whose value in a sorted column is at most `value`; 0 if there is none.
std::uint32_t last_row_up_to(const Metadata& metadata, Table table, std::size_t column, std::uint32_t value) {
    std::uint32_t low = 0;
    for (std::uint32_t high = metadata.rows(table); low < high;) {
        const std::uint32_t middle = high - (high - low) / 2;
        if (metadata.cell(table, middle, column) <= value) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low;
}

}  // namespace

Metadata::Metadata(std::string bytes) : bytes_(std::move(bytes)) {
    Fields root(bytes_);
    if (root.take(4) != "BSJB") return;
    root.skip(root.skip(8).u32());
    for (std::uint32_t left = root.skip(2).u16(); left > 0 && root.ok(); --left) {
        const Extent extent{root.u32(), root.u32()};
        const std::string_view name = root.rest().substr(0, std::min<std::size_t>(root.rest().find('\0'), 32));
        streams_[std::string(name)] = extent;
        root.skip((name.size() + 4) / 4 * 4);
    }
    const std::string_view tables = stream("#~");
    Fields header(tables);
    const std::uint64_t wide_heaps = header.skip(6).number(1);
    const std::uint64_t present = header.skip(1).number(8);
    header.skip(8);
    for (std::size_t table = 0; table < table_count; ++table) {
        if ((present >> table & 1U) != 0) rows_[table] = header.u32();
    }
    std::uint64_t offset = streams_["#~"].offset + tables.size() - header.rest().size();
    for (std::size_t table = 0; table < std::size(columns); ++table) {
        Layout& layout = layouts_[table];
        for (std::size_t column = 0; column < columns[table].size(); ++column) {
            layout.row_size += layout.widths[column] = width_of(columns[table][column], wide_heaps);
        }
        layout.offset = offset;
        offset += layout.row_size * rows_[table];
    }
}

std::uint8_t Metadata::width_of(char column, std::uint64_t wide_heaps) const {
    if (const std::size_t heap = "sgb"sv.find(column); heap != std::string_view::npos)
        return (wide_heaps >> heap & 1U) != 0 ? 4 : 2;
    for (const auto& [letter, tables] : references) {
        if (letter != column) continue;
        const std::uint32_t limit = 0x10000U >> std::bit_width(tables.size() - 1);
        const auto is_long = [&](unsigned char table) { return rows_[table] >= limit; };
        return std::any_of(tables.begin(), tables.end(), is_long) ? 4 : 2;
    }
    return column - '0';
}

std::string_view Metadata::stream(const std::string& name) const {
    const auto found = streams_.find(name);
    return found != streams_.end() ? Fields(bytes_).skip(found->second.offset).take(found->second.size) : "";
}

std::uint32_t Metadata::cell(std::size_t table, std::uint32_t row, std::size_t column) const {
    if (row == 0 || row > rows_[table]) return 0;
    const Layout& layout = layouts_[table];
    Fields fields(from(bytes_, layout.offset + layout.row_size * (row - 1)));
    for (std::size_t before = 0; before < column; ++before) fields.skip(layout.widths[before]);
    return static_cast<std::uint32_t>(fields.number(layout.widths[column]));
}

std::string_view Metadata::text(std::uint32_t index) const {
    std::string_view rest = from(stream("#Strings"), index).substr(0, longest_name);
    return eat_until(rest, '\0');
}

std::string_view Metadata::blob(std::uint32_t index) const {
    Fields fields(from(stream("#Blob"), index));
    return fields.take(fields.compressed());
}

Assembly::Assembly(std::string_view image, std::string pdb) : metadata_(metadata_of(image)), pdb_(std::move(pdb)) {
    const std::string_view build = build_of(image);
    if (build.empty() || !pdb_->stream("#Pdb").starts_with(build)) pdb_.reset();
}

std::string Assembly::type_name(std::uint32_t type) const {
    constexpr int most_nested = 8;
    std::string name;
    for (int depth = 0; depth < most_nested; ++depth) {
        // The count of a generic type's parameters follows a backtick.
        std::string_view own = metadata_.text(metadata_.cell(type_def, type, 1));
        name = std::string(eat_until(own, '`')).append(".").append(name);
        const std::uint32_t nesting = last_row_up_to(metadata_, nested_class, 0, type);
        if (nesting == 0 || metadata_.cell(nested_class, nesting, 0) != type) break;
        type = metadata_.cell(nested_class, nesting, 1);
    }
    const std::string_view space = metadata_.text(metadata_.cell(type_def, type, 2));
    return space.empty() ? name : std::string(space).append(".").append(name);
}

std::string Assembly::type(std::uint64_t token) const {
    std::string name = token >> 24U == type_def ? type_name(token & 0xffffffU) : ".";
    name.pop_back();
    return name;
}

Assembly::Method Assembly::method(std::uint64_t token) const {
    constexpr std::size_t name_column = 3;
    constexpr std::size_t first_method_column = 5;
    const auto row = static_cast<std::uint32_t>(token & 0xffffffU);
    const std::string_view name = metadata_.text(metadata_.cell(method_def, row, name_column));
    if (token >> 24U != method_def || name.empty()) return {};
    Method method{type_name(last_row_up_to(metadata_, type_def, first_method_column, row)).append(name)};
    add_place(row, method);
    return method;
}

// The forms of these two blobs are in the Portable PDB specification, under "Sequence Points" and "Document Name".
void Assembly::add_place(std::uint32_t row, Method& method) const {
    if (!pdb_) return;
    std::uint32_t source = pdb_->cell(method_debug, row, 0);
    Fields points(pdb_->blob(pdb_->cell(method_debug, row, 1)));
    points.compressed();
    if (source == 0) source = points.compressed();
    for (bool first = true; points.ok() && method.line == 0; first = false) {
        if (points.compressed() == 0 && !first) {
            source = points.compressed();
            continue;
        }
        const std::uint32_t lines = points.compressed();
        const bool hidden = points.compressed() == 0 && lines == 0;
        if (!hidden) method.line = points.compressed();
    }
    if (method.line == 0) return;
    Fields parts(pdb_->blob(pdb_->cell(document, source, 0)));
    for (parts.skip(1); !parts.rest().empty();) method.file = pdb_->blob(parts.compressed()).substr(0, longest_name);
}

std::string source_name(std::string_view type) {
    constexpr std::pair<std::string_view, std::string_view> keywords[] = {
        {"Boolean", "bool"},  {"Byte", "byte"},     {"SByte", "sbyte"},     {"Char", "char"},     {"Int16", "short"},
        {"UInt16", "ushort"}, {"Int32", "int"},     {"UInt32", "uint"},     {"Int64", "long"},    {"UInt64", "ulong"},
        {"Single", "float"},  {"Double", "double"}, {"Decimal", "decimal"}, {"String", "string"}, {"Object", "object"}};
    std::string name;
    std::vector<char> closers;
    while (!type.empty()) {
        const std::string_view word = type.substr(0, type.find_first_of("[],+`"));
        std::string_view bare = word;
        const bool of_system = eat(bare, "System.");
        const auto* keyword = std::find_if(std::begin(keywords), std::end(keywords),
                                           [&](const auto& each) { return of_system && each.first == bare; });
        name += keyword != std::end(keywords) ? keyword->second : word;
        type.remove_prefix(word.size());
        if (eat(type, "`")) {
            eat_integer(type);
        } else if (eat(type, "+")) {
            name += '.';
        } else if (eat(type, "[")) {
            const bool is_array = type.starts_with(']') || type.starts_with(',') || type.starts_with('*');
            name += is_array ? '[' : '<';
            closers.push_back(is_array ? ']' : '>');
        } else if (eat(type, "]") && !closers.empty()) {
            name += closers.back();
            closers.pop_back();
        } else if (eat(type, ",")) {
            name += !closers.empty() && closers.back() == '>' ? ", " : ",";
        }
    }
    return name;
}

}  // namespace gctap::dotnet
