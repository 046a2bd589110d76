#pragma once

namespace ibkit {

// Whether this process runs its task in check mode. Only for what reading itself may have to set up, such as the
// device through which a scan is sent. Every other change belongs in a Plan.
inline bool is_in_check_mode = false;

}  // namespace ibkit
