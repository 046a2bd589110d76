import copy
import json
import shutil
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import yaml
from ansible.errors import AnsibleFilterError
from awx_standin.jobs import Launcher, UnsafeDumper
from awx_standin.objects import Refused
from awx_standin.server import Server
from playing import NEWEST, OLDEST, Ansible
from running import CHECKOUT

from lab import BASE_URL, CardSpec, HostSpec
from plugins.filter.host_range import host_range

WORKFLOW = "IB Cluster Bring-Up"
INVENTORY = "IB Cluster Inventory"
CARD = "0000:41:00.0"
PASSWORD = "s3cret {{ 1 + 1 }}"
LAB = yaml.safe_load((CHECKOUT / "lab" / "variables.yml").read_text())
INBOX = {
    "infiniband_stack": "inbox",
    "infiniband_skip_host_checks": LAB["infiniband_skip_host_checks"],
    "infiniband_ipoib_interfaces": [{"iface": "ib0", "offset": -3064461568, "prefix": 17}],
}


class Site:
    """An AWX whose project is this repository, and whose image has the collection's binaries and cannot build."""

    def __init__(self, server, folder):
        self.server, self.objects, self.folder = server, server.objects, folder
        self.project = folder / "project"
        listing = ["git", "-c", f"safe.directory={CHECKOUT}", "ls-files", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output([*listing, ":!tests", ":!lab"], cwd=CHECKOUT, text=True).splitlines():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, self.project / name, follow_symlinks=False)
        installed = folder / "image" / "ansible_collections" / "ibkit" / "infiniband"
        shutil.copytree(self.project, installed, symlinks=True)
        (installed / "binaries").mkdir()
        (installed / "binaries" / "x86_64").symlink_to(CHECKOUT / "build" / "bin")
        (folder / "image" / "cmake").symlink_to("/usr/bin/false")

    def set_up(self, status=0, programs=OLDEST, **variables):
        variables = {"infiniband_awx_credentials": ["Hosts"], **variables}
        variables["infiniband_awx_project_url"] = f"file://{self.project}"
        # Like a vaulted value, a password is no template.
        (self.folder / "site.yml").write_text(yaml.dump(variables).replace("_password: ", "_password: !unsafe "))
        ansible = Ansible(programs, self.folder)
        ansible.collections = f"{ansible.collections}:{CHECKOUT / 'build' / 'awx'}"
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.server.environment.items():
                patch.setenv(name, value)
            return ansible.run("ansible-playbook", "ibkit.infiniband.awx", "-e", "@site.yml", "-vvv", status=status)

    def connect(self, cluster, variables, host_variables=None, programs=OLDEST):
        """Fills in the inventory's variables, as a user does in AWX's pages."""
        access = yaml.safe_load(cluster.inventory.read_text())["all"]["vars"]
        self.objects.named("inventories", INVENTORY)["variables"] = json.dumps({**access, **variables})
        for name, own in (host_variables or {}).items():
            self.objects.named("hosts", name)["variables"] = json.dumps(own)
        image = {
            "PATH": f"{self.folder / 'image'}:{programs}:/usr/bin:/usr/sbin",
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_COLLECTIONS_PATH": str(self.folder / "image"),
            "ANSIBLE_NOCOLOR": "true",
        }
        return Launcher(self.objects, self.folder, image)

    def names_in(self, group):
        return [host["name"] for host in self.objects.members(self.objects.named("groups", group), "hosts")]

    def nodes(self):
        return {node["identifier"]: node for node in self.objects.all("workflow_job_template_nodes")}


@pytest.fixture
def site(tmp_path):
    with Server() as server:
        yield Site(server, tmp_path)


FIRST_SET_UP = {
    **yaml.safe_load((CHECKOUT / "examples" / "awx.yml").read_text()),
    "infiniband_awx_image": "registry.invalid/ibkit:1",
    "mlnxos_switch_username": "admin",
    "mlnxos_switch_password": PASSWORD,
}


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    with Server() as server:
        site = Site(server, tmp_path_factory.mktemp("awx"))
        assert "s3cret" not in site.set_up(**FIRST_SET_UP).output
        site.objects.named("hosts", "ib-node-05")["enabled"] = False
        yield site


