#include "packages/storage_users.h"
#include "support/support.h"

namespace ibkit::test {
namespace {

std::string storage_of(const TestHost::Tree& tree) {
    Strings titles;
    for (const auto& user : packages::find_storage_users(TestHost(tree).host(), "6.1")) titles.push_back(user.title);
    return join(titles);
}

void expect_each(const std::string& title, const TestHost::Tree& signs) {
    for (const auto& [path, content] : signs) EXPECT_EQ(storage_of({{path, content}}), title) << path;
}

TEST(StorageUsers, NfsIsFoundWhereverItIsMountedOrServed) {
    expect_each("NFS over RDMA", {{"/proc/mounts", "a:/home /home nfs4 rw,vers=4.2,proto=rdma,port=20049 0 0\n"},
                                  {"/etc/fstab", "/dev/sda1 / xfs defaults 0 0\r\na:/home\t/home\tnfs\trdma\r\n"},
                                  {"/etc/auto.home", "* -rw,proto=rdma6 a:/home/&\n"},
                                  {"/etc/auto.master.d/data.autofs", "/data /etc/map -rdma,port=20049\n"},
                                  {"/etc/systemd/system/home.mount", "[Mount]\nOptions=_netdev,rdma\n"},
                                  {"/etc/network/interfaces.d/ib0", "  post-up mount -o rdma a:/home /home\n"},
                                  {"/etc/nfsmount.conf", "[NFSMount_Global_Options]\nDefaultproto = RDMA\n"},
                                  {"/proc/fs/nfsd/portlist", "tcp 2049\nrdma 20049\n"},
                                  {"/etc/modules-load.d/nfs.conf", "xprtrdma\n"},
                                  {"/sys/module/rpcrdma/refcnt", "1\n"}});
    EXPECT_EQ(storage_of({{"/etc/nfs.conf", "[nfsd]\nrdma=y\n"},
                          {"/etc/systemd/system/multi-user.target.wants/nfs-server.service", "->/nfs-server.service"}}),
              "NFS over RDMA");
}

TEST(StorageUsers, AnAutofsMapThatCannotBeReadMayBeNfsOverRdma) {
    const auto with_map = [](const std::string& map) {
        return TestHost::Tree{{"/proc/mounts", map + " /home autofs rw,relatime,fd=6,indirect 0 0\n"},
                              {"/etc/auto.misc", "cd -fstype=iso9660 :/dev/cdrom\n"},
                              {"/etc/auto.home", "guest a:/guest\n+auto.home\n"}};
    };
    for (const char* map : {"auto.home", "ou=auto.home,dc=site", "/etc/auto.home", "/opt/site/homes"}) {
        const auto users = packages::find_storage_users(TestHost(with_map(map)).host(), "6.1");
        ASSERT_EQ(users.size(), 1U) << map;
        EXPECT_EQ(users[0].text(), cat("NFS over RDMA (see the autofs map ", map, ")"));
        EXPECT_TRUE(users[0].is_doubtful) << map;
    }
    for (const char* map : {"systemd-1", "-hosts", "/etc/auto.misc"}) EXPECT_EQ(storage_of(with_map(map)), "") << map;

    TestHost with_own_nfs(with_map("auto.home"));
    with_own_nfs.add_tool("modinfo", [](const Strings&) {
        return Output{0, "filename: /lib/modules/6.1/extra/vendor/sunrpc.ko\n"};
    });
    EXPECT_TRUE(packages::find_storage_users(with_own_nfs.host(), "6.1").empty());
}

TEST(StorageUsers, NvmeIsFoundAsHostAndAsTarget) {
    expect_each("NVMe over RDMA",
                {{"/sys/class/nvme/nvme3/transport", "rdma\n"},
                 {"/sys/module/ib_core/holders/nvmet_rdma", ""},
                 {"/etc/nvme/discovery.conf", "-t rdma -a 10.0.0.1 -s 4420\n"},
                 {"/etc/nvme/config.json", "[{\"subsystems\": [{\"ports\": [{\"transport\": \"rdma\"}]}]}]"},
                 {"/etc/nvmet/config.json", "{\"ports\": [{\"addr\": {\n  \"trtype\": \"rdma\"}}]}"},
                 {"/etc/systemd/system/disks.service", "ExecStart=/usr/sbin/nvme connect-all --transport=rdma\n"},
                 {"/etc/modules", "nvme-rdma\n"}});
}

TEST(StorageUsers, ParallelFileSystemsAreFoundMountedOrNot) {
    expect_each("Lustre", {{"/etc/fstab", "10.0.0.1@o2ib1:10.0.0.2@o2ib1:/scratch /scratch lustre _netdev 0 0\n"},
                           {"/etc/modprobe.d/lustre.conf", "options lnet networks=\"o2ib0(ib0)\"\n"},
                           {"/etc/lnet.conf", "net:\n    - net type: o2ib\n"},
                           {"/sys/module/ib_core/holders/ko2iblnd", ""}});
    expect_each("BeeGFS", {{"/etc/beegfs/beegfs-mounts.conf", "/mnt/beegfs /etc/beegfs/beegfs-client.conf\n"},
                           {"/etc/fstab", "beegfs_nodev /mnt/beegfs beegfs rw,_netdev 0 0\n"},
                           {"/sys/module/rdma_cm/holders/beegfs", ""}});
    expect_each("GPFS", {{"/var/mmfs/gen/mmfs.cfg", "clusterName a\nverbsRdma enable\n"},
                         {"/proc/mounts", "gpfs0 /gpfs gpfs rw,relatime 0 0\n"}});
}

TEST(StorageUsers, StorageOverTcpAndWhatEveryHostHasAreNone) {
    EXPECT_EQ(storage_of({{"/proc/mounts",
                           "cgroup /sys/fs/cgroup/rdma cgroup rw,nosuid,rdma 0 0\n"
                           "rdma:/rdma /rdma nfs4 rw,proto=tcp 0 0\n10.0.0.1@tcp:/fs /fs lustre rw 0 0\n"
                           "beegfs_nodev /b beegfs rw 0 0\ngpfs0 /gpfs gpfs rw 0 0\n"},
                          {"/etc/fstab", "# a:/home /home nfs proto=rdma 0 0\na:/x /x nfs tcp 0 0 # was @o2ib\n"},
                          {"/etc/nfs.conf", "[nfsd]\nrdma=y\nrdma-port=20049\n"},  // RHEL's, with no server
                          {"/etc/rdma/modules/rdma.conf", "xprtrdma\nsvcrdma\n"},
                          {"/sys/module/ib_core/holders/rpcrdma", ""},
                          {"/sys/module/rpcrdma/refcnt", "0\n"},
                          {"/sys/class/nvme/nvme0/transport", "pcie\n"},
                          {"/etc/nvme/discovery.conf", "# --transport=rdma\n--transport=tcp\n"},
                          {"/etc/modprobe.d/ko2iblnd.conf", "alias ko2iblnd-opa ko2iblnd\n"},
                          {"/sys/module/beegfs/refcnt", "1\n"},
                          {"/var/mmfs/gen/mmfs.cfg", "verbsRdma disable\n"}}),
              "");
}

TEST(StorageUsers, AVendorsOwnNfsCannotBeCarriedAcross) {
    TestHost machine(TestHost::Tree{{"/etc/fstab", "a:/home /home nfs proto=rdma\n"}});
    const auto refusal_with = [&](const std::string& folder) {
        machine.add_tool("modinfo", [=](const Strings&) {
            return Output{0, cat("filename: /lib/modules/6.1/", folder, "/sunrpc.ko\n")};
        });
        return refusal([&] { packages::refuse_stranded_storage(packages::find_storage_users(machine.host(), "6.1")); });
    };
    EXPECT_EQ(refusal_with("kernel/net"), "");
    EXPECT_TRUE(mentions(refusal_with("extra/vendor"), {"own NFS", "extra/vendor/sunrpc.ko"}));
}

TEST(StorageUsers, TheDriversDummyIsNoTransport) {
    TestHost machine;
    const auto works_with = [&](const std::string& depends) {
        machine.add_tool("modinfo", [=](const Strings& argv) {
            return Output{0, has_item(argv, "depends") ? depends : "filename: /lib/modules/6.1/extra/rpcrdma.ko\n"};
        });
        return packages::has_vendor_transport(machine.host(), packages::all_storage_modules().at(0), "6.1");
    };
    EXPECT_FALSE(works_with("mlx_compat\n"));
    EXPECT_TRUE(works_with("sunrpc,ib_core,rdma_cm,mlx_compat\n"));
}

}  // namespace
}  // namespace ibkit::test
