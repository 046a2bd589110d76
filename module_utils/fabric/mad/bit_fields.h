#pragma once

#include <cstdint>
#include <span>

namespace ibkit::fabric::mad {

// A big-endian field, in bits, as the specification's tables give it.
struct BitField {
    unsigned offset, width;
};

inline uint64_t get(std::span<const uint8_t> bytes, BitField field) {
    const unsigned end = field.offset + field.width;
    uint64_t value = 0;
    for (unsigned byte = field.offset / 8; byte * 8 < end; ++byte) value = value << 8 | bytes[byte];
    value >>= (8 - end % 8) % 8;
    return field.width == 64 ? value : value & ((uint64_t{1} << field.width) - 1);
}

// For fields of whole bytes.
inline void put(std::span<uint8_t> bytes, BitField field, uint64_t value) {
    for (unsigned byte = (field.offset + field.width) / 8; byte-- > field.offset / 8; value >>= 8) {
        bytes[byte] = static_cast<uint8_t>(value);
    }
}

}  // namespace ibkit::fabric::mad
