"""ib_repo, against real apt and real dnf."""

import subprocess

import pytest
from running import call, refuse, succeed
from software import snapshot

from lab import BASE_URL, HostSpec
from lab.keys import keys

MIRROR = f"{BASE_URL}/repo"
VENDOR, WRONG = f"{BASE_URL}/keys/vendor.asc", f"{BASE_URL}/keys/wrong.asc"
OLDER = "5.8-3.0.7.0"
SOURCE = {"debian": "/etc/apt/sources.list.d/infiniband.list", "rhel": "/etc/yum.repos.d/infiniband.repo"}
KEYRING = {"debian": "/etc/apt/keyrings/infiniband.gpg", "rhel": "/etc/pki/rpm-gpg/RPM-GPG-KEY-infiniband"}
PIN = "/etc/apt/preferences.d/priority-infiniband"
OLD_KEYRING = "/etc/apt/trusted.gpg.d/infiniband.gpg"
LOGIN_FILE = "/etc/apt/auth.conf.d/ibkit-infiniband.conf"
OTHER_SOURCE = {"debian": "/etc/apt/sources.list.d/a-other.list", "rhel": "/etc/yum.repos.d/a-other.repo"}
ROTATING_KEY = f"{BASE_URL}/files/key"

only_apt = pytest.mark.parametrize("host", ["debian"], indirect=True)
only_dnf = pytest.mark.parametrize("host", ["rhel"], indirect=True)


@pytest.fixture(scope="module")
def cluster(start_shared_cluster):
    return start_shared_cluster(HostSpec("debian", image="debian"), HostSpec("rhel", image="rhel"))


@pytest.fixture(params=["debian", "rhel"])
def host(request, cluster):
    """A host, named after its image, that has no trace of the repository."""
    host = cluster.hosts[request.param]
    ours = [
        *SOURCE.values(),
        *KEYRING.values(),
        *OTHER_SOURCE.values(),
        PIN,
        OLD_KEYRING,
        LOGIN_FILE,
        "/var/cache/ibkit",
    ]
    host.run(["rm", "-rf", *ours, "/var/cache/dnf", "/var/lib/apt/lists"])
    host.clear_logs()
    return host


def url_for(host, version="latest-24.10"):
    return f"{MIRROR}/mlnx_ofed/{version}/{'debian12.5' if host.name == 'debian' else 'rhel9.4'}/x86_64/"


def set_up(host, **options):
    return succeed(host, "ib_repo", mirror=MIRROR, **options)


def refused(host, **options):
    """The message of a failure, which must leave /etc as it was."""
    before = snapshot(host, "/etc")
    message = refuse(host, "ib_repo", mirror=MIRROR, **options)
    assert snapshot(host, "/etc") == before
    return message


def can_install_from_it(host):
    """Whether the package manager, left to itself, accepts a package's signature."""
    if host.name == "debian":
        script = "apt-get update --error-on=any && apt-get install --yes ofed-scripts && dpkg --purge ofed-scripts"
    else:
        script = """dnf install --assumeyes ofed-scripts && rpm --erase ofed-scripts &&
            rpm --erase $(rpm -q gpg-pubkey --qf '%{NVR} %{SUMMARY}\\n' | grep -v distribution | cut -d' ' -f1)"""
    return host.run(script, check=False).returncode == 0


def key_bytes(name):
    return (keys() / name).read_bytes()