@pytest.fixture(scope="module")
def launcher(shared_site, start_shared_cluster):
    cluster = start_shared_cluster(HostSpec("ib-node-01"), HostSpec("ib-node-02"))
    return shared_site.connect(cluster, {"infiniband_stack": "inbox"})


def report_on(host):
    return json.loads(host.read("/var/lib/ibkit/reports/bringup/report.json"))


def outcome(report):
    return report["verdict"], [(one["severity"], one["check"], one["message"]) for one in report["findings"]]


@pytest.mark.full
def test_the_set_up_creates_the_inventory_and_a_node_for_each_stage(shared_site):
    objects = shared_site.objects
    assert [host["name"] for host in objects.all("hosts")] == ["ib-node-01", "ib-node-02", "ib-node-05"]
    assert (shared_site.names_in("ib_host_manager"), shared_site.names_in("ib_subnet_managers")) == (["ib-node-01"], [])

    bringup = yaml.safe_load((CHECKOUT / "playbooks" / "bringup.yml").read_text())
    stages = [*(play["tags"][0] for play in bringup[1:-1]), "report"]
    stages.insert(stages.index("prepare") + 1, "adapters")
    node, path = shared_site.nodes()["plan"], []
    while following := objects.members(node, "success_nodes") + objects.members(node, "always_nodes"):
        [node] = following
        path.append(node["identifier"])
    assert path == ["approval", *stages]
    for stage in stages:
        node = shared_site.nodes()[stage]
        assert objects.by_id[node["unified_job_template"]]["playbook"] == f"playbooks/{stage}.yml"
        assert stage == "report" or objects.members(node, "failure_nodes") or objects.members(node, "always_nodes")


@pytest.mark.full
def test_only_the_jobs_that_log_in_to_switches_get_their_password(shared_site):
    objects = shared_site.objects
    login = objects.named("credentials", "IB Switches")
    assert login["inputs"] == {"username": "admin", "password": PASSWORD}
    assert objects.by_id[login["credential_type"]]["injectors"]["extra_vars"] == {
        "mlnxos_switch_username": "{{ username }}",
        "mlnxos_switch_password": "{{ password }}",
    }
    holders = [one["name"] for one in objects.all("job_templates") if login in objects.members(one, "credentials")]
    assert holders == ["IB Plan", "IB Check Inventory", "IB Subnet Managers", "IB Fabric Firmware"]


@pytest.mark.full
def test_the_nightly_check_is_scheduled_and_the_jobs_of_day_two_stand_outside_the_workflow(shared_site):
    objects = shared_site.objects
    [schedule] = objects.all("schedules")
    assert objects.by_id[schedule["unified_job_template"]]["playbook"] == "playbooks/health.yml"
    assert schedule["rrule"] == "DTSTART;TZID=UTC:20250101T020000 RRULE:FREQ=DAILY;INTERVAL=1" and schedule["enabled"]
    in_workflow = {node["unified_job_template"] for node in shared_site.nodes().values()}
    alone = [one for one in objects.all("job_templates") if one["id"] not in in_workflow]
    assert [one["playbook"] for one in alone] == ["playbooks/return_to_service.yml", "playbooks/upgrade.yml"]
    assert all(one["ask_limit_on_launch"] and not one["ask_job_slice_count_on_launch"] for one in alone)


@pytest.mark.full
def test_a_schedule_that_was_switched_off_moves_but_stays_off_and_can_be_removed(site):
    site.set_up()
    site.objects.named("schedules", "IB Nightly Check")["enabled"] = False

    site.set_up(infiniband_awx_nightly_hour=23, infiniband_awx_time_zone="Europe/Oslo")

    [schedule] = site.objects.all("schedules")
    assert schedule["rrule"].startswith("DTSTART;TZID=Europe/Oslo:20250101T230000 ") and not schedule["enabled"]
    site.set_up(infiniband_awx_nightly=False)
    assert site.objects.all("schedules") == []


@pytest.mark.full
def test_the_second_set_up_changes_nothing(shared_site):
    objects = shared_site.objects
    before = copy.deepcopy((objects.by_id, objects.related, objects.surveys))
    assert shared_site.set_up(**FIRST_SET_UP).recap("changed") == {"localhost": 0}
    assert (objects.by_id, objects.related, objects.surveys) == before


