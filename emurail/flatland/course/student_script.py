"""A student's file, run as if it were a script with the course's libraries installed."""

import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from emurail.errors import EmurailError, closest
from emurail.flatland.course import template_import_shims
from emurail.flatland.course.planner_calls import GET_PATH, PlannerError, StudentPlanner, reporting_errors

REFERENCE = "reference"
LARGEST_PROGRAM = 16 * 2**20


class StudentScript:
    """Loads a student's file, with stand-ins for the course's libraries.

    Its modules are in `sys.modules` only while its code runs. So a real Flatland in the same process is not affected,
    and two students can each have a `helpers.py`.
    """

    def __init__(self, file: str | os.PathLike[str]) -> None:
        self._given = file
        self.file = Path(__file__).with_name("reference_solution.py") if file == REFERENCE else Path(file).resolve()
        if not self.file.is_file():
            raise EmurailError(f"{file}: there is no such file. The bundled solution is called {REFERENCE}.")
        if self.file.suffix.lower() != ".py" or self.file.stat().st_size > LARGEST_PROGRAM:
            raise EmurailError(f"{file}: a planner is a .py file of at most {LARGEST_PROGRAM // 2**20} MB")
        self._path = [*([] if file == REFERENCE else [str(self.file.parent)]), *sys.path]
        self._arguments = [str(self.file)]
        # By name: the stand-ins for the course's libraries, the file itself, and the modules beside it.
        self._modules = template_import_shims.modules(template_import_shims.FLATLAND)
        with self._script_context():
            has_piglet = "lib_piglet" in sys.modules or importlib.util.find_spec("lib_piglet")
        if not has_piglet:  # A real one has search code that students may use.
            self._modules |= template_import_shims.modules(template_import_shims.PIGLET)

    def planner(self, question: int) -> StudentPlanner:
        """Run the file and return its functions for a question. A name such as `get_path_q3` wins over `get_path`."""
        taken = self.file.stem in sys.modules or self.file.stem in sys.stdlib_module_names or "." in self.file.stem
        with reporting_errors(str(self._given)):
            names = self._execute("_planner" if taken else self.file.stem)
        get_path, replan = (names.get(f"{name}_q{question}", names.get(name)) for name in ("get_path", "replan"))
        if not callable(get_path):
            near = closest("get_path", [name for name, value in names.items() if callable(value)])
            hint = f" It has {near}." if near else ""
            raise PlannerError(f"{self._given} defines no function get_path({GET_PATH[question]}).{hint}")
        return StudentPlanner(question, get_path, replan if callable(replan) else None, self._script_context)

    def run_as_main(self, arguments: Sequence[str]) -> None:
        """Run the file as `python FILE ARGUMENTS` would."""
        self._arguments += arguments
        with reporting_errors(str(self._given)):
            try:
                self._execute("__main__")
            except SystemExit as leaving:
                if leaving.code:
                    raise

    def _execute(self, name: str) -> dict[str, object]:
        module = self._modules[name] = ModuleType(name)
        module.__file__ = str(self.file)
        with self._script_context():
            exec(compile(self.file.read_bytes(), self.file, "exec", dont_inherit=True), vars(module))
        return vars(module)

    @contextmanager
    def _script_context(self) -> Iterator[None]:
        """Swap in the script's modules, `sys.path` and `sys.argv`, and swap them out again afterwards."""
        roots = {_root(name) for name in self._modules}
        hidden, path, arguments = _take_modules(roots), sys.path, sys.argv
        known = set(sys.modules)
        sys.modules.update(self._modules)
        sys.path, sys.argv = self._path, self._arguments
        try:
            yield
        finally:
            roots |= {name for name in sys.modules.keys() - known if self._is_sibling_module(sys.modules[name])}
            self._modules, self._path = _take_modules(roots), sys.path
            sys.modules.update(hidden)
            sys.path, sys.argv = path, arguments

    def _is_sibling_module(self, module: ModuleType) -> bool:
        spec = getattr(module, "__spec__", None)
        if spec is None or "." in spec.name:
            return False
        places = spec.submodule_search_locations or [spec.origin or ""]
        return any(Path(place).parent == self.file.parent for place in places)


def _root(name: str) -> str:
    return name.partition(".")[0]


def _take_modules(roots: set[str]) -> dict[str, ModuleType]:
    packages = tuple(f"{root}." for root in roots)
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name in roots or name.startswith(packages)}
