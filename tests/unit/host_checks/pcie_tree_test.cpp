#include "host_checks/host_check.h"
#include "support/support.h"

namespace ibkit::test {
namespace {
using namespace host_checks;

// A processor's port, a switch's upstream port, and below its downstream ports two adapters and a GPU.
class PcieTree : public testing::Test {
  public:
    PcieTree() {
        add(kRoot, "");
        add(kUpstream, kRoot);
        for (const char* port : {kSlot0, kSlot1, kGpuSlot}) add(port, kUpstream);
        add_adapter("mlx5_0", kCard0, kSlot0);
        add_adapter("mlx5_1", kCard1, kSlot1);
    }

    void add(const std::string& address, const std::string& parent) {
        const std::string folder = folders_[address] = folders_[parent] + "/" + address;
        host.add({{folder + "/uevent", cat("DRIVER=any\nPCI_SLOT_NAME=", address, "\n")},
                  {"/sys/bus/pci/devices/" + address, "->" + folder}});
        set_link({address}, "16.0 16 16.0 16");
        set_acs(address, 0);
    }
    void add_adapter(const std::string& name, const std::string& address, const std::string& parent) {
        add(address, parent);
        host.add({{cat("/sys/class/infiniband/", name, "/device"), "->" + folders_[address]},
                  {cat("/sys/class/infiniband/", name, "/ports/1/link_layer"), "InfiniBand\n"}});
    }
    void add_gpu(const std::string& address, const std::string& parent) {
        add(address, parent);
        set(address, "vendor", "0x10de");
        set(address, "class", "0x030200");
    }
    void set(const std::string& address, const std::string& file, const std::string& text) {
        host.add({{cat(folders_[address], "/", file), text}});
    }
    // The present speed and width, then the best.
    void set_link(const Strings& addresses, const std::string& figures) {
        const Strings values = words(figures);
        for (const auto& address : addresses) {
            set(address, "current_link_speed", values[0] + " GT/s PCIe\n");
            set(address, "current_link_width", values[1]);
            set(address, "max_link_speed", values[2] + " GT/s PCIe\n");
            set(address, "max_link_width", values[3]);
        }
    }
    // The list of extended capabilities leads from error reporting, at 0x100, to ACS, at 0x148.
    void set_acs(const std::string& address, char control) {
        std::string config(4096, '\0');
        config.replace(0x100, 4, "\x01\x00\x81\x14", 4);
        config.replace(0x148, 6, "\x0d\x00\x01\x00\x5f\x00", 6);
        config[0x14e] = control;
        set(address, "config", config);
    }

    static std::string text_of(const HostReport& report) {
        std::string text;
        for (const auto& finding : report.findings) text += cat(name_of(finding.severity), ": ", finding.message, "\n");
        return text + (report.not_checked.empty() ? "" : "not checked");
    }
    std::string links() const {
        HostReport report;
        const auto devices = rdma::read_devices(host.files());
        check_pcie(report, host.files(), choose_ports(devices, {}));
        return text_of(report);
    }
    GpuDirect state() const {
        const auto devices = rdma::read_devices(host.files());
        return read_gpudirect(host.files(), choose_ports(devices, {}).devices(), kernel);
    }
    std::string readiness(const std::string& architecture = "x86_64") const {
        HostReport report;
        check_gpudirect(report, state(), architecture);
        return text_of(report);
    }
    void load_gpu_driver(const char* taint) const {
        host.add({{"/sys/module/nvidia/refcnt", "0\n"}, {"/sys/module/nvidia/taint", taint}});
    }

    static constexpr const char *kRoot = "0000:00:01.0", *kUpstream = "0000:3f:00.0", *kSlot0 = "0000:40:00.0",
                                *kSlot1 = "0000:40:01.0", *kGpuSlot = "0000:40:02.0", *kCard0 = "0000:41:00.0",
                                *kCard1 = "0000:42:00.0", *kGpu = "0000:43:00.0";
    TestHost host;
    std::string kernel = "5.12.0";