@pytest.mark.full
def test_a_later_set_up_adds_hosts_and_keeps_the_approval_and_the_login(site):
    site.set_up(**FIRST_SET_UP, infiniband_awx_slices=3)
    site.set_up(infiniband_awx_hosts="ib-node-[01-230]", infiniband_awx_host_manager="ib-node-07", programs=NEWEST)

    assert len(site.objects.all("hosts")) == 230
    assert site.names_in("ib_host_manager") == ["ib-node-07"]
    nodes = site.nodes()
    assert site.objects.members(nodes["plan"], "always_nodes") == [nodes["approval"]]
    assert site.objects.members(nodes["approval"], "success_nodes") == [nodes["check"]]
    assert nodes["prepare"]["job_slice_count"] == 1
    firmware = site.objects.named("job_templates", "IB Fabric Firmware")
    assert [one["name"] for one in site.objects.members(firmware, "credentials")].count("IB Switches") == 1

    site.set_up(infiniband_awx_approval=False)
    assert not {"plan", "approval"} & set(site.nodes())


@pytest.mark.full
def test_a_new_password_for_the_switches_is_stored(site):
    for password in ("old", PASSWORD):
        run = site.set_up(mlnxos_switch_username="admin", mlnxos_switch_password=password)
        assert site.objects.named("credentials", "IB Switches")["inputs"]["password"] == password
    assert "s3cret" not in run.output


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"infiniband_awx_hosts": "n[2-1]"}, "the range 2-1 runs backwards"),
        pytest.param({"infiniband_awx_host_manager": "n[1-2]"}, "names 2 hosts", marks=pytest.mark.full),
        ({"infiniband_awx_variables": {"mlnxos_switch_password": "secret"}}, "they become a credential"),
        pytest.param({"infiniband_awx_nightly_hour": 24}, "from 0 to 23", marks=pytest.mark.full),
        pytest.param({"infiniband_awx_time_zone": "+01:00"}, "such as Europe/Oslo", marks=pytest.mark.full),
        pytest.param({"infiniband_awx_credentials": ["Hots"]}, "no credential named 'Hots'", marks=pytest.mark.full),
    ],
)
def test_bad_input_is_refused_before_anything_is_created(site, variables, cause):
    before = copy.deepcopy(site.objects.by_id)
    assert site.set_up(status=2, **variables).says(cause)
    assert site.objects.by_id == before


def test_ranges_are_read_as_the_modules_read_them():
    assert host_range("r[1-2]n[09-10,7]") == ["r1n09", "r1n10", "r1n7", "r2n09", "r2n10", "r2n7"]
    for typed in (" n[1 - 2], n5,", "n[1:2];n5", "n1 n2\nn5\r\n", "n[1-2],n[2,5]", ["n[1-2]", "n5"]):
        assert host_range(typed) == ["n1", "n2", "n5"]
    causes = {"n[1-2": "has no ]", "n1-2]": "has no [", "n[a-b]": "not a list", "n[]": "not a list"}
    causes |= {"-oProxy": "not a host name", "n[1-999999999]": "100000", "[1-999][1-999]": "100000"}
    for typed, cause in causes.items():
        with pytest.raises(AnsibleFilterError) as refusal:
            host_range(typed)
        assert typed in str(refusal.value) and cause in str(refusal.value)


NO_SSH = "[all:vars]\nansible_ssh_args='-F /dev/null -o ProxyCommand=false'\n"


def show_after_answers(ansible, hosts, answers, shown, status=0):
    """Starts a job with the answers as AWX writes them, and then shows a text for each host."""
    (ansible.folder / "hosts").write_text(hosts)
    plays = [
        {"import_playbook": "ibkit.infiniband.configure", "vars": {"infiniband_stage_in_bringup": True}},
        {"hosts": "all", "gather_facts": False, "tasks": [{"debug": {"msg": shown}}]},
    ]
    (ansible.folder / "play.yml").write_text(yaml.dump(plays))
    answers = {f"infiniband_survey_{name}": answer for name, answer in answers.items()}
    (ansible.folder / "answers.yml").write_text(yaml.dump(answers, Dumper=UnsafeDumper))
    return ansible.run("ansible-playbook", "-i", "hosts", "-e", "@answers.yml", "play.yml", status=status)


