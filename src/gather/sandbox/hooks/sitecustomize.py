"""Makes pytest and unittest write one JSON line a test. Python imports this at start, so it imports little."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Set while a runner runs, so that the runs of a test that itself starts a runner are not taken for ours.
RUNNING = "TEST_RUNNER"
REPORT = os.path.join(os.environ.get("TEST_REPORTS", ""), "lines.")
ROOT = os.environ.get("TEST_ROOT", "/")


def write(runner: str, file: str | None = None, **fields: str) -> None:
    import json

    if file:
        fields["file"] = os.path.relpath(file, ROOT)
    # Not `open`, which a test may have replaced.
    report = os.open(f"{REPORT}{os.getpid()}", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.write(report, json.dumps({"runner": runner, **fields}).encode() + b"\n")
    os.close(report)


class PytestPlugin:
    def __init__(self) -> None:
        self.root = ""
        self.raised: dict[tuple[str, str], str] = {}

    def pytest_sessionstart(self, session: Any) -> None:
        self.root = str(getattr(session.config, "rootpath", None) or session.config.rootdir)
        os.environ[RUNNING] = "pytest"
        write("pytest")

    def pytest_unconfigure(self) -> None:
        os.environ.pop(RUNNING, None)

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        """Sees the exception before any hook of the project can rewrite the report."""
        self.raised[item.nodeid, call.when] = call.excinfo.exconly()[:2000] if call.excinfo else ""

    pytest_runtest_makereport.pytest_impl = {"tryfirst": True}  # type: ignore[attr-defined]

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.add(report, "skip" if report.skipped else "error", str(report.longrepr)[-2000:])

    def pytest_runtest_logreport(self, report: Any) -> None:
        raised = self.raised.pop((report.nodeid, report.when), "")
        if report.skipped and hasattr(report, "wasxfail"):
            self.add(report, "expected_failure", report.wasxfail)
        elif report.skipped:
            self.add(report, "skip", str(report.longrepr[-1] if isinstance(report.longrepr, tuple) else raised))
        elif report.failed:
            self.add(report, "fail", raised or str(report.longrepr)[-2000:])
        elif report.passed and (raised or report.when == "call"):
            self.add(report, "rewritten" if raised else "pass", raised)

    def add(self, report: Any, status: str, message: str) -> None:
        file, _, name = report.nodeid.partition("::")
        write("pytest", os.path.join(self.root, file), name=name, status=status, message=message)


def watch_pytest(module: Any) -> None:
    get_config = module.get_config

    def with_plugin(*args: Any, **kwargs: Any) -> Any:
        config = get_config(*args, **kwargs)
        if RUNNING not in os.environ:
            config.pluginmanager.register(PytestPlugin())
        return config

    module.get_config = with_plugin


def watch_unittest(module: Any) -> None:
    run = module.TextTestRunner.run

    def watched(runner: Any, suite: Any) -> Any:
        if RUNNING in os.environ:
            return run(runner, suite)
        os.environ[RUNNING] = "unittest"
        write("unittest")
        make_result = runner._makeResult
        runner._makeResult = lambda: watch_result(make_result())
        try:
            return run(runner, suite)
        finally:
            os.environ.pop(RUNNING, None)

    module.TextTestRunner.run = watched


def watch_result(result: Any) -> Any:
    def listen(method: str, status: str) -> None:
        original = getattr(result, method)

        def heard(test: Any, *details: Any) -> None:
            detail = details[-1] if details else ""
            if detail is not None:
                case = getattr(test, "test_case", test)
                kind = type(case)
                is_ours = not kind.__module__.startswith("unittest.")
                write(
                    "unittest",
                    getattr(sys.modules.get(kind.__module__), "__file__", None) if is_ours else None,
                    name=f"{kind.__name__}::{getattr(case, '_testMethodName', '')}" if is_ours else str(case),
                    status=status if is_ours or status == "skip" else "error",
                    message=(f"{detail[0].__name__}: {detail[1]}" if isinstance(detail, tuple) else detail)[-2000:],
                )
            original(test, *details)

        setattr(result, method, heard)

    for method in ("addFailure", "addError", "addSubTest", "addUnexpectedSuccess"):
        listen(method, "fail")
    listen("addSuccess", "pass")
    listen("addSkip", "skip")
    listen("addExpectedFailure", "expected_failure")
    return result


class AfterImport:
    """Calls a function with a module once that has been imported."""

    watchers: dict[str, Callable[[Any], None]] = {"_pytest.config": watch_pytest, "unittest.runner": watch_unittest}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name in self.watchers else None
        if spec:
            execute = spec.loader.exec_module

            def execute_and_watch(module: Any) -> None:
                execute(module)
                self.watchers[name](module)

            spec.loader.exec_module = execute_and_watch
        return spec


def run_the_hidden_sitecustomize() -> None:
    from importlib.util import module_from_spec

    spec = PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != os.path.dirname(__file__)])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if "TEST_REPORTS" in os.environ:
    sys.meta_path.insert(0, AfterImport())
run_the_hidden_sitecustomize()
