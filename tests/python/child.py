import subprocess
import sys
import textwrap


def run_python(*parts):
    """Runs code in a new interpreter that must end cleanly, and returns what it printed."""
    code = "\n".join(textwrap.dedent(part) for part in parts)
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        timeout=300,
        cwd="/",
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()
