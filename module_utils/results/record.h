#pragma once

#include <nlohmann/json_fwd.hpp>

#include "results/duplicates.h"

// The stored format in which the stages of a bring-up talk to each other. docs/bringup.md describes it.
// A record is what one stage has to say of one host: {run, stage, host, status, message, data}.
namespace ibkit {

inline constexpr int kRecordsVersion = 1;

// The records in a stored file; none if there is no file. Throws on a format from a later release.
nlohmann::json parse_records(const std::optional<std::string>& text, const std::string& path);
std::string render_records(const nlohmann::json& records);

// `added` replaces records of the same host and stage. A record of the stage `check` from another run starts that
// run, and then the others are dropped. Records of other runs are left out. One without a run, of a host that could not
// be asked for it, joins this one.
// A caller that knows the run gives it as `run`, and then only that run's records are kept.
nlohmann::json merge_records(const nlohmann::json& stored, const nlohmann::json& added, std::string run = "");

// From the records of the stage `check`.
std::vector<Claims> claims_of(const nlohmann::json& records);

}  // namespace ibkit
