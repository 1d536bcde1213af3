#pragma once

#include <array>
#include <map>
#include <optional>

#include "runtimes/dotnet/fields.h"

namespace gctap::dotnet {

/// The tables and heaps of ECMA-335, partition II, which both an assembly and its portable PDB hold. The bytes cannot
/// be trusted: whatever lies outside them reads as zero, or as empty.
class Metadata {
public:
    explicit Metadata(std::string bytes);

    std::uint32_t rows(std::size_t table) const { return rows_[table]; }
    /// Rows count from 1, and columns from 0.
    std::uint32_t cell(std::size_t table, std::uint32_t row, std::size_t column) const;
    std::string_view text(std::uint32_t index) const;
    std::string_view blob(std::uint32_t index) const;
    /// That of a PDB begins with the id of its build.
    std::string_view stream(const std::string& name) const;

private:
    static constexpr std::size_t table_count = 64;
    struct Extent {
        std::size_t offset = 0;
        std::size_t size = 0;
    };
    struct Layout {
        std::uint64_t offset = 0;
        std::uint64_t row_size = 0;
        std::array<std::uint8_t, 9> widths{};
    };

    std::uint8_t width_of(char column, std::uint64_t wide_heaps) const;

    std::string bytes_;
    std::map<std::string, Extent> streams_;
    std::array<std::uint32_t, table_count> rows_{};
    std::array<Layout, table_count> layouts_{};
};

/// The names of an assembly's methods, and their places in the source if it has a portable PDB.
class Assembly {
public:
    struct Method {
        std::string name;  ///< "Shop.Cart.Add"; empty if there is no such method
        std::string file;
        std::int64_t line = 0;  ///< of its first statement; 0 if it is unknown
    };

    /// Takes the bytes of the two files. A PDB of another build is ignored.
    Assembly(std::string_view image, std::string pdb);

    Method method(std::uint64_t token) const;
    /// "System.OutOfMemoryException"; empty if there is no such type.
    std::string type(std::uint64_t token) const;

private:
    /// It ends with a dot.
    std::string type_name(std::uint32_t type) const;
    void add_place(std::uint32_t row, Method& method) const;

    Metadata metadata_;
    std::optional<Metadata> pdb_;
};

/// A type's name as C# writes it, from the runtime's: "List<int>[]" for
/// "System.Collections.Generic.List`1[System.Int32][]", but with its namespace.
std::string source_name(std::string_view type);

}  // namespace gctap::dotnet