def test_an_answer_about_adapters_replaces_our_names_too_but_spares_a_host_without_an_image(ansible):
    hosts = "a infiniband_firmware_images=/old.bin infiniband_firmware_psid=MT_1\nb infiniband_firmware_images=[]\n"
    shown = "{{ inventory_hostname }} gets ({{ [infiniband_firmware_images] | flatten | join }}) "
    shown += "for {{ infiniband_firmware_psid | default('all') }}."
    run = show_after_answers(ansible, hosts + NO_SSH, {"hca_fw_image_url": "/new.bin ", "hca_psid": " "}, shown)
    assert run.says("a gets (/new.bin) for MT_1.") and run.says("b gets () for all.")
    run = show_after_answers(ansible, hosts + NO_SSH, {"hca_fw_image_url": "", "hca_psid": "MT_2"}, shown)
    assert run.says("a gets (/old.bin) for MT_2.")


def test_a_blank_answer_leaves_the_inventorys_value(each_ansible):
    hosts = f"a mft_version=1\nb mft_version=2\n{NO_SSH}hpcx_version=3\n"
    answers = {"mft_version": " ", "hpcx_version": "2.10 ", "hca_psid": "{{ 1 + 1 }}"}
    shown = "{{ inventory_hostname }} gets {{ mft_version }}, {{ hpcx_version }} and {{ hca_psid }}."
    run = show_after_answers(each_ansible, hosts, answers, shown)
    assert run.says("a gets 1, 2.10 and {{ 1 + 1 }}.") and run.says("b gets 2, 2.10 and {{ 1 + 1 }}.")


def test_a_version_that_may_have_lost_its_last_zero_is_refused(tmp_path):
    """Only newer releases read an answer as a number."""
    show = partial(show_after_answers, Ansible(NEWEST, tmp_path), f"a\n{NO_SSH}", shown="a gets {{ hpcx_version }}.")
    assert show({"hpcx_version": "2.11"}).says("a gets 2.11.")
    run = show({"hpcx_version": "2.10"}, status=2)
    assert run.says("infiniband_survey_hpcx_version may be 2.1 or 2.10") and not run.says("a gets")


def test_a_host_that_is_lost_in_one_job_is_handed_on_to_the_report_with_the_runs_name(each_ansible):
    """Newer releases read the strings among AWX's extra variables anew, and a run's name looks like a time."""
    folder = each_ansible.folder
    (folder / "ansible.cfg").write_text("[defaults]\nshow_custom_stats = true\n")
    (folder / "hosts").write_text(f"a\n{NO_SSH}infiniband_stage_in_bringup=true\n")
    checked = each_ansible.run("ansible-playbook", "-i", "hosts", "ibkit.infiniband.check")
    artifacts = json.loads(checked.output.partition("RUN: ")[2])
    (folder / "handed.yml").write_text(yaml.dump(artifacts, Dumper=UnsafeDumper))

    run = each_ansible.run("ansible-playbook", "-i", "hosts", "-e", "@handed.yml", "ibkit.infiniband.report", status=2)

    assert run.says("a was unreachable in the stage check")
    report = json.loads((folder / "infiniband-report" / "report.json").read_text())
    assert report["run"] == json.loads(artifacts["infiniband_stage_handed_run"])["name"]


@pytest.mark.full
def test_a_slice_needs_no_other_host_and_a_stage_that_does_says_so(shared_site, launcher, monkeypatch):
    """Field fault: a slice cannot see the host it delegates to."""
    job = launcher.launch("IB Configure Hosts", slices=2)
    assert job.successful, job.output
    assert [one.hosts for one in job.slices] == [["ib-node-01"], ["ib-node-02"]]

    with pytest.raises(Refused):
        launcher.launch("IB Reboot Hosts", slices=2)
    monkeypatch.setitem(shared_site.objects.named("job_templates", "IB Reboot Hosts"), "job_slice_count", 2)
    job = launcher.launch("IB Reboot Hosts", {"infiniband_stage_handed_run": '{"name": "now", "hosts": 2}'}, slices=2)
    assert [one.successful for one in job.slices] == [False, False]
    assert job.slices[0].says("The run began with 2 hosts, but this job sees 1")
    assert job.slices[1].says("ib_host_manager has 0 hosts") and job.slices[1].says("do not slice this stage")


