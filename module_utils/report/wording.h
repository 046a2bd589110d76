#pragma once

#include "results/version_row.h"

// Text for people: names in short, columns, and the cells of a spreadsheet.
namespace ibkit::report {

using Table = std::vector<Strings>;  // the first row holds the headings

// "node[01-03,07], switch-a and 12 more", in at most `most` runs of names.
std::string fold_names(const Strings& names, size_t most = 6);
// What most of the hosts' names start with, such as "gpu". Names that tell a rack, such as r01-n01, have nothing.
std::optional<std::string> common_stem(const Strings& hosts);
// "10,000 hosts". Without a noun, only the number.
std::string counted_with_commas(size_t count, std::string_view singular = "");
std::string kind_in_words(VersionKind kind);
// Valid UTF-8 on one line, without control characters. Other bytes are written as \xNN.
std::string one_safe_line(std::string_view text);
// That line, as the text of an element or attribute in HTML or XML.
std::string escape_markup(std::string_view text);

Strings align_columns(const Table& table);
// No cell can start a formula, whichever separator the spreadsheet expects.
std::string render_csv(const Table& table);
// A further row of such a file.
std::string csv_line(const Strings& row);
// With an apostrophe in front, if a spreadsheet would make a date or another number of it, as of 1/2, 007 or MAR1.
std::string kept_as_text(const std::string& cell);

}  // namespace ibkit::report
