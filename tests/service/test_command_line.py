import argparse
import json
import socket
import sys

import pytest

from ratecast.cli import main
from ratecast.errors import SettingsError
from ratecast.server.transport import bind
from ratecast.settings import Settings


@pytest.fixture
def predict(tmp_path, nowcast_body):
    (tmp_path / "statement.txt").write_text(nowcast_body["statement"])
    (tmp_path / "rates.csv").write_text("5.33\n" * 48)
    return ["predict", str(tmp_path / "statement.txt"), "--rates", str(tmp_path / "rates.csv")]


def settings_from(*flags):
    parser = argparse.ArgumentParser()
    Settings.add_flags(parser)
    return Settings.from_flags(parser.parse_args(flags))


def test_predict_summarises_the_answer(predict, capsys):
    assert main(predict) == 0
    assert "cut by 50 bp, at 4.75 to 5.00%" in capsys.readouterr().out


def test_predict_prints_what_the_service_returns(predict, capsys, server, nowcast_body):
    main([*predict, "--json"])
    printed = json.loads(capsys.readouterr().out)
    served = server.http.post("/nowcast", json=nowcast_body).json()
    differing = {key for key in served if printed[key] != served[key]}
    assert differing <= {"request_id", "latency_ms", "cached"}


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "cannot read"), (b"\0\1\2", "not text"), (b"", "is empty")]
)
def test_a_bad_file_gets_one_line(predict, capsys, tmp_path, content, cause):
    file = tmp_path / "statement.txt"
    file.unlink() if content is None else file.write_bytes(content)
    assert main(predict) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("ratecast: statement: ")
    assert cause in line


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "ratecast_export.export", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(["export", "run", "--out", "bundle"]) == 1
    assert "pip install 'ratecast[train]'" in capsys.readouterr().err


def test_a_flag_wins_over_its_variable(monkeypatch):
    for name, value in {"PORT": "1", "WORKERS": "3", "NO_CACHE": "true", "REDIS_URL": ""}.items():
        monkeypatch.setenv(f"RATECAST_{name}", value)
    assert settings_from("--port", "2") == Settings(port=2, workers=3, no_cache=True)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("NO_CACHE", "maybe", "RATECAST_NO_CACHE cannot be"),
        ("PORT", "70000", "--port must be at most 65535"),
        ("QUEUE_SIZE", "0", "--queue-size must be at least 1"),
        ("API_KEY", " ", "--api-key is empty"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value, message):
    monkeypatch.setenv(f"RATECAST_{name}", value)
    with pytest.raises(SettingsError, match=message):
        settings_from()


def test_secrets_stay_out_of_the_settings_repr():
    assert "s3cret" not in repr(Settings(api_key="s3cret", redis_url="redis://:s3cret@127.0.0.1"))


def test_an_address_beyond_loopback_needs_a_key_or_an_opt_out():
    with pytest.raises(SettingsError, match="RATECAST_API_KEY"):
        bind(Settings(host="0.0.0.0", port=0))
    for guard in ({"api_key": "key"}, {"allow_unauthenticated": True}):
        with bind(Settings(host="0.0.0.0", port=0, **guard)) as bound:  # it never listens
            assert bound.getsockname()[0] == "0.0.0.0"


def test_a_port_in_use_is_reported():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SettingsError, match="use"):
        bind(Settings(port=taken.getsockname()[1]))
