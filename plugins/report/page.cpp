#include "page.hpp"

namespace report {

std::string page_with(std::string_view data) {
    static constexpr char text[] =
#include "page.inc"
        ;
    constexpr std::string_view mark = "GCTAP_DATA";
    std::string page(text, sizeof text - 1);
    return page.replace(page.find(mark), mark.size(), data);
}

}  // namespace report
