"""Builds a copy of the tree without each guard in turn, and runs that guard's tests on it."""

import os
import shutil
import subprocess
import sys

from . import TOP, Mutant, is_unit_program, load, stale_reason

TREE = TOP / "build/mutants"
LOG = TOP / "build/mutants.log"
TESTS_FAILED = 1  # pytest's other statuses mean that it could not run them


def run(*command: str) -> int:
    # A mutant often fails by never doing what a test waits for.
    env = {"CTSYNC_TEST_TIMEOUT": "20"} | dict(os.environ, CTSYNC=str(TREE / "ctsync"), CI="")
    with LOG.open("a") as log:
        print("$", *command, file=log, flush=True)
        return subprocess.run(command, cwd=TREE, env=env, stdout=log, stderr=log, check=False).returncode


def copy_tree() -> None:
    shutil.rmtree(TREE, ignore_errors=True)
    listed = subprocess.check_output(["git", "ls-files", "-zco", "--exclude-standard"], cwd=TOP, text=True)
    for name in listed.split("\0"):
        if (TOP / name).is_file():
            (TREE / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(TOP / name, TREE / name)


def build(tests: list[str]) -> bool:
    programs = {test if is_unit_program(test) else "ctsync" for test in tests}
    return run("make", "-s", f"-j{os.cpu_count()}", *sorted(programs)) == 0


def status_of(tests: list[str], *options: str) -> int:
    if any(run(f"./{test}") for test in tests if is_unit_program(test)):
        return TESTS_FAILED
    others = [test for test in tests if not is_unit_program(test)]
    return run(sys.executable, "-m", "pytest", "-qx", "--tb=short", *options, *others) if others else 0


def try_mutant(mutant: Mutant) -> str:
    source = TREE / mutant.file
    original = source.read_text()
    source.write_text(mutant.pattern.sub(lambda _: mutant.replace, original))
    try:
        if not build(mutant.tests):
            return "DOES NOT BUILD"
        return {0: "SURVIVED", TESTS_FAILED: "caught"}.get(status_of(mutant.tests), "TESTS DID NOT RUN")
    finally:
        source.write_text(original)


def main(words: list[str]) -> int:
    chosen = [m for m in load() if not words or any(word in f"{m.topic} {m.name} {m.file}" for word in words)]
    if not chosen:
        sys.exit("No guard matches.")
    if stale := [f"{m.name}: {reason}" for m in chosen if (reason := stale_reason(m))]:
        sys.exit("\n".join(stale))

    copy_tree()
    LOG.write_text("")
    tests = sorted({test for mutant in chosen for test in mutant.tests})
    if run("autoreconf", "-fi") or run("./configure", "CFLAGS=-O0") or not build(tests):
        sys.exit(f"The build failed; see {LOG}.")
    if status_of(tests, "-n", "4"):
        sys.exit(f"A test fails with every guard in place; see {LOG}.")

    caught = 0
    for mutant in chosen:
        outcome = try_mutant(mutant)
        caught += outcome == "caught"
        print(f"{outcome}: {mutant.name} ({mutant.file})", flush=True)
    print(f"{caught} of {len(chosen)} mutants were caught. The tests' output is in {LOG}.")
    return caught != len(chosen)


sys.exit(main(sys.argv[1:]))
