#pragma once

#include "system/text.h"

// The rows and cells of a table that a spreadsheet has saved as text.
namespace ibkit::fabric::sheet {

inline constexpr std::string_view kSeparators = ",;\t|";
inline constexpr std::string_view kSaveAsUtf8 = " is not UTF-8. Save the file as CSV UTF-8.";
inline constexpr size_t kMostColumns = 256;
inline constexpr size_t kLongestCell = 256;

// Gives the first kMostColumns cells of the next row, and moves `text` past it. Empty if a quote is never closed.
// Cells lose the blanks around them, and the apostrophe or ="..." that keeps a spreadsheet from converting them.
std::optional<Strings> take_row(std::string_view& text, char separator);

// What is left of a title whichever way it is typed: "Peer_Port (new)" gives "peerport".
std::string key_of(std::string_view title);
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices);
bool has_digit(std::string_view cell);

// Empty, "-" or "n/a".
bool is_blank(std::string_view cell);
// What a lookup gives that finds nothing: "#N/A".
bool is_failed_lookup(std::string_view cell);
// That, "#REF!" and the like.
bool is_formula_error(std::string_view cell);
// "spare", or "Reserved for storage".
bool says_spare(std::string_view cell);
// "Total:", or "leaf01 total".
bool says_total(std::string_view cell);

}  // namespace ibkit::fabric::sheet
