// The runtime's texts are UTF-16. What is not valid is left out.
#pragma once

#include <boost/locale/encoding_utf.hpp>

namespace gctap::dotnet {

inline std::string to_utf8(const std::u16string& text) { return boost::locale::conv::utf_to_utf<char>(text); }
inline std::u16string to_utf16(const std::string& text) { return boost::locale::conv::utf_to_utf<char16_t>(text); }

}  // namespace gctap::dotnet
