"""The page on paper."""

from reporting import PlannedCluster, finding

from lab import synthetic
from lab.synthetic import call

RESEAT = finding("pcie", "mlx5_0 runs at x8. Reseat the card.", device="mlx5_0")


def test_a_print_names_every_host_of_an_item_and_has_every_row(browser, tmp_path):
    cluster = PlannedCluster(tmp_path, hosts=[f"{word}-{word}" for word in "abcdefghijklmnopqrstuvwx"], radix=12)
    report = cluster.run(findings={host: [RESEAT] for host in cluster.hosts[:18]})
    browser.open(cluster.page)

    sheets = browser.print(tmp_path / "report.pdf")

    text = " ".join(sheets)
    to_do = text.split("To do")[1].split("Since the previous run")[0]
    assert len(report["todo"]) == 1 and [host for host in cluster.hosts if host in to_do] == cluster.hosts[:18]
    assert " more" not in text
    assert [number for number in range(1, 49) if f"C-{number:03}" not in text] == []
    versions = text.split("Devices")[1].split("Changed")[0]
    assert [host for host in cluster.hosts if host not in versions] == []
    assert all("Peer's port" in sheet for sheet in sheets if "4xHDR" in sheet)
    assert len(browser.texts("[data-name=links] tbody tr")) == 10  # the screen is as before


def test_an_acknowledged_finding_is_printed_with_all_its_places(browser, cluster, tmp_path):
    cluster.switch_off("leaf02")
    cluster.run(maintenance=["leaf02"])
    browser.open(cluster.page)

    acknowledged = " ".join(browser.print(tmp_path / "report.pdf")).split("Acknowledged findings")[1]

    assert [port for port in range(1, 9) if f"leaf02 port {port}" not in acknowledged] == []


def test_each_sheet_names_the_cluster_and_its_fabric_and_the_last_can_be_signed(browser, cluster, tmp_path):
    cluster.run()
    browser.open(cluster.page)

    sheets = browser.print(tmp_path / "report.pdf")

    assert len(sheets) > 1 and "Signature" in sheets[-1]
    for number, sheet in enumerate(sheets, 1):
        assert "bring-up of aurora, fabric 1 (master spine01)" in sheet and f"Page {number} of {len(sheets)}" in sheet


def test_the_whole_to_do_list_is_printed(browser, cluster, tmp_path):
    cluster.run(findings={"node01": [finding("modules", f"Fault {number}.") for number in range(45)]})
    browser.open(cluster.page)
    assert len(browser.texts(".todo > li")) == 20

    text = " ".join(browser.print(tmp_path / "report.pdf"))

    to_do = text.split("To do")[1].split("Since the previous run")[0]
    assert [number for number in range(45) if f"Fault {number}." not in to_do] == []


def test_a_very_long_table_is_printed_with_its_findings_and_says_what_it_leaves_out(browser, tmp_path):
    cluster = PlannedCluster(tmp_path, hosts=300, radix=40)
    cluster.narrow("leaf015", 20)
    cluster.run()
    browser.open(cluster.page)

    links = " ".join(browser.print(tmp_path / "report.pdf")).split("Links")[1]

    assert "C-300" in links and "Not printed: 599 rows without a finding." in links


def test_each_cable_is_shown_and_printed_with_the_port_that_it_belongs_in(browser, tmp_path):
    def port(number):
        return {"node": "leaf01", "port": number, "label": f"{number}/1", "rack": "<b>R4", "unit": "30"}

    ends = []
    for number in range(1, 16):
        target = {**port(number), "cable_id": f"C{number}"}
        ends += [{"node": f"gpu{number}", "port": 1}, {**port(number + 1), "belongs": target}]
    findings = [finding("link_degraded", "Narrow.", ends=ends[:2]), finding("link_miswired", "Miswired.", ends=ends)]
    scan = synthetic.record("health", findings=findings, summary={"links": 15}, read_as=["plan.csv: as NetBox's."])
    call("ib_report", flow="health", records=[scan], dest=tmp_path)

    browser.open(tmp_path / "report.html")

    assert browser.texts("[data-name=cables] tr:first-child td")[2:] == [
        "C1",
        "leaf01 port 2 (label 2/1, rack <b>R4, U30)",
        "leaf01 port 1 (label 1/1, rack <b>R4, U30)",
        "gpu1 port 1",
    ]
    assert browser.texts("#fabric .note")[0] == "plan.csv: as NetBox's."
    text = " ".join(browser.print(tmp_path / "report.pdf"))
    assert [number for number in range(1, 16) if f"C{number} " not in text] == []
