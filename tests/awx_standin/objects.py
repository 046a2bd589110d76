"""AWX's objects, and what it refuses of them (api/serializers.py, api/views/__init__.py, main/fields.py)."""

import itertools
import os
import re
import zoneinfo
from pathlib import Path
from urllib.parse import urlsplit

import jinja2
import yaml

REQUIRED = object()
NAMED = {"name": REQUIRED, "description": ""}
PROMPTS = ("variables", "limit", "inventory")
LAUNCHABLE = {"extra_vars": "", "survey_enabled": False, **{f"ask_{name}_on_launch": False for name in PROMPTS}}
# For each endpoint: the type's name, its fields with their defaults, and what a name is unique within.
KINDS = {
    "organizations": ("organization", NAMED, None),
    "execution_environments": (
        "execution_environment",
        {**NAMED, "image": REQUIRED, "organization": None, "pull": ""},
        None,
    ),
    "projects": (
        "project",
        {**NAMED, "organization": REQUIRED, "scm_type": "", "scm_url": "", "scm_branch": ""}
        | {"credential": None, "default_environment": None},
        "organization",
    ),
    "inventories": (
        "inventory",
        {**NAMED, "organization": REQUIRED, "variables": "", "kind": "", "host_filter": None},
        "organization",
    ),
    "hosts": ("host", {**NAMED, "inventory": REQUIRED, "enabled": True, "variables": ""}, "inventory"),
    "groups": ("group", {**NAMED, "inventory": REQUIRED, "variables": ""}, "inventory"),
    "credential_types": ("credential_type", {**NAMED, "kind": REQUIRED, "inputs": {}, "injectors": {}}, "kind"),
    "credentials": (
        "credential",
        {**NAMED, "credential_type": REQUIRED, "organization": REQUIRED, "inputs": {}},
        "organization",
    ),
    "job_templates": (
        "job_template",
        {
            **NAMED,
            **LAUNCHABLE,
            "project": REQUIRED,
            "playbook": REQUIRED,
            "inventory": None,
            "job_type": "run",
            "forks": 0,
        }
        | {"job_slice_count": 1, "ask_job_slice_count_on_launch": False},
        "organization",
    ),
    "workflow_job_templates": ("workflow_job_template", {**NAMED, **LAUNCHABLE, "organization": None}, "organization"),
    "schedules": (
        "schedule",
        {**NAMED, "rrule": REQUIRED, "unified_job_template": REQUIRED, "enabled": True},
        "unified_job_template",
    ),
    "workflow_approval_templates": ("workflow_approval_template", {**NAMED, "timeout": 0}, "id"),
    "workflow_job_template_nodes": (
        "workflow_job_template_node",
        {
            "identifier": REQUIRED,
            "workflow_job_template": REQUIRED,
            "unified_job_template": None,
            "job_slice_count": None,
        },
        "workflow_job_template",
    ),
}
REFERENCES = {"organization", "inventory", "project", "credential", "credential_type", "workflow_job_template"}
EDGES = ("success_nodes", "failure_nodes", "always_nodes")
RELATIONS = {
    "groups": {"hosts": "host"},
    "job_templates": {"credentials": "credential"},
    "workflow_job_template_nodes": dict.fromkeys(EDGES, "workflow_job_template_node"),
}
QUESTION_TYPES = {"text", "textarea", "password", "multiplechoice", "multiselect", "integer", "float"}
FIELD_KEYS = {
    "type",
    "format",
    "choices",
    "id",
    "label",
    "help_text",
    "multiline",
    "secret",
    "ask_at_runtime",
    "default",
}


class Refused(Exception):
    """A 400."""


def require(condition, message):
    if not condition:
        raise Refused(message)


def playbooks_in(folder):
    """main/utils/ansible.py"""
    pattern = re.compile(r"^\s*-?\s*(hosts|(ansible\.builtin\.)?(include|import_playbook)):", re.M)
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name).relative_to(folder) for name in names if name.endswith((".yml", ".yaml"))):
            hidden = any(part in ("roles", "tasks") or part.startswith(".") for part in path.parts[:-1])
            if not hidden and pattern.search((folder / path).read_text()):
                yield str(path)