@pytest.mark.full
def test_a_limit_works_with_the_templates_as_they_ship(shared_site, launcher):
    """Field fault: a limit fails a sliced job."""
    assert {one["job_slice_count"] for one in shared_site.objects.all("job_templates")} == {1}
    assert {node["job_slice_count"] for node in shared_site.nodes().values()} == {1, None}
    job = launcher.launch("IB Configure Hosts", limit="ib-node-02")
    assert job.successful and "ib-node-01" not in job.output, job.output


@pytest.mark.full
def test_with_slices_infiniband_hosts_does_what_a_limit_cannot(launcher):
    job = launcher.launch("IB Configure Hosts", limit="ib-node-02", slices=2)
    assert [one.successful for one in job.slices] == [False, True]
    job = launcher.launch("IB Configure Hosts", {"infiniband_hosts": "ib-node-02"}, slices=2)
    assert job.successful and "ib-node-01" not in job.output, job.output


@pytest.mark.full
def test_on_the_default_image_the_binaries_come_with_the_projects_sync(site, start_cluster):
    site.set_up(infiniband_awx_host_manager="node01")
    launcher = site.connect(start_cluster(HostSpec("node01")), {"infiniband_stack": "inbox"})
    source = (site.folder / "image" / "ansible_collections" / "ibkit" / "infiniband").rename(site.folder / "source")
    job = launcher.launch("IB Configure Hosts")
    assert not job.successful and job.says("install the collection's tarball"), job.output

    (source / "binaries" / "x86_64").unlink()
    (source / "binaries" / "x86_64").mkdir()
    for module in ("ib_facts", "ib_record", "ib_planner"):
        shutil.copy(CHECKOUT / "build" / "bin" / module, source / "binaries" / "x86_64")
    Ansible(OLDEST, site.folder).run("ansible-galaxy", "collection", "build", source)
    [tarball] = site.folder.glob("*.tar.gz")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site.folder)) as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        wanted = {"name": f"http://127.0.0.1:{mirror.server_port}/{tarball.name}", "type": "url"}
        (site.project / "collections").mkdir()
        (site.project / "collections" / "requirements.yml").write_text(yaml.dump({"collections": [wanted]}))
        launcher.sync(site.project)
        mirror.shutdown()

    job = launcher.launch("IB Configure Hosts")
    assert job.successful, job.output


@pytest.mark.full
def test_the_workflow_in_three_slices_finds_what_one_run_finds(site, start_cluster):
    plain = [HostSpec(f"node0{number}") for number in (1, 2, 3, 4)]
    cluster = start_cluster(*plain, HostSpec("node05", cards=[CardSpec(psid="DEL0000000010")]), fabric=True)
    cluster.fabric.pull(("leaf01", 21))
    (site.project / "cables.csv").write_text(cluster.fabric.cable_list())
    variables = {**INBOX, "infiniband_expected_topology": "cables.csv", "hca_fw_image_url": LAB["hca_fw_image_url"]}
    variables["clusterkit_hostname"] = "node01,node05"  # which lack HPC-X
    switch_image = f"{BASE_URL}/firmware/fw-Quantum-27_2008_3328.bin"
    twin = {"infiniband_ipoib_interfaces": [{"name": "ib0", "address": "10.0.0.9/24"}]}
    in_prepare = "infiniband_stage_leave_adapters is defined or 'change' in lookup('ibkit.infiniband.planned', 'order')"
    away = {"ansible_host": f"{{{{ 'away' if {in_prepare} else 'node04' }}}}"}
    own = {"node02": twin, "node03": twin, "node04": away}
    site.set_up(
        infiniband_awx_hosts="node0[1-5]",
        infiniband_awx_host_manager="node01",
        infiniband_awx_subnet_managers="node01",
        infiniband_awx_slices=3,
    )

    jobs, successful = site.connect(cluster, variables, own).launch_workflow(
        WORKFLOW, {"infiniband_survey_hca_fw_image_url": "", "infiniband_survey_switch_fw_image_url": switch_image}
    )

    assert [stage for stage, job in jobs.items() if not job.successful] == ["report"] and not successful
    for stage in ("prepare", "configure"):
        assert [one.hosts for one in jobs[stage].slices] == [["node01", "node04"], ["node02", "node05"], ["node03"]]
    assert [host.reboots for host in cluster.hosts.values()] == [1, 0, 0, 0, 0]
    assert cluster.hosts["node01"].hardware()["cards"][CARD]["running_version"] == "20.31.1014"
    assert [len(host.addresses("ib0")) for host in cluster.hosts.values()] == [1, 0, 0, 0, 1]
    assert cluster.fabric.devices()["switches"]["leaf02"]["burns"] == 1
    handed = jobs["report"].artifacts
    keeper, folder = cluster.hosts[handed["infiniband_report_host"]], handed["infiniband_report_path"]
    sliced = json.loads(keeper.read(f"{folder}/report.json"))
    assert "10.0.0.9" in keeper.read(f"{folder}/report.html")
    assert handed["infiniband_verdict"] == "fail"
    found = {check: message for _, check, message in outcome(sliced)[1]}
    assert {"duplicate_address", "unreachable", "link_missing", "firmware_uncovered"} <= set(found)
    assert "node02, node03" in found["duplicate_address"]
    assert "node04 was unreachable in the stage prepare" in found["unreachable"]

    variables["switch_fw_image_url"] = switch_image
    groups = {"ib_host_manager": ["node01"], "ib_subnet_managers": ["node01"]}
    Ansible(OLDEST, site.project).play(
        cluster, "ibkit.infiniband.bringup", variables=variables, host_variables=own, groups=groups, status=2
    )
    whole = json.loads((site.project / "infiniband-report" / "report.json").read_text())
    assert whole["run"] != sliced["run"]
    assert outcome(sliced) == outcome(whole)
    assert len(sliced["pairs"]) == len(whole["pairs"]) > 0
    assert sorted(sliced["skipped"]) == sorted(whole["skipped"])


