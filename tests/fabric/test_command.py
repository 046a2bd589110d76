"""`ibkit scan` on files and on ibsim. See also test_watch.py, and tests/hosts/test_command.py."""

import gzip
import json
import re
import shlex
import shutil
import subprocess

import fabric_files
import pytest
import yaml
from commanding import IBKIT, Session, ibkit, without_colours
from running import CHECKOUT

from lab.fabric import fat_tree

FOUND, PLAN = CHECKOUT / "examples" / "ibnetdiscover.txt", CHECKOUT / "examples" / "cables.csv"
EXAMPLE = ("scan", "--source", FOUND, "--expected", PLAN)


def saved(folder, wiring, **changes):
    (folder / "found.json").write_text(json.dumps(fabric_files.snapshot_of(wiring) | changes))
    return folder / "found.json"


def test_the_readme_shows_what_it_prints():
    command, shown = re.search(
        r"^\$ (\S*ibkit scan .*?)\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.M | re.S
    ).groups()
    with Session(*shlex.split(command)[1:], size=(40, 110), env={"NO_COLOR": "1"}) as session:
        assert session.end() == 2
    assert session.output == shown


def test_it_says_how_a_file_was_read_only_where_that_might_be_wrong(tmp_path):
    assert "Read as" not in ibkit(*EXAMPLE, status=2).stdout
    rows = PLAN.read_text().partition("node,port,peer,peer_port,rate\n")[2]
    for text in (rows, "Source,Source Port,Destination,Destination Port,Speed\n" + rows):
        (tmp_path / "plan.csv").write_text(text)
        assert "expected: Read as" in ibkit(*EXAMPLE[:-1], tmp_path / "plan.csv", status=2).stdout


@pytest.mark.parametrize("flag", ["--expected", "--source", "--node-name-map", "--since", "--cable-list"])
def test_the_report_overwrites_no_file_that_a_flag_names(tmp_path, flag):
    shutil.copy(PLAN, tmp_path / "report.csv")
    (tmp_path / "link").symlink_to(".")
    source = [] if flag == "--source" else ["--source", FOUND]
    for path in ("report.csv", "~/report.csv"):
        done = ibkit("scan", *source, flag, path, "--report", "link/", cwd=tmp_path, env={"HOME": tmp_path}, status=3)
        assert f"which is also {flag}" in done.stderr
    assert (tmp_path / "report.csv").read_text() == PLAN.read_text()


def test_json_is_the_modules_result_and_the_text_has_its_findings():
    result = fabric_files.call(source=FOUND, expected=PLAN, fail_on="never")
    assert json.loads(ibkit(*EXAMPLE, "--json", status=2).stdout) == result
    text = ibkit(*EXAMPLE, status=2).stdout
    assert len(result["findings"]) == 2 and all(f"error: {one['message']}\n" in text for one in result["findings"])
    assert all(line in text for line in result["not_checked"])
    assert text.endswith("Verdict: fail (2 errors)\n")


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("", 1),
        ("--fail-on error", 0),
        (f"--expected {PLAN} --fail-on error", 2),
        (f"--expected={PLAN} --fail_on=never", 0),
        ("--maintenance leaf02", 0),
        ("--maintenance leaf01", 1),
        (f"--expected {PLAN} --maintenance leaf[01-02]", 0),
        (f"--expected {PLAN} --maintenance leaf01,leaf02", 0),
        (f"--expected {PLAN} --maintenance leaf01 --maintenance leaf02", 0),
        ("""--acknowledged '{"node": "leaf02", "port": 22}'""", 0),
        (f"""--expected {PLAN} --acknowledged '[{{"node": "leaf02"}}]' --acknowledged '{{"node": "leaf01"}}'""", 0),
    ],
)
def test_the_flags_are_the_options_and_the_status_is_the_verdict(flags, status):
    ibkit("scan", "--source", FOUND, *shlex.split(flags), status=status)


@pytest.mark.parametrize(
    ("flag", "is_on"),
    [("--json", True), ("--json=yes", True), ("--json true", True), ("--json=false", False), ("--no-json", False)],
)
def test_a_switch_may_have_a_value(flag, is_on):
    assert ibkit("scan", *flag.split(), "--source", FOUND, status=1).stdout.startswith("{") == is_on


