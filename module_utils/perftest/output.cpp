#include "perftest/output.h"

#include <map>

namespace ibkit::perftest {
namespace {
constexpr double kGbpsPerMebibyte = 1048576.0 * 8 / 1e9;  // "MB/sec" means 2^20 bytes too

using Cells = std::map<std::string, double>;

std::optional<double> cell(const Cells& cells, const std::string& name) {
    const auto found = cells.find(name);
    return found == cells.end() ? std::nullopt : std::optional(found->second);
}

// Some headings are two words: "BW peak[Gb/sec]", "99% percentile[usec]", "tps average".
Strings parse_headings(const Strings& parts) {
    Strings headings;
    bool continues = false;
    for (const auto& part : parts) {
        if (continues) {
            headings.back() += " " + part;
        } else {
            headings.push_back(part);
        }
        continues = part == "BW" || part == "tps" || part.ends_with('%');
    }
    return headings;
}

std::optional<double> bandwidth(const Cells& cells, const std::string& name) {
    if (const auto gbps = cell(cells, name + "[Gb/sec]")) return gbps;
    for (const char* unit : {"[MB/sec]", "[MiB/sec]"}) {
        if (const auto mebibytes = cell(cells, name + unit)) return *mebibytes * kGbpsPerMebibyte;
    }
    return std::nullopt;
}

std::optional<PerftestRow> to_row(const Cells& cells) {
    constexpr double kLargest = 1e15;
    const double bytes = cell(cells, "#bytes").value_or(0);
    const double iterations = cell(cells, "#iterations").value_or(0);
    if (bytes < 1 || bytes > kLargest || iterations < 0 || iterations > kLargest) return std::nullopt;
    PerftestRow row{static_cast<long>(bytes),       static_cast<long>(iterations), bandwidth(cells, "BW average"),
                    bandwidth(cells, "BW peak"),    cell(cells, "t_min[usec]"),    cell(cells, "t_max[usec]"),
                    cell(cells, "t_typical[usec]"), cell(cells, "t_avg[usec]"),    cell(cells, "99% percentile[usec]")};
    if (row.peak_gbps == 0.0) row.peak_gbps.reset();  // not measured in timed or long runs
    if (!row.average_gbps && !row.average_us) return std::nullopt;
    return row;
}

// Line by line, because releases before 24.01 leave out the quotes and add commas.
std::vector<PerftestRow> parse_json_results(const std::string& output) {
    Cells values;
    for (std::string line : lines(output)) {
        std::erase_if(line, [](char letter) { return letter == '"' || letter == ','; });
        const Strings parts = split(line, ':');
        const auto value = parts.size() == 2 ? parse_decimal(trim(parts[1])) : std::nullopt;
        if (value) values[trim(parts[0])] = *value;
    }
    // The file records no unit, but the message rate gives the bandwidth away.
    const double implied_gbps = cell(values, "MsgRate").value_or(0) * cell(values, "MsgSize").value_or(0) * 8 / 1000;
    const std::string unit = cell(values, "BW_average") > 10 * implied_gbps ? "[MiB/sec]" : "[Gb/sec]";
    Cells cells;
    for (const auto& [key, heading] : std::map<std::string, std::string>{{"MsgSize", "#bytes"},
                                                                         {"n_iterations", "#iterations"},
                                                                         {"BW_peak", "BW peak" + unit},
                                                                         {"BW_average", "BW average" + unit},
                                                                         {"t_min", "t_min[usec]"},
                                                                         {"t_max", "t_max[usec]"},
                                                                         {"t_typical", "t_typical[usec]"},
                                                                         {"t_avg", "t_avg[usec]"},
                                                                         {"percentile_99", "99% percentile[usec]"}}) {
        if (const auto value = cell(values, key)) cells[heading] = *value;
    }
    const auto row = to_row(cells);
    return row ? std::vector{*row} : std::vector<PerftestRow>();
}

}  // namespace

std::vector<PerftestRow> parse_perftest_output(const std::string& output) {
    if (trim(output).starts_with('{')) return parse_json_results(output);
    std::vector<PerftestRow> rows;
    Strings headings;
    for (const auto& line : lines(output)) {
        const Strings parts = words(line);
        if (!parts.empty() && parts[0] == "#bytes") headings = parse_headings(parts);
        Cells cells;
        for (size_t column = 0; parts.size() == headings.size() && column < parts.size(); ++column) {
            if (const auto value = parse_decimal(parts[column])) cells[headings[column]] = *value;
        }
        const auto row = cells.size() == headings.size() ? to_row(cells) : std::nullopt;
        // Where both ends write to one stream, a row comes twice.
        if (row && (rows.empty() || rows.back().message_bytes != row->message_bytes)) rows.push_back(*row);
    }
    return rows;
}

}  // namespace ibkit::perftest