class Objects:
    def __init__(self):
        self.by_id = {}
        self.related = {}  # (id, relation) to ids
        self.surveys = {}
        self._ids = itertools.count(1)
        self._playbooks = {}
        organization = self.create("organizations", {"name": "Default"})
        machine = self.create("credential_types", {"name": "Machine", "kind": "cloud"})
        machine.update(kind="ssh", managed=True)
        self.create(
            "credentials", {"name": "Hosts", "credential_type": machine["id"], "organization": organization["id"]}
        )

    def all(self, endpoint, **wanted):
        return [
            one for one in self.by_id.values() if one["type"] == KINDS[endpoint][0] and wanted.items() <= one.items()
        ]

    def named(self, endpoint, name):
        [found] = self.all(endpoint, name=name)
        return found

    def members(self, parent, relation):
        return [self.by_id[number] for number in self.related.get((parent["id"], relation), []) if number in self.by_id]

    def create(self, endpoint, given):
        kind, fields, _ = KINDS[endpoint]
        number = next(self._ids)
        return self.update(
            endpoint, {**fields, "id": number, "type": kind, "url": f"/api/v2/{endpoint}/{number}/"}, given
        )

    def update(self, endpoint, old, given):
        """Like AWX, it ignores fields that it does not have or that are read-only."""
        kind, fields, scope = KINDS[endpoint]
        new = dict(old)
        for name, value in ((name, given[name]) for name in fields if name in given):
            if value is None and fields[name] is not None:
                require(name == "kind", f"{name} may not be null.")
                value = ""
            new[name] = value.strip() if isinstance(value, str) else value
        for name, value in new.items():
            require(value is not REQUIRED and (value != "" or fields.get(name) is not REQUIRED), f"{name} is required.")
            if name in REFERENCES and value is not None:
                require(self.by_id.get(value, {}).get("type") == name, f"{name} {value} does not exist.")
            if name in ("variables", "extra_vars"):
                require(isinstance(yaml.safe_load(value or "{}"), dict), f"{name} must be a dictionary.")
        getattr(self, f"_check_{kind}", lambda _: None)(new)
        unique = {name: new[name] for name in ("name", "identifier", scope) if name in new}
        require(all(one["id"] == new["id"] for one in self.all(endpoint, **unique)), f"{unique} exists already.")
        self.by_id[new["id"]] = new
        return new

    def _check_project(self, project):
        require(project["scm_type"] == "git" and project["scm_url"], "SCM URL is required.")
        address = urlsplit(project["scm_url"])
        require(address.scheme == "file", "This stand-in clones only file:// URLs.")
        project.update(scm_revision="0" * 40, folder=address.path)
        self._playbooks[project["id"]] = set(playbooks_in(Path(address.path)))

    def _check_host(self, host):
        require(
            not self.all("groups", name=host["name"], inventory=host["inventory"]), "A Group with that name exists."
        )

    def _check_group(self, group):
        require(group["name"] not in ("all", "_meta"), "Invalid group name.")
        require(
            not self.all("hosts", name=group["name"], inventory=group["inventory"]), "A Host with that name exists."
        )

    def _check_credential_type(self, definition):
        definition["managed"] = False
        require(definition["kind"] in ("cloud", "net"), "Must be 'cloud' or 'net'.")
        require(set(definition["inputs"]) <= {"fields", "required"}, "inputs has other properties.")
        fields = definition["inputs"].get("fields", [])
        for field in fields:
            require({"id", "label"} <= set(field) <= FIELD_KEYS and field["id"].isidentifier(), f"Bad field {field}.")
            require(field.setdefault("type", "string") in ("string", "boolean"), f"Bad type in {field}.")
        require(set(definition["injectors"]) <= {"file", "env", "extra_vars"}, "injectors has other properties.")
        require(not any(name.startswith("ANSIBLE_") for name in definition["injectors"].get("env", {})), "Not allowed.")
        for injector in definition["injectors"].values():
            for template in injector.values():
                try:
                    jinja2.Template(template, undefined=jinja2.StrictUndefined).render(
                        {one["id"]: "" for one in fields}
                    )
                except jinja2.TemplateError as error:
                    raise Refused(f"An injector uses an undefined field: {error}") from None

    def _check_credential(self, credential):
        fields = {one["id"] for one in self.by_id[credential["credential_type"]]["inputs"].get("fields", [])}
        require(set(credential["inputs"]) <= fields, "inputs has other properties.")
        require(all(isinstance(value, str) for value in credential["inputs"].values()), "An input is no string.")

    def _check_job_template(self, template):
        template["organization"] = self.by_id[template["project"]]["organization"]
        require(template["playbook"] in self._playbooks[template["project"]], "Playbook not found for project.")
        require(template["inventory"] or template["ask_inventory_on_launch"], "Set an inventory, or prompt for it.")
        require(template["job_type"] in ("run", "check"), "job_type is not a valid choice.")

    def _check_schedule(self, schedule):
        """SchedulePreviewSerializer.validate_rrule, and main/models/schedules.py"""
        rule = re.fullmatch(r"DTSTART(?:;TZID=([^:]+))?:(\d{8}T\d{6})(Z?) (RRULE:\S+)", schedule["rrule"])
        require(rule and bool(rule[1]) != bool(rule[3]), "Valid DTSTART required in rrule, and not a naive one.")
        require(rule[3] or rule[1] in zoneinfo.available_timezones(), "A valid TZID must be provided.")
        require("INTERVAL=" in rule[4], "INTERVAL required in rrule.")
        template = self.by_id[schedule["unified_job_template"]]
        require(template.get("inventory"), "The template has no inventory, and a schedule cannot ask for one.")

    def _check_workflow_job_template_node(self, node):
        """main/models/jobs.py: _accept_or_ignore_job_kwargs"""
        if node["job_slice_count"] is None:
            return
        template = self.by_id[node["unified_job_template"]]
        if node["job_slice_count"] != template["job_slice_count"]:
            require(template["ask_job_slice_count_on_launch"], "Field is not configured to prompt on launch.")
            hosts = self.all("hosts", inventory=template["inventory"])
            require(
                node["job_slice_count"] == 1 or len(hosts) > 1, "Job inventory does not have enough hosts for slicing"
            )

    def create_hosts(self, given):
        names = [host["name"] for host in given["hosts"]]
        require(0 < len(names) <= 100, "Number of hosts exceeds system setting BULK_HOST_MAX_CREATE")
        present = [host["name"] for host in self.all("hosts", inventory=given["inventory"])]
        require(len(set(names + present)) == len(names + present), "Hostnames must be unique in an inventory.")
        return [self.create("hosts", {**host, "inventory": given["inventory"]}) for host in given["hosts"]]

    def set_survey(self, template, survey):
        require(all(isinstance(survey.get(name), str) for name in ("name", "description")), "A field is missing.")
        require(isinstance(survey.get("spec"), list) and survey["spec"], "'spec' doesn't contain any items.")
        for question in survey["spec"]:
            for name, kind in (("type", str), ("question_name", str), ("variable", str), ("required", bool)):
                require(isinstance(question.get(name), kind), f"'{name}' is missing from {question}, or is no {kind}.")
            require(question["type"] in QUESTION_TYPES, f"{question['type']} is no question type.")
            require(all(isinstance(question.get(name, 0), int) for name in ("min", "max")), "A limit is no integer.")
        require(len({one["variable"] for one in survey["spec"]}) == len(survey["spec"]), "'variable' is duplicated.")
        self.surveys[template["id"]] = survey

    def associate(self, endpoint, parent, relation, given):
        members = self.related.setdefault((parent["id"], relation), [])
        other = self.by_id.get(given["id"], {})
        require(other.get("type") == RELATIONS[endpoint][relation], f"{given['id']} does not exist.")
        if given.get("disassociate"):
            members.remove(other["id"])
            return
        if relation == "hosts":
            require(other["inventory"] == parent["inventory"], "The host is in another inventory.")
        if relation == "credentials":
            kinds = [one["credential_type"] for one in self.members(parent, relation)]
            require(other["credential_type"] not in kinds, "Cannot assign multiple credentials of one type.")
        if relation in EDGES:
            require(other["workflow_job_template"] == parent["workflow_job_template"], "Another workflow's node.")
            require(all(other not in self.members(parent, edge) for edge in EDGES), "Relationship not allowed.")
            require(not self._leads_to(other, parent), "Cycle detected.")
        members.append(other["id"])

    def _leads_to(self, node, goal):
        return node == goal or any(self._leads_to(child, goal) for edge in EDGES for child in self.members(node, edge))