  private:
    std::map<std::string, std::string> folders_{{"", "/sys/devices/pci0000:00"}};
};

TEST_F(PcieTree, ASlotOrBridgeAtItsOwnMaximumIsSound) {
    EXPECT_EQ(links(), "");
    set_link({kSlot0}, "8.0 8 8.0 8");
    set_link({kCard0}, "8.0 8 16.0 16");
    set_link({kSlot1, kCard1}, "64.0 16 64.0 16");
    set_link({kUpstream}, "32.0 16 64.0 16");
    set_link({kRoot}, "32.0 16 32.0 16");
    EXPECT_EQ(links(), "");
}

TEST_F(PcieTree, ACardBelowWhatBothEndsCanDoIsBadlySeated) {
    set_link({kSlot0}, "2.5 16 8.0 16");
    set_link({kCard0}, "2.5 16 16.0 16");
    set_link({kSlot1, kCard1}, "16.0 8 16.0 16");
    EXPECT_TRUE(mentions(links(), {"error: mlx5_0", "x16 at 2.5 GT/s, but can do x16 at 8 GT/s", "error: mlx5_1",
                                   "x8 at 16 GT/s, but can do x16", "Reseat"}));
}

TEST_F(PcieTree, ABadLinkAboveTwoCardsIsOneErrorEvenIfItIsNoNarrowerThanTheirs) {
    set_link({kRoot, kUpstream}, "16.0 16 32.0 16");
    EXPECT_EQ(lines(links()).size(), 1);
    EXPECT_TRUE(mentions(links(), {"error: Above mlx5_0 (0000:41:00.0), mlx5_1", kRoot, kUpstream, "x16 at 32 GT/s"}));
}

TEST_F(PcieTree, MadeUpBridgesAreNeitherBlamedNorReported) {
    set_link({kRoot}, "2.5 1 16.0 32");
    set(kRoot, "vendor", "0x1b36");
    set_link({kUpstream, kSlot0}, "2.5 1 2.5 1");
    EXPECT_EQ(links(), "");
    for (const auto& bridge : rdma::read_bridges_above(host.files(), rdma::PciAddress::parse(kCard0).value()))
        EXPECT_FALSE(bridge.link.speed_gts || bridge.link.width) << bridge.address.text();

    set_link({kCard0}, "16.0 8 16.0 16");
    EXPECT_TRUE(mentions(links(), {"warning: mlx5_0", "What its slot can do is unknown"}));
    set_link({kCard0}, "Unknown 0 16.0 16");
    EXPECT_EQ(links(), "not checked");
}

TEST_F(PcieTree, TheNearestAdapterSharesASwitchOrElseANumaNode) {
    add_adapter("mlx5_2", "0000:81:00.0", "");
    add_gpu(kGpu, kGpuSlot);
    add_gpu("0000:82:00.0", "");
    for (const char* address : {"0000:81:00.0", "0000:82:00.0"}) set(address, "numa_node", "1");
    set(kGpu, "iommu_group/type", "DMA-FQ\n");
    const auto gpus = state().gpus;
    ASSERT_EQ(gpus.size(), 2);
    EXPECT_EQ(cat(join(gpus[0].nearest_devices), " ", gpus[0].shares.value()), "mlx5_0, mlx5_1 pcie_switch");
    EXPECT_EQ(cat(join(gpus[1].nearest_devices), " ", gpus[1].shares.value()), "mlx5_2 numa_node");
    EXPECT_EQ(gpus[0].iommu, "DMA-FQ");
    load_gpu_driver("OE\n");
    EXPECT_EQ(readiness(), "");
}

TEST_F(PcieTree, GpuMemoryTakesPeerMemoryOrTheOpenDriver) {
    EXPECT_EQ(readiness(), "");
    add_gpu(kGpu, kGpuSlot);
    EXPECT_EQ(readiness(), "not checked");
    load_gpu_driver("POE\n");
    EXPECT_TRUE(mentions(readiness(), {"warning:", "nvidia_peermem is not loaded"}));
    set(kGpu, "class", "0x030000");
    EXPECT_EQ(readiness(), "");
    set(kGpu, "class", "0x030200");
    host.add({{"/sys/module/nvidia_peermem/version", "570.1\n"}});
    EXPECT_EQ(readiness(), "");
    set(kGpu, "driver", "->/sys/bus/pci/drivers/vfio-pci");
    EXPECT_TRUE(state().gpus.empty());
}

TEST_F(PcieTree, TheOpenDriverAloneTakesAKernelWithDmaBuf) {
    add_gpu(kGpu, kGpuSlot);
    load_gpu_driver("OE\n");
    EXPECT_EQ(readiness(), "");
    kernel = "5.4.0-216-generic";
    EXPECT_EQ(readiness(), "not checked");
    const std::string uverbs = "0000000000000000 t ib_umem_release\t[ib_uverbs]\n";
    host.add({{"/proc/kallsyms", uverbs}});
    EXPECT_TRUE(mentions(readiness(), {"warning:", "this kernel has no dma-buf"}));

    kernel = "4.18.0-553.el8_10.x86_64";
    host.add({{"/proc/kallsyms", uverbs + "0000000000000000 t ib_umem_dmabuf_get\t[ib_uverbs]\n"}});
    EXPECT_EQ(readiness(), "");
    host.add({{"/proc/kallsyms", uverbs}, {"/sys/module/nvidia_peermem/version", "570.1\n"}});
    EXPECT_EQ(readiness(), "");
}

TEST_F(PcieTree, AcsIsWarnedOfOnlyWhereItRedirectsBetweenGpuAndAdapterOnBareMetal) {
    add_gpu(kGpu, kGpuSlot);
    load_gpu_driver("OE\n");
    set_acs(kRoot, 0x1d);
    set_acs(kSlot0, 0x01);
    EXPECT_EQ(readiness(), "");
    set_acs(kGpuSlot, 0x1d);
    set_acs(kSlot1, 0x08);
    EXPECT_TRUE(mentions(readiness(), {"warning: ACS", "2 bridges: 0000:40:02.0, 0000:40:01.0"}));
    EXPECT_EQ(readiness("aarch64"), "");
    host.add({{"/proc/cpuinfo", "processor\t: 0\nflags\t\t: fpu hypervisor lahf_lm\n"}});
    EXPECT_EQ(readiness(), "");
    EXPECT_EQ(state().gpus.at(0).acs_redirects.value().size(), 2);
}

TEST_F(PcieTree, AcsThatCannotBeReadIsNotChecked) {
    add_gpu(kGpu, kGpuSlot);
    load_gpu_driver("OE\n");
    set(kGpuSlot, "config", std::string(64, '\0'));
    EXPECT_EQ(readiness(), "not checked");
}

}  // namespace
}  // namespace ibkit::test