@pytest.mark.parametrize("flag", ["--node-name-map", "--node_name_map"])
def test_a_name_may_have_dashes_or_underscores(tmp_path, flag):
    (tmp_path / "names").write_text('0x1c34da0300000060 "by-the-door"\n')
    assert "by-the-door" in ibkit("scan", "--source", FOUND, flag, "names", cwd=tmp_path, status=1).stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("sacn", "no command 'sacn'"),
        ("scan --sorce=x", "no flag '--sorce'"),
        ("scan plan.csv", "'plan.csv' is no flag"),
        ("scan --source", "--source needs a value"),
        ("scan --source ''", "--source needs a value"),
        ("scan --source --expected x", "--source needs a value"),
        ("scan --source a --source b", "--source is given twice"),
        ("scan --source /absent", "no such file"),
        ("scan --source x --retries many", "must be a number"),
        ("scan --source x --acknowledged leaf01", "--acknowledged is not valid JSON"),
        ("scan --source x --clear-counters", "do not go together"),
        ("scan --source x --watch --since y", "do not go together"),
        ("scan --source x --interval 1", "needs --watch"),
        ("scan --source x --watch --interval 0", "from 0.1"),
        ("scan --source - --watch", "standard input"),
        ("scan --source - --expected -", "standard input"),
        ("scan --source /absent --watch", "no such file"),
        ("scan --source x --m-key-file /absent", "missing or empty"),
        ("host --skip-checks colour", "must be one of"),
    ],
)
def test_bad_usage_could_not_check_and_says_why(words, cause):
    done = ibkit(*shlex.split(words), status=3)
    assert cause in done.stderr and "Verdict" not in done.stdout


def test_a_failure_is_json_too():
    for words in (["--sorce"], ["--source", "/absent"]):
        assert json.loads(ibkit("scan", "--json", *words, status=3).stdout)["failed"]


def test_an_m_key_comes_from_a_file_standard_input_or_the_environment_and_is_never_shown(tmp_path):
    (tmp_path / "key").write_text("0xsecret\n")
    ways = [
        (["--m-key-file", tmp_path / "key"], {}, "m_key must be a number"),
        (["--m-key-file", "-"], {"input": "0xsecret\n"}, "m_key must be a number"),
        ([], {"env": {"IBKIT_M_KEY": "0xsecret"}}, "m_key must be a number"),
        (["--m-key=0xsecret"], {}, "--m-key-file"),
        (["--mkey=0xsecret"], {}, "no flag"),
    ]
    for flags, options, cause in ways:
        done = ibkit(*EXAMPLE, *flags, status=3, **options)
        assert cause in done.stderr and "secret" not in done.stdout + done.stderr
    assert "1234" not in ibkit(*EXAMPLE, "--json", env={"IBKIT_M_KEY": "0x1234"}, status=2).stdout


@pytest.mark.parametrize(("command", "module"), [("scan", "ib_fabric"), ("host", "ib_host_check")])
def test_the_help_has_each_option_of_the_manual(command, module):
    manual = yaml.safe_load((CHECKOUT / "plugins" / "modules" / f"{module}.yml").read_text())
    text = ibkit(command, "--help", status=0).stdout
    flags = {flag.replace("-", "_") for flag in re.findall(r"^  --(?:\[no-\])?([\w-]+)", text, re.M)}
    assert flags >= manual["DOCUMENTATION"]["options"].keys() - {"m_key"}
    assert not re.search(r"\b[CIM]\(", text) and max(map(len, text.splitlines())) <= 110
    assert f"  {command}  " in ibkit("--help", status=0).stdout == ibkit(status=3).stdout


