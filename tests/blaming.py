"""For the tests that drive the real ib_perf_plan with a simulated cluster."""


def blame(judgement):
    return sorted((one["check"], one["culprit"], one.get("host", "")) for one in judgement["findings"])


def message(judgement):
    [finding] = judgement["findings"]
    return finding["message"]


def not_good(judgement):
    return {(port["host"], port["device"]): port["status"] for port in judgement["ports"] if port["status"] != "good"}


def scan_finding(node, port, check="counter_growth"):
    return {
        "check": check,
        "severity": "error",
        "message": "412 new symbol errors.",
        "ends": [{"node": node, "port": port}],
    }
