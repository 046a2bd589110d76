"""Before ansible-core 2.19, a template walks all of each variable that it names, even in a branch that is not taken."""

from functools import cache

import jinja2
import yaml
from running import CHECKOUT

ROLES = CHECKOUT / "roles"
GROW_WITH_THE_CLUSTER = {
    *("groups", "hostvars", "ansible_play_batch", "ansible_play_hosts", "ansible_play_hosts_all", "_infiniband_places"),
    *("_infiniband_opensm_unknown", "_infiniband_report"),
}
ON_A_FEW_HOSTS = {ROLES / "infiniband_opensm" / "tasks" / "managers.yml"}
CONDITIONS = ("when", "failed_when", "changed_when", "until")
SECTIONS = ("block", "rescue", "always")


@cache
def load(path):
    return yaml.load(path.read_text(), yaml.CBaseLoader)


@cache
def names_in_template(text):
    return {node.name for node in jinja2.Environment().parse(text).find_all(jinja2.nodes.Name)}


def names_in(value):
    if isinstance(value, str):
        return names_in_template(value)
    return set().union(*map(names_in, value.values() if isinstance(value, dict) else value))


def reached_from(names, definitions):
    found, open_names = set(), set(names)
    while open_names:
        found |= open_names
        open_names = names_in([definitions.get(name, "") for name in open_names]) - found
    return found


def files_run_by(task, folders):
    """The user's own files are not followed."""
    for verb in ("import", "include"):
        if called := task.get(f"ansible.builtin.{verb}_role"):
            folder = ROLES / called["name"].rpartition(".")[2] / "tasks"
            return [folder / f"{called.get('tasks_from', 'main')}.yml"]
        if called := task.get(f"ansible.builtin.{verb}_tasks"):
            name = called["file"] if isinstance(called, dict) else called
            return [] if "{{" in name else [next(folder / name for folder in folders if (folder / name).exists())]
    return []


def costly_tasks(tasks, path, definitions, inherited=frozenset(), callers=()):
    folders = [path.parent, *(parent for parent in path.parents if parent.name == "tasks")]
    for task in (task for task in tasks if task.get("run_once") != "true"):
        visible = {**definitions, **task.get("vars", {})}
        conditions = [task.get(key, []) for key in CONDITIONS]
        tests = [f"{{{{ {one} }}}}" for each in conditions for one in ([each] if isinstance(each, str) else each)]
        own = {key: value for key, value in task.items() if key not in (*SECTIONS, *CONDITIONS, "vars")}
        names = inherited | names_in([own, tests])
        passes_on = "block" in task or any(key.startswith("ansible.builtin.import_") for key in task)
        if not passes_on and (costly := reached_from(names, visible) & GROW_WITH_THE_CLUSTER):
            yield f"{path.relative_to(CHECKOUT)}: {task['name']}: {', '.join(sorted(costly))}"
        handed_on = names if passes_on else frozenset()
        for section in SECTIONS:
            yield from costly_tasks(task.get(section, []), path, visible, handed_on, callers)
        for file in set(files_run_by(task, folders)) - ON_A_FEW_HOSTS - {path, *callers}:
            yield from costly_tasks(load(file), file, visible, handed_on, (*callers, path))


def role_variables():
    files = [*ROLES.glob("*/vars/**/*.yml"), *ROLES.glob("*/defaults/*.yml")]
    return {name: value for path in files for name, value in load(path).items()}


def test_no_task_that_runs_on_each_host_names_a_variable_that_grows_with_the_cluster():
    definitions = role_variables()
    own_role = ROLES / "infiniband" / "tasks" / "main.yml"
    found = set(costly_tasks(load(own_role), own_role, definitions))
    for path in (
        path for folder in (".", "common", "stages") for path in (CHECKOUT / "playbooks" / folder).glob("*.yml")
    ):
        found.update(*(costly_tasks(play.get("tasks", []), path, definitions) for play in load(path)))
    assert not found, "\n".join(sorted(found))


def test_such_a_task_would_be_found_behind_an_import_and_a_variable():
    task = {
        "ansible.builtin.import_role": {"name": "infiniband_stage", "tasks_from": "failure"},
        "when": "first == 'a'",
        "vars": {"first": "{{ groups.all[0] }}"},
    }
    [found] = costly_tasks([task], CHECKOUT / "playbooks" / "check.yml", role_variables())
    assert found.endswith("Record the failure: groups")
