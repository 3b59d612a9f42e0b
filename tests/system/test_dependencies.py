import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_imported_package_is_declared_with_a_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = list(project["dependencies"])
    for extra, requirements in project["optional-dependencies"].items():
        if extra not in ("dev", "test"):
            declared += [each for each in requirements if not each.startswith("whenabouts[")]
    assert [each for each in declared if ">=" not in each] == []
    names = {re.match(r"[\w-]+", each)[0] for each in declared}
    source = "\n".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    found = re.findall(r"(?m)^ *(?:import (\w+)\S*(?: as \w+)?$|from (\w+)\S* import )", source)
    modules = {"".join(groups) for groups in found} - sys.stdlib_module_names - {"whenabouts"}
    owners = packages_distributions()
    needed = {owners[module][0].lower().replace("_", "-") for module in modules & owners.keys()}
    assert "click" in needed
    assert needed - names == set()