def test_a_file_takes_no_root_no_var_and_no_adapter_and_nothing_is_written(tmp_path):
    (tmp_path / "found.gz").write_bytes(gzip.compress(FOUND.read_bytes()))
    shutil.copy(IBKIT, tmp_path)
    tmp_path.chmod(0o777)
    hide = "mount -t tmpfs -o ro none /var && mount -t tmpfs -o ro none /sys && mount --bind . /mnt && cd /mnt"
    script = f"{hide} && setpriv --reuid 65534 --regid 65534 --clear-groups env -i ./ibkit scan --source found.gz"
    done = subprocess.run(["unshare", "--mount", "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "") and "leaf02 port 22" in done.stdout
    assert {path.name for path in tmp_path.iterdir()} == {"found.gz", "ibkit"}
    assert "leaf02 port 22" in ibkit("scan", "--source", "-", input=FOUND.read_text(), status=1).stdout


def test_the_list_has_more_findings_than_the_result(tmp_path):
    wiring = fat_tree(300)
    (tmp_path / "plan.csv").write_text(wiring.cable_list())
    lost = [f"node{number:03}" for number in range(2, 301) if number % 4 != 1]
    fabric_files.unplug(wiring, *lost)
    flags = ["--source", saved(tmp_path, wiring), "--expected", tmp_path / "plan.csv"]
    text = ibkit("scan", *flags, "--report", tmp_path / "report", status=2).stdout
    assert len(lost) > 200 and all(name in text for name in lost) and f"({len(lost)} errors)" in text
    assert len(json.loads((tmp_path / "report" / "report.json").read_text())["findings"]) == len(lost)


def test_an_unfinished_scan_can_fail_but_not_pass(tmp_path):
    wiring = fat_tree(4, hosts_per_leaf=2)
    unfinished = {"unfinished": ["The scan reached its time limit of 1 s."]}
    done = ibkit("scan", "--source", saved(tmp_path, wiring, **unfinished), "--fail-on", "never", status=3)
    assert "time limit" in done.stdout and "Verdict: none" in done.stdout
    wiring.set_rate(("leaf01", 21), "1xHDR")
    ibkit("scan", "--source", saved(tmp_path, wiring, **unfinished), status=2)


def test_the_report_has_the_findings_and_the_map(tmp_path):
    text = ibkit(*EXAMPLE, "--report", "new/", cwd=tmp_path, status=2).stdout
    assert f"{tmp_path}/new/report.html" in text
    report = json.loads((tmp_path / "new" / "report.json").read_text())
    assert [one["check"] for one in report["findings"]] == fabric_files.checks(
        fabric_files.call(source=FOUND, expected=PLAN)
    )
    assert (report["verdict"], report["checked"]) == ("fail", ["fabric"])
    assert "infiniband_" not in " ".join(report["skipped"])
    assert "spine01" in (tmp_path / "new" / "report.html").read_text()
    assert "leaf02" in (tmp_path / "new" / "report.csv").read_text()
    assert "Cannot" in ibkit(*EXAMPLE, "--report", tmp_path / "new" / "report.csv", status=3).stderr


@pytest.mark.parametrize(
    ("size", "env", "is_coloured"),
    [
        ((24, 80), {}, True),
        ((24, 80), {"NO_COLOR": "1"}, False),
        ((24, 80), {"TERM": "dumb"}, False),
        (None, {}, False),
    ],
)
def test_only_a_terminal_gets_colour_and_none_gets_the_fabrics_escapes(tmp_path, size, env, is_coloured):
    wiring = fat_tree(2)
    wiring.devices["node02"].description = "evil\x1b]0;title\x07\x9b2J\u202e mlx5_0"
    wiring.set_rate(("node02", 1), "1xHDR")
    source = saved(tmp_path, wiring).rename(tmp_path / "found\x1b[2J.json")
    with Session("scan", "--source", source, size=size, env=env) as session:
        assert session.end() == 2
    plain = without_colours(session.output)
    assert (plain != session.output) == is_coloured
    assert "evil" in plain and not re.search("[\x1b\x07\x9b\u202e]", plain)


def test_output_that_cannot_be_written_is_no_pass():
    with open("/dev/full", "w") as full:
        words = [IBKIT, "scan", "--source", FOUND, "--fail-on", "never"]
        assert subprocess.run(words, stdout=full, stderr=subprocess.DEVNULL).returncode == 3


@pytest.mark.full
def test_a_scan_names_its_port_and_a_long_one_shows_its_progress(start_fabric):
    fabric = start_fabric(fat_tree(4, hosts_per_leaf=2))
    fabric.start_manager(host="spine01")
    quick = fabric.run(IBKIT, "scan", "--route", '{"from": "node01", "to": "node04"}')
    assert (
        "4 switches, 4 adapters and 8 links, from ibsim0 port 1" in quick.stdout and quick.stdout.count("Route: ") == 4
    )
    with Session("scan", "--sample-seconds", 2, env=fabric.client_environment(), cwd=fabric.folder) as session:
        session.expect(r"\d s: Waiting to read the counters again")
        session.expect(r"\r\x1b\[KFabric: ")
        assert session.end() == 0
