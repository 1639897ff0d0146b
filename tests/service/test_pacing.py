import subprocess
import sys
import time

import pytest

from ratecast.server import pacing


def test_paced_work_rests_after_each_stint_and_leaves_its_thread_as_it_was(monkeypatch):
    rests = []
    monkeypatch.setattr(pacing, "sleep", rests.append)
    assert pacing.paced(lambda: [time.sleep(0.002) for _ in range(3)]) == [None] * 3
    assert sum(rest >= 0.012 for rest in rests) >= 3
    with pytest.raises(ZeroDivisionError):
        pacing.paced(lambda: 1 / 0)
    assert sys.getprofile() is None


def test_serve_can_limit_numpys_threads_because_no_command_imports_it_first():
    code = "import sys, ratecast.cli as cli; cli.build_parser(); exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
