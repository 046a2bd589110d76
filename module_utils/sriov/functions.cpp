#include "sriov/functions.h"

#include <algorithm>

#include "system/error.h"
#include "system/stored_format.h"

namespace ibkit::sriov {
namespace {
using rdma::VfIdentity;
using rdma::VirtualFunction;

// The kernel's own driver sets the VFs' identities through this interface.
net::Link parent_interface(net::Links& links, const Port& port) {
    for (const auto& physical : port.device.ports) {
        if (auto link = physical.interface ? links.find(*physical.interface) : std::nullopt) return *link;
    }
    throw MissingPrerequisite(port.request.place, ": ", port.device, " has no IPoIB interface, through which the ",
                              "kernel's own driver sets the VFs' GUIDs. Load ib_ipoib.");
}

// The identities of one port's VFs: in NVIDIA's sysfs files, or else by netlink on the port's interface.
class Identities {
  public:
    Identities(const Host& host, net::Links& links, const Port& port) : files_(host.files), links_(links), port_(port) {
        if (rdma::has_vendor_vf_files(files_, port.address)) return;
        parent_ = parent_interface(links, port);
        by_netlink_ = links.vf_identities(*parent_);
    }

    VfIdentity read(int index) {
        return parent_ ? by_netlink_[index] : rdma::read_vendor_vf_identity(files_, port_.address, index);
    }

    void set(int index, const VfIdentity& identity) {
        if (parent_) return links_.set_vf_identity(*parent_, index, identity);
        rdma::set_vendor_vf_identity(files_, port_.address, index, identity);
    }

