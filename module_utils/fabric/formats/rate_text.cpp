#include "fabric/formats/rate_text.h"

#include <cmath>

#include "fabric/formats/cells.h"

namespace ibkit::fabric::sheet {
namespace {

// QDR is sold as 40G or 32G, FDR as 56G or 54G.
std::optional<uint8_t> lanes_for(double gbps, Speed speed) {
    const double ratio = gbps / lane_gbps(speed);
    for (const uint8_t lanes : {1, 2, 4, 8, 12}) {
        // A twin-port plug, "NDR 800G", is two links.
        if (ratio >= lanes * 0.79 && ratio <= lanes * 1.07) return lanes == 8 && speed >= Speed::hdr ? 4 : lanes;
    }
    return std::nullopt;
}

// What its lanes add up to, if a link has that many Gb/s. DDR, QDR and FDR are also sold by what is left for data.
std::optional<uint16_t> link_gbps(double written) {
    double gbps = std::floor(written);
    if (gbps == 8 || gbps == 16 || gbps == 32) gbps = gbps * 10 / 8;
    if (gbps == 54) gbps = 56;
    for (const int lanes : {1, 2, 4}) {
        if (std::ranges::count(kLaneGbps, gbps / lanes) != 0) return static_cast<uint16_t>(gbps);
    }
    return std::nullopt;
}

// Reads the parts of a rate in any order.
class RateParts {
  public:
    explicit RateParts(std::string_view text) : text_(lower(text.substr(0, kLongestCell))), rest_(text_) {
        do rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n-_/(),:"), rest_.size()));
        while (take("infiniband") || take("ib") || take_speed() || take_number());
    }

    bool is_explicit() const { return speed_ || has_unit_; }

    // Whether the words after the rate have another: "200G or 400G".
    bool is_followed_by_other(const WrittenRate& first) const {
        const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '.'; };
        for (size_t at = 1; at < rest_.size(); ++at) {
            if (in_word(rest_[at - 1]) || !in_word(rest_[at])) continue;
            const RateParts tail(rest_.substr(at));
            const auto other = tail.rate();
            if (other && rest_.substr(0, at) == "or ") return true;
            if (tail.is_explicit() && (!other || !first.is_repeated_by(*other))) return true;
        }
        return false;
    }

    std::optional<WrittenRate> rate() const {
        if (conflict_ || (!speed_ && !gbps_ && (!lanes_ || !rest_.empty()))) return std::nullopt;
        if (!gbps_) return WrittenRate{{lanes_, speed_}};
        if (!speed_) return from_gbps(*gbps_);
        if (lanes_ && speed_of_lane(*gbps_) == speed_ && *gbps_ < 100) return WrittenRate{{lanes_, speed_}};
        const auto lanes = lanes_for(*gbps_, *speed_);
        return lanes && lanes_.value_or(*lanes) == lanes ? std::optional(WrittenRate{{lanes, speed_}}) : std::nullopt;
    }

  private:
    // A number is the link's, unless only a lane can have it. "2x200G" may be one link or two.
    std::optional<WrittenRate> from_gbps(double gbps) const {
        const auto speed = speed_of_lane(gbps);
        if (speed && (gbps != std::floor(gbps) || (lanes_ && gbps < 100))) return WrittenRate{{lanes_, speed}};
        const auto exact = link_gbps(gbps);
        if (multiplied_ || gbps < 8 || !exact) return std::nullopt;
        return WrittenRate{{lanes_, {}}, *exact};
    }

    bool take(std::string_view word) {
        if (!rest_.starts_with(word)) return false;
        rest_.remove_prefix(word.size());
        return true;
    }
    bool take_any(std::initializer_list<std::string_view> choices) {
        return std::ranges::any_of(choices, [&](auto word) { return take(word); });
    }
    template <typename Value>
    void set(std::optional<Value>& part, Value value) {
        conflict_ = conflict_ || part.value_or(value) != value;
        part = value;
    }

    bool take_speed() {
        const size_t length = rest_.starts_with("fdr10") ? 5 : 3;
        const auto speed = from_name<Speed>(rest_.substr(0, length));
        if (!speed) return false;
        rest_.remove_prefix(length);
        if (speed == Speed::fdr) take("14");
        set(speed_, *speed);
        return true;
    }

    bool take_number() {
        const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789."));
        const auto number = parse_decimal(digits);
        if (!number) return false;
        const std::string_view before = rest_;
        rest_.remove_prefix(std::min(rest_.find_first_not_of(' ', digits.size()), rest_.size()));
        if (!rest_.starts_with("xdr") && take("x")) {
            set(lanes_, parse_lanes(cat(digits, "x")).value_or(0));
            conflict_ = conflict_ || lanes_ == 0;
            multiplied_ = has_digit(trim(rest_).substr(0, 1));
            return true;
        }
        const bool megabits = take_any({"mb/s", "mbps", "mbit/s", "mbit"});
        const bool unit = megabits || take_any({"gb/sec", "gb/s", "gbps", "gbit/s", "gbit", "gb", "g"});
        const bool is_length = rest_.starts_with('m') || rest_.starts_with("ft");
        if (!unit && is_length) return rest_ = before, false;
        has_unit_ = has_unit_ || unit;
        set(gbps_, megabits || (!unit && *number >= 2500) ? *number / 1000 : *number);
        return true;
    }

    std::string text_;
    std::string_view rest_;
    std::optional<uint8_t> lanes_;
    std::optional<Speed> speed_;
    std::optional<double> gbps_;
    bool has_unit_ = false, multiplied_ = false, conflict_ = false;
};

}  // namespace

bool WrittenRate::is_repeated_by(const WrittenRate& other) const {
    if (rate.speed && other.rate.speed) return !rate.falls_short_of(other.rate) && !other.rate.falls_short_of(rate);
    const Rate& named = rate.speed ? rate : other.rate;
    const auto number = rate.speed ? other.gbps : gbps;
    if (!named.speed || number == 0) return gbps != 0 && gbps == other.gbps;
    const auto lanes = lanes_for(number, *named.speed);
    return lanes && named.lanes.value_or(*lanes) == lanes;
}

std::optional<WrittenRate> parse_rate(std::string_view text) {
    const RateParts parts(text);
    const auto rate = parts.rate();
    return rate && parts.is_followed_by_other(*rate) ? std::nullopt : rate;
}

bool looks_like_rate(std::string_view text) { return RateParts(text).is_explicit(); }

std::optional<Speed> speed_of_lane(double gbps) {
    const auto* found =
        std::ranges::find_if(kLaneGbps, [&](double lane) { return gbps >= lane && gbps < lane * 1.07; });
    return found == kLaneGbps.end() ? std::nullopt : std::optional(static_cast<Speed>(found - kLaneGbps.begin()));
}

}  // namespace ibkit::fabric::sheet
