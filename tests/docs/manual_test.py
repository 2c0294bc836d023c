"""Checks the manual's links, and the blocks that need no compiler and no wheel.

BUILD_DIR and CMAKE_COMMAND come from CTest.
"""

import ast
import os
import re
import tempfile
import unittest
from pathlib import Path

from manual import PAGES, ROOT, anchor, blocks, prose
from terminal import Terminal

CHECKED_HERE = {"sh", "console", "cmake", "text", "json", "pyi"}
# Each of these files must name every block of its language.
CHECKED_ELSEWHERE = {
    "cpp": ("tests/docs/cpp_test.cpp", '#include "{}.inc"'),
    "python": ("tests/python/pytorch/test_manual.py", '"{}"'),
}
PROJECT = """cmake_minimum_required(VERSION 3.22)
project(app LANGUAGES CXX)
add_executable(app ${CMAKE_SOURCE_DIR}/../examples/dynamic_gemm.cpp)
"""


def shape_of(output: str) -> str:
    """Without what differs between machines: numbers, and the widths of columns."""
    lines = [" ".join(line.split()) for line in output.splitlines()]
    return re.sub(r"\d+(\.\d+)?", "0", "\n".join(lines))


def signatures(source: str) -> dict[str, str]:
    """Of each class's methods, without their types."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
    return {
        f"{owner.name}.{method.name}": ast.unparse(method.args)
        for owner in tree.body
        if isinstance(owner, ast.ClassDef)
        for method in owner.body
        if isinstance(method, ast.FunctionDef)
    }


class Manual(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.terminal = Terminal(self.folder, Path(os.environ["BUILD_DIR"]))

    def test_every_block_is_covered(self):
        for block in blocks():
            with self.subTest(block.place):
                self.assertIn(block.language, CHECKED_HERE | set(CHECKED_ELSEWHERE))
                if block.language in CHECKED_ELSEWHERE:
                    file, form = CHECKED_ELSEWHERE[block.language]
                    wanted = form.format(block.name)
                    found = wanted in (ROOT / file).read_text()
                    self.assertTrue(found, f"{file} lacks {wanted}")

    def test_commands_work_in_reading_order(self):
        for block in blocks("sh", "console", "cmake"):
            with self.subTest(block.place):
                if block.language == "sh":
                    for line in block.text.replace("\\\n", "").splitlines():
                        self.terminal.enter(line)
                elif block.language == "console":
                    self.expect_session(block.text)
                else:
                    self.expect_project(block.text)

    def expect_session(self, text: str):
        """One command after "$ ", and its output, in which "..." stands for anything."""
        command, sample = text.removeprefix("$ ").split("\n", 1)
        pattern = ".*".join(map(re.escape, shape_of(sample).split("...")))
        self.assertRegex(shape_of(self.terminal.enter(command)), rf"(?s)\A{pattern}\Z")

    def expect_project(self, text: str):
        """It finds the package where the README has installed it."""
        project = Path(tempfile.mkdtemp(dir=self.folder))
        (project / "CMakeLists.txt").write_text(PROJECT + text)
        self.terminal.enter(
            f"cmake -S {project} -B {project}/build -DCMAKE_PREFIX_PATH=~/.local"
        )

    def test_workloads_run(self):
        for block in blocks("text", "json"):
            with self.subTest(block.place):
                (self.folder / "workload").write_text(block.text)
                self.terminal.enter("hotplan run workload")

    def test_problem_lines_in_sentences_parse(self):
        ops = "gemm|grouped_gemm|contract|copy|attention|layer_norm|rms_norm|batch_norm"
        for page in PAGES:
            for line in re.findall(rf"`((?:{ops}) \w+=[^`]*)`", prose(page)):
                with self.subTest(page.name, line=line):
                    self.terminal.enter(f"hotplan explain '{line}'")

    def test_signatures_are_those_of_the_stubs(self):
        stubs = signatures((ROOT / "python/hotplan/_core.pyi").read_text())
        for block in blocks("pyi"):
            with self.subTest(block.place):
                shown = signatures(block.text)
                self.assertTrue(shown)
                self.assertEqual(shown, {name: stubs.get(name) for name in shown})

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
                with self.subTest(page.name, link=link):
                    path, _, section = link.partition("#")
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if section:
                        headings = re.findall(r"(?m)^#.*", prose(target))
                        self.assertIn(section, [anchor(one) for one in headings])


if __name__ == "__main__":
    unittest.main()