  private:
    const Files& files_;
    net::Links& links_;
    const Port& port_;
    std::optional<net::Link> parent_;
    std::map<int, VfIdentity> by_netlink_;
};

bool has_guids(const Port& port) {
    return port.device.ports.empty() || port.device.ports[0].link_layer != rdma::LinkLayer::ethernet;
}

VfIdentity wanted_identity(const Port& port, int index) {
    const rdma::Guid guid = port.guids.at(static_cast<size_t>(index));
    return {guid, guid, port.request.policy};
}

std::string describe(const VfIdentity& identity, bool with_policy) {
    const auto guid = [](const std::optional<rdma::Guid>& value) { return value ? value->with_colons() : "unknown"; };
    return cat("node ", guid(identity.node), " port ", guid(identity.port),
               with_policy ? cat(" policy ", identity.policy ? rdma::name_of(*identity.policy) : "unknown") : "", "\n");
}

constexpr std::string_view kRebindFormat = "format 1: ";

// This file names the VF's driver from just before it is unbound until it is bound again, for the run after a kill.
std::string rebind_note(const Host& host, const VirtualFunction& vf) {
    return cat(host.run_folder, "/rebind/", vf.address);
}

std::optional<std::string> noted_driver(const Host& host, const VirtualFunction& vf) {
    const std::string text = host.files.attribute(rebind_note(host, vf)).value_or("");
    refuse_later_format(rebind_note(host, vf), text, "format ");
    return text.starts_with(kRebindFormat) ? std::optional(text.substr(kRebindFormat.size())) : std::nullopt;
}

// A VF takes its GUIDs when its driver binds. One that is passed through takes them when its guest's driver does.
void set_and_rebind(const Host& host, Identities& identities, const Port& port, int index) {
    const auto vf = rdma::read_vf(host.files, port.address, index);
    if (!vf || vf->is_passed_through()) return identities.set(index, wanted_identity(port, index));
    const std::string note = rebind_note(host, *vf);
    const auto driver = vf->driver ? vf->driver : noted_driver(host, *vf);
    if (driver) host.files.replace(note, cat(kRebindFormat, *driver, "\n"));
    identities.set(index, wanted_identity(port, index));
    if (vf->driver) rdma::unbind(host.files, vf->address, *vf->driver);
    if (driver) rdma::bind(host.files, vf->address, *driver);
    host.files.remove(note);
}

std::optional<std::string> user_of(const VirtualFunction& vf, const std::vector<net::Link>& links) {
    if (vf.is_passed_through()) return cat(vf.address, " (bound to ", vf.driver.value_or(""), ")");
    if (vf.in_container) return cat(vf.address, " (in a container)");
    for (const auto& link : links) {
        if (has_item(vf.interfaces, link.name) &&
            (!link.addresses.empty() || link.has_ipv6_address || link.has_master)) {
            return cat(vf.address, " (interface ", link.name, ")");
        }
    }
    return std::nullopt;
}

void refuse_loss(net::Links& links, const Port& port, const std::vector<VirtualFunction>& vfs,
                 std::string_view change) {
    Strings used;
    std::optional<std::vector<net::Link>> all_links;
    for (const auto& vf : vfs) {
        if (!all_links && !vf.interfaces.empty()) all_links = links.list();
        if (const auto user = user_of(vf, all_links.value_or(std::vector<net::Link>()))) used.push_back(*user);
    }
    if (used.empty()) return;
    throw Error(port.request.place, ": ", change, " would take away VFs of ", port.device,
                " that are in use: ", join(used),
                ". Stop their users first, or set allow_vf_loss (infiniband_allow_vf_loss in the role).");
}

void plan_count(Plan& plan, const Host& host, net::Links& links, const Port& port, int count, bool allow_vf_loss) {
    const int limit = rdma::read_vf_limit(host.files, port.address).value_or(0);
    if (port.vf_count() > limit) {
        throw Error(port.request.place, ": num_of_vfs is ", port.vf_count(), ", but ", port.device, " holds at most ",
                    limit, ". Ask for fewer, or check that SR-IOV is on in the card's firmware and in the BIOS.");
    }
    if (!allow_vf_loss) refuse_resize_of_used_vfs(host, links, port);
    // Found out later, this would leave new VFs without GUIDs.
    if (port.vf_count() > 0 && has_guids(port) && !rdma::has_vendor_vf_folder(host.files, port.address)) {
        parent_interface(links, port);
    }

    std::string after = cat(port.vf_count(), " VFs\n");
    for (int index = 0; has_guids(port) && index < port.vf_count(); ++index) {
        after += cat("VF ", index, " ", describe(wanted_identity(port, index), port.request.policy.has_value()));
    }
    plan.add({cat("give ", port.device.name, " ", port.vf_count(), " VFs"), port.device.text(), cat(count, " VFs\n"),
              after, [&host, &links, port] {
                  rdma::set_vf_count(host.files, port.address, port.vf_count());
                  if (port.vf_count() == 0 || !has_guids(port)) return;
                  Identities identities(host, links, port);
                  for (int index = 0; index < port.vf_count(); ++index) set_and_rebind(host, identities, port, index);
              }});
}

void plan_identities(Plan& plan, const Host& host, net::Links& links, const Port& port, bool allow_vf_loss) {
    const bool with_policy = port.request.policy.has_value();
    Identities identities(host, links, port);
    std::vector<VirtualFunction> rebound;
    for (int index = 0; index < port.vf_count(); ++index) {
        const VfIdentity wanted = wanted_identity(port, index);
        VfIdentity actual = identities.read(index);
        const auto vf = rdma::read_vf(host.files, port.address, index);
        if (!actual.node && vf) actual.node = actual.port = vf->guid_in_use;
        if (!actual.node)
            plan.warnings.push_back(
                cat("This kernel does not report the GUIDs of VF ", index, " of ", port.device, "."));

        const bool guids_differ = actual.node && (actual.node != wanted.node || actual.port != wanted.port);
        const bool in_guest = vf && vf->is_passed_through();
        bool never_rebound =
            vf && !in_guest &&
            ((vf->guid_in_use && vf->guid_in_use != wanted.node) || host.files.exists(rebind_note(host, *vf)));
        // The old role never rebound. A VF that serves someone as it is, with the right GUIDs stored, can wait.
        if (const auto user =
                never_rebound && !guids_differ && !allow_vf_loss ? user_of(*vf, links.list()) : std::nullopt) {
            plan.warnings.push_back(cat("The VF ", *user, " of ", port.device,
                                        " is in use, so it has not been rebound ",
                                        "and keeps its old node GUID until the next boot. Set allow_vf_loss ",
                                        "(infiniband_allow_vf_loss in the role) to rebind it now."));
            never_rebound = false;
        }
        const bool rebinds = guids_differ || never_rebound;
        if (!rebinds && (!with_policy || actual.policy == wanted.policy)) continue;

        if (rebinds && vf && !in_guest) rebound.push_back(*vf);
        if (rebinds && in_guest && !allow_vf_loss) refuse_loss(links, port, {*vf}, "changing the GUIDs");
        const std::string subject = cat("VF ", index, " of ", port.device.name);
        plan.add({"configure " + subject, subject,
                  cat(describe(actual, with_policy), never_rebound ? "not yet rebound\n" : ""),
                  describe(wanted, with_policy), [&host, &links, port, index, rebinds] {
                      Identities fresh(host, links, port);
                      if (rebinds) return set_and_rebind(host, fresh, port, index);
                      fresh.set(index, {{}, {}, port.request.policy});
                  }});
    }
    if (!allow_vf_loss) refuse_loss(links, port, rebound, "rebinding them to their new GUIDs");
}

}  // namespace

std::vector<rdma::Guid> guids_to_give(const Host& host, net::Links& links, const Port& port) {
    if (!has_guids(port)) return {};
    std::vector<rdma::Guid> guids = port.guids;
    const int count = std::min(port.vf_count(), rdma::read_vf_count(host.files, port.address).value_or(0));
    if (count == 0) return guids;
    Identities identities(host, links, port);
    for (int index = 0; index < count; ++index) {
        auto guid = identities.read(index).node;
        if (const auto vf = guid ? std::nullopt : rdma::read_vf(host.files, port.address, index))
            guid = vf->guid_in_use;
        if (guid) std::erase(guids, *guid);
    }
    return guids;
}

void refuse_resize_of_used_vfs(const Host& host, net::Links& links, const Port& port) {
    const int count = rdma::read_vf_count(host.files, port.address).value_or(0);
    if (count == port.vf_count()) return;
    refuse_loss(links, port, rdma::read_vfs(host.files, port.address),
                cat("going from ", count, " to ", port.vf_count(), " VFs"));
}

void plan_functions(Plan& plan, const Host& host, net::Links& links, const Port& port, bool allow_vf_loss) {
    const int count = rdma::read_vf_count(host.files, port.address).value_or(0);
    if (count != port.vf_count()) {
        plan_count(plan, host, links, port, count, allow_vf_loss);
    } else if (count > 0 && has_guids(port)) {
        plan_identities(plan, host, links, port, allow_vf_loss);
    }
}

}  // namespace ibkit::sriov
