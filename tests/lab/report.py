"""What ibdoctor said in a guest."""

import json

SEVERITIES = ["note", "warning", "error"]
# Debian's MPICH leaves the choice of transport to UCX, so it uses RDMA on a healthy node.
CHECK_MPICH = ("check", "--", "NPmpich2")


class Report(dict):
    """A JSON report, whose exit status has been compared with its findings."""

    def __init__(self, command):
        assert command.status in (0, 1, 2) and command.stdout, command
        super().__init__(json.loads(command.stdout))
        findings = self["findings"]
        # pytest shows this when the scenario fails.
        print(f"{command.guest.name}$ {command.line}", *findings, self["verdict"], sep="\n")
        assert command.status == max((SEVERITIES.index(finding["severity"]) for finding in findings), default=0)
        self.ids = [finding["id"] for finding in findings]
        self.alarms = [finding["id"] for finding in findings if finding["severity"] != "note"]
        self.first = findings[0] if findings else None
        self.cause = self.alarms[0] if self.alarms and self.alarms[0] == self.ids[0] else None
        self.transport = self["verdict"]["transport"]

    def says(self, text: str) -> bool:
        return text in json.dumps(self.first)
