"""Runs the manual's commands on the CPU, in a scratch folder that looks like a built checkout."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from manual import ROOT

# What `./my_program` calls.
MY_PROBLEMS = ["gemm m=8 n=16 k=16", "attention s_q=8 s_kv=8 d_qk=16"]
# What each launcher tells the first of two ranks.
LAUNCHERS = {
    "torchrun": {"RANK": "0", "WORLD_SIZE": "2", "LOCAL_RANK": "0"},
    "mpirun": {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2"},
    "srun": {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2"},
}


def require_target(path: str) -> None:
    """For a program or library under build/, which this build may have left out."""
    name = re.escape(Path(path).stem.removeprefix("lib"))
    folders = ["bench", "cli", "integrations", "tests"]
    lists = [one for top in folders for one in (ROOT / top).rglob("CMakeLists.txt")]
    defined = re.compile(rf"add_\w+\({name}\s")
    assert any(defined.search(one.read_text()) for one in lists), (
        f"no target for {path}"
    )


class Terminal:
    """Each `run_<program>` runs a command, or checks it as far as it can be."""

    def __init__(self, folder: Path, build: Path):
        self.folder = folder
        self.hotplan = build / "bin/hotplan"
        for name in "examples", "workloads":
            (folder / name).symlink_to(ROOT / name)
        (folder / "build").mkdir()
        (folder / "build/release").symlink_to(build)
        self.base_variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("HOTPLAN_", "MAKE", "DESTDIR"))
        } | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
        self.variables = self.base_variables

    def enter(self, line: str) -> str | None:
        """Returns what the command printed, if it ran."""
        words = shlex.split(line.replace("~/", f"{self.folder}/"), comments=True)
        self.variables = dict(self.base_variables)
        while words and (setting := re.fullmatch(r"(\w+)=(.*)", words[0])):
            self.variables[setting[1]] = setting[2]
            words.pop(0)
        return self.dispatch(words) if words else ""

    def dispatch(self, words: list[str]) -> str | None:
        program, *arguments = words
        if program in LAUNCHERS:
            self.variables |= LAUNCHERS[program]
            return self.dispatch(words[words.index("hotplan") :])
        if method := getattr(self, "run_" + Path(program).name.replace("-", "_"), None):
            return method(arguments)
        if program.startswith("build/"):
            return require_target(program)
        assert "/" in program, f"Terminal has no method for {program}"
        assert os.access(ROOT / program, os.X_OK), f"there is no script {program}"
        return None

    def execute(self, *command: str | Path) -> str:
        done = subprocess.run(
            command, cwd=self.folder, env=self.variables, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout

    def run_hotplan(self, arguments: list[str]) -> str:
        if arguments[0] == "run" and "--calls" not in arguments:
            arguments += ["--calls", "2"]
        # There is no GPU here, and the whole suite has tests of its own.
        if arguments[0] == "check" and "--op" not in arguments:
            arguments += ["--op", "copy"]
        on_cpu = ["cpu" if word == "cuda" else word for word in arguments]
        return self.execute(self.hotplan, *on_cpu)

    def run_my_program(self, _: list[str]) -> str:
        return self.run_hotplan(["run", *MY_PROBLEMS])

    def run_cmake(self, arguments: list[str]) -> str:
        for path in re.findall(r"(?:^|[ =])(/\S*)", " ".join(arguments)):
            assert path.startswith(str(self.folder)), f"{path} is not the test's own"
        return self.execute(os.environ["CMAKE_COMMAND"], *arguments)

    def run_compute_sanitizer(self, arguments: list[str]) -> str | None:
        return self.dispatch(arguments)

    def run_make(self, arguments: list[str]) -> None:
        makefile = (ROOT / "Makefile").read_text()
        for word in arguments:
            name, is_variable, _ = word.partition("=")
            wanted = rf"\$\({name}\)" if is_variable else rf"(?m)^{name}:"
            assert re.search(wanted, makefile), f"the Makefile has no {name}"

    def run_python(self, arguments: list[str]) -> None:
        assert (ROOT / arguments[0]).is_file(), f"there is no script {arguments[0]}"

    def run_pytest(self, arguments: list[str]) -> None:
        # `make test-python` runs these tests.
        self.run_python(arguments)

    def run_pip(self, arguments: list[str]) -> None:
        # `make test-python` builds and installs that wheel.
        assert arguments == ["install", "."], arguments

    def run_trtexec(self, arguments: list[str]) -> None:
        options = dict(word.partition("=")[::2] for word in arguments)
        require_target(options["--dynamicPlugins"])