def vendor_key_id(tmp_path):
    command = ["gpg", "--homedir", tmp_path, "--no-autostart", "--with-colons", "--show-keys", keys() / "vendor.gpg"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return next(line.split(":")[4] for line in listing.splitlines() if line.startswith("pub:"))


@pytest.mark.parametrize("key", ["vendor.asc", "vendor.gpg"])
def test_takes_a_key_armoured_or_binary(host, key):
    assert set_up(host, url=url_for(host), gpg_keys=[f"{BASE_URL}/keys/{key}"])["changed"]
    assert can_install_from_it(host)


@pytest.mark.full
@pytest.mark.parametrize("form", ["asc", "gpg"])
def test_takes_several_keys_in_one_file_on_the_host(host, form):
    host.write("/root/keys", key_bytes(f"wrong.{form}") + key_bytes(f"vendor.{form}"))
    set_up(host, gpg_keys=["/root/keys"])
    assert can_install_from_it(host)


def test_names_the_missing_key_and_works_once_it_is_listed(host, tmp_path):
    """Field fault: the repository is signed anew, and the well-known key file lacks the new key."""
    message = refused(host, gpg_keys=[WRONG])
    assert vendor_key_id(tmp_path)[-8:] in message.upper()
    assert WRONG in message and url_for(host) in message and "gpg_keys" in message

    set_up(host, gpg_keys=[WRONG, VENDOR])
    assert can_install_from_it(host)


def test_replaces_a_stale_keyring(host):
    """Field fault: the keyring on the host exists, but holds only the former key."""
    set_up(host, gpg_keys=[VENDOR])
    host.write(KEYRING[host.name], key_bytes("wrong.gpg" if host.name == "debian" else "wrong.asc"))
    assert not can_install_from_it(host)

    assert set_up(host, gpg_keys=[VENDOR])["changes"] == [f"write {KEYRING[host.name]}"]
    assert can_install_from_it(host)


def test_follows_a_key_rotated_at_one_url_but_not_to_one_that_does_not_verify(host, cluster):
    served = cluster.files / "key"
    served.write_bytes(key_bytes("wrong.asc") + key_bytes("vendor.asc"))
    set_up(host, gpg_keys=[ROTATING_KEY])

    served.write_bytes(key_bytes("vendor.asc"))
    assert not set_up(host, gpg_keys=[ROTATING_KEY])["changed"]
    assert set_up(host, gpg_keys=[ROTATING_KEY], refresh_keys=True)["changes"] == [f"write {KEYRING[host.name]}"]

    served.write_bytes(key_bytes("wrong.asc"))
    assert ROTATING_KEY in refused(host, gpg_keys=[ROTATING_KEY], refresh_keys=True)


def test_refresh_keys_notices_a_repository_that_the_same_keys_no_longer_verify(host, cluster):
    link = cluster.files / f"moving-{host.name}"
    options = {"url": f"{BASE_URL}/files/{link.name}/", "gpg_keys": [VENDOR]}
    link.symlink_to(".." + url_for(host).removeprefix(BASE_URL))
    set_up(host, **options)
    assert not set_up(host, **options, refresh_keys=True)["changed"]

    link.unlink()
    link.symlink_to(f"../distribution/{host.name}")
    assert "Add the key" in refused(host, **options, refresh_keys=True)


@only_apt
def test_trusts_the_key_for_this_repository_only(host):
    set_up(host, gpg_keys=[VENDOR])
    host.write(OTHER_SOURCE["debian"], f"deb {url_for(host, OLDER)} ./\n")
    complaints = host.run(["apt-get", "update"], check=False).stderr.splitlines()
    unverified = [line for line in complaints if "NO_PUBKEY" in line]
    assert unverified and all(OLDER in line for line in unverified)


@only_apt
@pytest.mark.parametrize("stack", ["mlnx_ofed", "doca"])
def test_pins_the_repository_and_drops_the_pin_when_priority_is_unset(host, stack):
    def candidate():
        return host.run("apt-get update >/dev/null; apt-cache policy rdma-core | grep Candidate").stdout

    set_up(host, stack=stack, priority=490)
    assert "mlnx" not in candidate()
    assert set_up(host, stack=stack)["changes"] == [f"remove {PIN}"]
    assert "mlnx" in candidate()


@only_apt
def test_refuses_a_pin_that_apt_would_ignore(host):
    assert "starts with release or origin" in refused(host, priority=490, pin="o=MLNX_OFED")


@only_dnf
def test_dnf_checks_each_package_against_the_keys(host):
    set_up(host)
    host.write(KEYRING["rhel"], key_bytes("wrong.asc").decode())
    install = host.run(["dnf", "install", "--assumeyes", "ofed-scripts"], check=False)
    assert install.returncode != 0 and "GPG check FAILED" in install.stderr


@only_dnf
def test_gives_dnf_the_priority(host):
    def offer():
        return host.run(["dnf", "install", "--assumeno", "rdma-core"], check=False).stdout

    set_up(host, priority=100)
    assert "48.0-1.el9" in offer()
    set_up(host)
    assert "mlnx" in offer()


@only_dnf
@pytest.mark.parametrize("form", ["asc", "gpg"])
def test_leaves_out_a_key_that_rpm_refuses(host, form):
    """Field fault: dnf gives up at the first key of the file that rpm does not import."""
    host.write("/root/keys", key_bytes(f"refused.{form}") + key_bytes(f"vendor.{form}"))
    set_up(host, gpg_keys=["/root/keys"])
    assert can_install_from_it(host)
    assert not set_up(host, gpg_keys=["/root/keys"])["changed"]
    assert "rpm accepts none of the keys" in refused(host, gpg_keys=[f"{BASE_URL}/keys/refused.{form}"])


def mirror_with(cluster, name, **links):
    """A mirror that has only these folders of the lab's."""
    for path, original in links.items():
        link = cluster.files / name / path
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.is_symlink():
            link.symlink_to(f"/lab/www/repo/{original}")
    return f"{BASE_URL}/files/{name}"


def test_finds_the_key_on_a_mirror_of_one_doca_release(host, cluster):
    mirror = mirror_with(cluster, "one-release", **{"doca/3.2.1": "doca/3.2.1"})
    succeed(host, "ib_repo", mirror=mirror, stack="doca", version="3.2.1")
    assert can_install_from_it(host)


@only_apt
@pytest.mark.parametrize("folder", ["latest-24.10", "latest"])
def test_takes_the_last_line_of_mlnx_ofed_under_either_name(host, cluster, folder):
    """Field fault: `latest` answers 404, while `latest-24.10` works."""
    options = {"mirror": mirror_with(cluster, f"only-{folder}", **{f"mlnx_ofed/{folder}": "mlnx_ofed/latest"})}
    assert f"/mlnx_ofed/{folder}/" in succeed(host, "ib_repo", **options)["url"]
    assert can_install_from_it(host)
    host.clear_logs()
    again = succeed(host, "ib_repo", **options)
    assert not again["changed"] and f"/{folder}/" in again["url"] and host.requests() == []


def test_takes_latest_from_a_mirror_on_the_hosts_own_disk(host):
    host.run("mkdir -p /srv/mirror/mlnx_ofed && cp -rL /lab/www/repo/mlnx_ofed/latest /srv/mirror/mlnx_ofed/")
    assert "/mlnx_ofed/latest/" in succeed(host, "ib_repo", mirror="file:///srv/mirror")["url"]
    assert can_install_from_it(host)


@only_apt
def test_resolves_or_refuses_a_short_version(host):
    assert set_up(host, version="24.10")["url"] == url_for(host, "latest-24.10")
    assert "/doca/latest-3.2-LTS/" in set_up(host, stack="doca", version="3.2")["url"]
    message = refused(host, version="24.1")
    assert "latest-24.1" in message and "whole version" in message and "in quotes" in message


def test_names_the_other_stacks_where_the_os_has_no_folder(host):
    file, old = ("/etc/debian_version", "12.") if host.name == "debian" else ("/etc/os-release", "9.4")
    before = host.read(file)
    host.write(file, before.replace(old, "13." if host.name == "debian" else "9.8"))
    release = host.read("/etc/os-release")
    host.write("/etc/os-release", release.replace('"12"', '"13"'))
    try:
        message = refused(host)
    finally:
        host.write("/etc/os-release", release)
        host.write(file, before)
    assert all(word in message for word in ("404", "no folder", "doca", "inbox"))


@pytest.mark.parametrize(
    ("stack", "version", "folders"),
    [
        ("mlnx_ofed", OLDER, {"debian": "debian12.5", "rhel": "rhel9.4"}),
        ("doca", "3.2.1", {"debian": "debian12", "rhel": "rhel9"}),
    ],
)
def test_derives_url_and_key_below_the_mirror(host, stack, version, folders):
    result = set_up(host, stack=stack, version=version)
    assert result["url"] == f"{MIRROR}/{stack}/{version}/{folders[host.name]}/x86_64/"
    assert can_install_from_it(host)


@pytest.mark.parametrize("gpg_keys", [[VENDOR], []], ids=["given key", "derived key"])
def test_keeps_the_working_source_when_a_release_is_gone(host, gpg_keys):
    """Field fault: a release's folder for this OS answers 404."""
    set_up(host)
    message = refused(host, version="5.4-1.0.3.0", gpg_keys=gpg_keys)
    assert url_for(host, "5.4-1.0.3.0") in message and "404" in message
    assert "mlnx_ofed 5.4-1.0.3.0" in message
    assert ("debian 12" if host.name == "debian" else "rocky 9.4") in message
    assert can_install_from_it(host)


@only_dnf
def test_names_the_404_where_dnf_skips_unavailable_repositories(host):
    settings = host.read("/etc/dnf/dnf.conf")
    host.write("/etc/dnf/dnf.conf", settings.replace("skip_if_unavailable=False", "skip_if_unavailable=True"))
    try:
        assert "404" in refused(host, url=f"{BASE_URL}/gone/", gpg_keys=[VENDOR])
    finally:
        host.write("/etc/dnf/dnf.conf", settings)


@pytest.mark.parametrize(
    "content", [b"<html><body>Sign in</body></html>", b"", b"-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmQEN\n"]
)
def test_refuses_a_key_url_that_holds_no_whole_key(host, cluster, content):
    (cluster.files / "key").write_bytes(content)
    assert f"{ROTATING_KEY} is not a whole OpenPGP public key" in refused(host, gpg_keys=[VENDOR, ROTATING_KEY])


def test_refuses_a_listed_key_that_is_not_there(host):
    message = refused(host, gpg_keys=[VENDOR, f"{BASE_URL}/keys/gone.asc"])
    assert f"Cannot download {BASE_URL}/keys/gone.asc" in message and "no folder" not in message
    assert "/root/gone.asc does not exist" in refused(host, gpg_keys=["/root/gone.asc"])


@only_apt
@pytest.mark.parametrize("option", ["trusted=yes", "allow-insecure=yes"])
def test_refuses_a_line_that_turns_signature_checks_off(host, option):
    assert option in refused(host, url=f"deb [arch=amd64 {option}] {url_for(host)} ./", gpg_keys=[VENDOR])


@only_apt
def test_keeps_a_line_that_brings_its_own_keyring(host):
    host.write("/usr/share/keyrings/site.gpg", key_bytes("vendor.gpg"))
    line = f"deb [arch=amd64 signed-by=/usr/share/keyrings/site.gpg] {url_for(host)} ./"
    set_up(host, url=line)
    assert line in host.read(SOURCE["debian"]).splitlines()
    assert can_install_from_it(host)


def test_refuses_to_clash_with_another_entry(host):
    entry = {
        "debian": f"deb [signed-by=/usr/share/keyrings/lab-distribution.asc] {url_for(host)} ./\n",
        "rhel": f"[infiniband]\nname=Another\nbaseurl={url_for(host, OLDER)}\n",
    }
    host.write(OTHER_SOURCE[host.name], entry[host.name])
    assert "the other entry" in refused(host)


def test_absent_removes_all_that_present_wrote(host):
    before = snapshot(host, "/etc")
    set_up(host, priority=490)
    assert set_up(host, state="absent")["changed"]
    assert snapshot(host, "/etc") == before
    assert not set_up(host, state="absent")["changed"]


def test_takes_over_the_files_of_the_old_role(host):
    if host.name == "debian":
        url = f"deb {url_for(host)} ./"
        host.write(SOURCE["debian"], f"{url}\n")
        host.write(OLD_KEYRING, key_bytes("vendor.gpg"))
        host.write(PIN, "Package: *\nPin: release o=MLNX_OFED\nPin-Priority: 490\n")
    else:
        url = url_for(host).replace("x86_64", "$basearch")
        host.write(SOURCE["rhel"], f"[infiniband]\nbaseurl = {url}\ngpgcheck = 1\ngpgkey = {VENDOR}\nname = Old\n")
    assert can_install_from_it(host)

    set_up(host, url=url, gpg_keys=[VENDOR], priority=490)
    assert not host.exists(OLD_KEYRING)
    assert host.run(["grep", "-rl", "mlnx_ofed", SOURCE[host.name].rpartition("/")[0]]).stdout.split() == [
        SOURCE[host.name]
    ]
    assert can_install_from_it(host)


def test_keeps_a_password_out_of_results_and_command_lines(host):
    tools = ["curl", *(["apt-get"] if host.name == "debian" else ["dnf", "rpmkeys"])]
    spies = [f"/usr/local/sbin/{tool}" for tool in tools]
    for tool, spy in zip(tools, spies, strict=True):
        host.write(spy, f'#!/bin/sh\necho {tool} "$@" >>/root/argv\nexec /usr/bin/{tool} "$@"\n', 0o755)

    def run(url, key):
        url, key = (text.replace("://", "://site:s3cret@") for text in (url, key))
        return call(host, "ib_repo", url=url, gpg_keys=[key], diff=True)

    try:
        results = [run(url_for(host), WRONG), run(url_for(host), f"{VENDOR}.gone"), run(f"{BASE_URL}/gone/", VENDOR)]
        results.append(run(url_for(host), VENDOR))
    finally:
        host.run(["rm", *spies])
    assert [bool(result.get("failed")) for result in results] == [True, True, True, False]
    command_lines = host.read("/root/argv").splitlines()
    assert {line.split()[0] for line in command_lines if line} == set(tools)
    assert "s3cret" not in f"{results} {command_lines}"


def test_logs_in_with_a_password_that_only_root_can_read(host):
    host.write("/root/httpd.conf", "/:site:s3cret@$x\n")
    server = host.run(
        "busybox httpd -f -p 127.0.0.1:8081 -h /lab/www -c /root/httpd.conf </dev/null >/dev/null 2>&1 & echo $!"
    ).stdout
    plain = url_for(host).replace(":8080", ":8081")
    options = {"url": plain.replace("://", "://site:s3cret%40%24x@"), "gpg_keys": [VENDOR], "diff": True}
    # As the old role leaves it.
    old = f"deb {options['url']} ./" if host.name == "debian" else f"[infiniband]\nbaseurl={options['url']}"
    host.write(SOURCE[host.name], f"{old}\n", 0o644)
    try:
        results = [set_up(host, **options)]
        assert can_install_from_it(host)
        assert not set_up(host, **options)["changed"]
        readable = host.run("grep -rls s3cret /etc /var/cache /var/lib /var/log", user="operator1", check=False)
        assert readable.stdout == ""
        query = "apt-cache policy" if host.name == "debian" else "dnf repolist"
        assert host.run(query, user="operator1", check=False).returncode == 0
        assert "401" in refused(host, url=plain, gpg_keys=[VENDOR]), "the stored login must not pass the trial"
    finally:
        host.run(f"kill {server}")
    results.append(set_up(host, diff=True))
    assert host.run("grep -rl s3cret /etc", check=False).stdout == "" and "s3cret" not in str(results)
    assert host.run(["stat", "--format=%a", SOURCE[host.name]]).stdout == "644\n"


def test_refuses_a_token_in_the_url_but_still_removes_the_repository(host):
    url = f"{url_for(host)}?token=s3cret"
    message = refused(host, url=url, gpg_keys=[VENDOR])
    assert "Give a token as a login" in message and "s3cret" not in message
    host.write(SOURCE[host.name], f"# {url}\n")
    assert set_up(host, url=url, state="absent")["changed"] and not host.exists(SOURCE[host.name])


def test_check_mode_predicts_the_run_and_writes_only_our_cache(host):
    set_up(host, version=OLDER)
    before = snapshot(host, "/etc", "/var", "/usr", "/root")
    predicted = set_up(host, priority=490, check=True, diff=True)
    assert "404" in refused(host, url=f"{BASE_URL}/gone/", check=True)
    assert snapshot(host, "/etc", "/var", "/usr", "/root") == before

    assert predicted == set_up(host, priority=490, diff=True)
    (source,) = (entry for entry in predicted["diff"] if entry["after_header"] == SOURCE[host.name])
    assert OLDER in source["before"] and source["after"] == host.read(SOURCE[host.name])


@pytest.mark.parametrize("gpg_keys", [[VENDOR], []], ids=["given key", "derived key"])
def test_a_second_run_changes_nothing_and_downloads_nothing(host, gpg_keys):
    set_up(host, gpg_keys=gpg_keys, priority=490)
    assert host.requests()
    host.clear_logs()
    assert not set_up(host, gpg_keys=gpg_keys, priority=490)["changed"]
    assert host.requests() == []


def test_a_lost_cache_is_no_change(host):
    set_up(host)
    host.run(["rm", "-r", "/var/cache/ibkit"])
    assert not set_up(host)["changed"]


def test_refuses_bad_input(host):
    assert "priority is 0" in refused(host, priority=0)
    assert "url is 'mirror.lab'" in refused(host, url="mirror.lab")
    assert "../other" in refused(host, version="../other")