@pytest.mark.full
def test_an_earlier_run_covers_for_neither_a_lost_slice_nor_refused_input(site, start_cluster):
    cluster = start_cluster(*(HostSpec(f"node0{number}") for number in (1, 2, 3)))
    manager = cluster.hosts["node01"]
    variables = {**INBOX, "infiniband_scan_fabric": False}
    site.set_up(infiniband_awx_hosts="node0[1-3]", infiniband_awx_host_manager="node01", infiniband_awx_slices=2)
    Ansible(OLDEST, site.folder).play(cluster, "ibkit.infiniband.bringup", variables=variables)
    launcher = site.connect(cluster, variables, programs=NEWEST)

    jobs, successful = launcher.launch_workflow(WORKFLOW, {"infiniband_expected_topology": "missing.csv"})
    assert list(jobs) == ["check", "report"] and not successful
    assert jobs["report"].artifacts["infiniband_verdict"] == "fail"
    assert any("missing.csv" in message for _, _, message in outcome(report_on(manager))[1])

    cluster.hosts["node02"].clear_logs()
    launcher.lost.add(("IB Prepare Hosts", 2))
    jobs, successful = launcher.launch_workflow(WORKFLOW)
    assert [stage for stage, job in jobs.items() if not job.successful] == ["prepare", "report"] and not successful
    [(_, check, message)] = outcome(report_on(manager))[1]
    assert check == "stage_failed" and "node02 failed in the stage prepare: It left no record" in message
    assert len(report_on(manager)["pairs"]) == 2 and cluster.hosts["node02"].calls("ib_write_bw") == []


def test_nothing_is_written_before_the_approval(site, start_cluster):
    cluster = start_cluster(HostSpec("node01"))
    site.set_up(infiniband_awx_host_manager="node01", infiniband_awx_approval=True)
    launcher = site.connect(cluster, {**INBOX, "infiniband_scan_fabric": False})

    answers = {"infiniband_survey_hca_fw_image_url": LAB["hca_fw_image_url"]}
    jobs, successful = launcher.launch_workflow(WORKFLOW, answers, approve=False)

    assert list(jobs) == ["plan", "approval"] and not successful
    assert jobs["plan"].successful and jobs["plan"].says("Check mode measures nothing")
    assert "Adapter firmware: no image is named" not in jobs["plan"].output
    assert cluster.hosts["node01"].hardware()["cards"][CARD]["burns"] == 0
    assert not cluster.hosts["node01"].exists("/var/lib/ibkit")
