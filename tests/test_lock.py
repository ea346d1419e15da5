"""requirements.lock agrees with pyproject.toml. When it does not, run scripts/lock."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = {name: list(map(Requirement, lines)) for name, lines in PROJECT["optional-dependencies"].items()}
LOCK = [
    Requirement(line)
    for line in (ROOT / "requirements.lock").read_text().splitlines()
    if not line.startswith("#")
]
SYSTEMS = [("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "arm64"), ("win32", "AMD64")]


def applying(requirements, system, machine, python):
    environment = {"sys_platform": system, "platform_machine": machine}
    environment |= {"python_version": python, "python_full_version": f"{python}.0"}
    return [each for each in requirements if each.marker is None or each.marker.evaluate(environment)]


def locked_versions(*platform):
    return {pin.name: str(pin.specifier).removeprefix("==") for pin in applying(LOCK, *platform)}


@pytest.mark.parametrize("python", ["3.11", "3.14"])
@pytest.mark.parametrize(("system", "machine"), SYSTEMS)
def test_every_dependency_is_locked_at_a_version_that_it_allows(system, machine, python):
    wanted = [*map(Requirement, PROJECT["dependencies"]), *(r for extra in EXTRAS.values() for r in extra)]
    locked = locked_versions(system, machine, python)
    for each in applying(wanted, system, machine, python):
        if each.name != PROJECT["name"]:
            version = locked.get(canonicalize_name(each.name))
            assert version and version in each.specifier, f"{each} is locked at {version}: run scripts/lock"


def test_the_lock_holds_exact_versions_and_no_address():
    assert all(pin.url is None and str(pin.specifier).startswith("==") for pin in LOCK)


def test_arm_debian_12_gets_the_last_qt_that_it_can_install():
    assert locked_versions("linux", "aarch64", "3.11")["pyside6-essentials"] == "6.8.0.2"


def test_the_extra_named_all_holds_every_optional_feature():
    assert {name for each in EXTRAS["all"] for name in each.extras} == EXTRAS.keys() - {"all", "dev"}
