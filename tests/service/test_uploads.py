import os
import signal
from multiprocessing import active_children

import pytest

from ratecast.server import uploads
from ratecast_data.statement_file import read_statement

TWO_COLUMNS = b"date;near;far\n2020-01-31;1,5;2,5\n2020-02-29;1,25;2\n"


def test_a_statement_file_comes_back_as_clean_text(server):
    page = "<html><body><p>Rates rose by ¼ point.</p><p>That is all.</p></body></html>"
    response = server.http.post("/read/statement", content=page.encode("utf-16"))
    assert response.json() == {"statement": "Rates rose by 1/4 point.\nThat is all."}


def test_a_rate_file_comes_back_as_a_rate_history(server):
    response = server.http.post("/read/rates", content=TWO_COLUMNS, params={"column": "far"})
    points = [{"date": "2020-01-31", "rate": 2.5}, {"date": "2020-02-29", "rate": 2.0}]
    assert response.json() == {"rate_history": points, "bank": None}


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("/read/statement", b"%PDF-1.7 and no more", "damaged"),
        ("/read/statement", b"<p></p>", "no words"),
        ("/read/rates", TWO_COLUMNS, "column"),
    ],
)
def test_a_bad_file_gets_a_422_that_names_the_cause(server, path, content, cause):
    response = server.http.post(path, content=content)
    assert response.status_code == 422
    assert cause in response.json()["error"]["message"]


def test_the_banks_own_files_give_the_same_answer_once_read(server, nowcaster, data_dir):
    for file in (data_dir / "raw").glob("*2024*"):
        text = server.http.post("/read/statement", content=file.read_bytes()).json()["statement"]
        read, direct = (nowcaster.nowcast(t, [4.5] * 48) for t in (text, read_statement(file)))
        assert (read.decision, read.probabilities) == (direct.decision, direct.probabilities)


def test_a_file_that_sticks_does_not_hold_up_the_next(serve_gated, monkeypatch):
    server, others = serve_gated(), set(active_children())

    def read(**headers):
        return server.http.post("/read/statement", content=b"Words.", headers=headers).status_code

    assert read() == 200
    for seconds, headers in ((0.05, {}), (60, {"X-Deadline-Ms": "50"})):
        (reader,) = set(active_children()) - others
        os.kill(reader.pid, signal.SIGSTOP)
        with monkeypatch.context() as patch:
            patch.setattr(uploads, "_READING_SECONDS", seconds)
            assert read(**headers) == 504
        assert read() == 200
