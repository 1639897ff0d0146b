"""A loopback site that serves an invented corpus in the publishers' formats."""

import io
import json
import threading
import time
from collections import defaultdict
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import pandas as pd
import pytest

from ratecast.cli import main
from ratecast.fetch import command
from ratecast.fetch.publishers import PUBLISHERS

BODIES = {"fomc": "The Committee", "ecb": "The Governing Council"}
PORTAL = {
    "EON/D.EONIA_TO.RATE": ("effective", None, "2019-09-30"),
    "EST/B.EU000A2X2A25.WT": ("effective", "2019-10-01", None),
    "FM/D.U2.EUR.4F.KR.MRR_FR.LEV": ("mro", "2008-10-15", None),
    "FM/D.U2.EUR.4F.KR.MRR_MBR.LEV": ("mro", None, "2008-10-14"),
    "FM/D.U2.EUR.4F.KR.DFR.LEV": ("deposit_facility", None, None),
    "YC/B.U2.EUR.4F.G_N_A.SV_C_YM.SR_2Y": ("yield_2y", None, None),
}
ECB_LISTS = {
    "statement": ("govcdec/mopo", "mp", "Monetary policy decisions"),
    "press_conference": (
        "press_conference/monetary-policy-statement",
        "is",
        "A. Roe: Monetary policy statement (with Q&amp;A)",
    ),
    "minutes": ("accounts", "mg", "Account of the monetary policy meeting"),
}


def page(body):
    return f"<!doctype html><html><body><nav>Home</nav><main>{body}</main></body></html>".encode()


class Site(ThreadingHTTPServer):
    """`pages` holds bytes by path. `faults` holds (status, headers, body) to send first."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.faults, self.requests = {}, defaultdict(list), []
        self.on_request = lambda path: None
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.flags = [f"--{name}-url={self.url}" for name in PUBLISHERS] + ["--mirror-pause=0"]
        self._fomc, self._ecb = defaultdict(list), defaultdict(str)

    page = staticmethod(page)

    def asked(self, part):
        return [when for path, when, _ in self.requests if part in path]

    def add_fomc_meeting(self, day, statement, minutes=None, dated=True):
        """The year of the first meeting added is on the page of recent years."""
        path = f"/newsevents/pressreleases/monetary{day:%Y%m%d}a.htm"
        self.pages[path] = page(f"<p>{statement}</p>")
        links = f'<p><a href="https://www.federalreserve.gov{path}">Statement</a></p>'
        if minutes:
            path = f"/monetarypolicy/fomcminutes{day:%Y%m%d}.htm"
            self.pages[path] = page(f"<p>{minutes}</p>")
            released = f"(Released {day + timedelta(21):%b %d, %Y})" if dated else ""
            links += f'<p>Minutes {released}: <br><a href="{path}">HTML</a></p>'
        rows = self._fomc[day.year]
        if day.year == next(iter(self._fomc)):
            rows.append(
                f'<div class="row fomc-meeting"><div class="fomc-meeting__month">{day:%B}</div>'
                f'<div class="fomc-meeting__date">{day.day - 1}-{day.day}*</div>{links}</div>'
            )
            panel = f'<div class="panel"><h4>{day.year} FOMC Meetings</h4>{"".join(rows)}</div>'
            self.pages["/monetarypolicy/fomccalendars.htm"] = page(panel)
        else:
            heading = f"<h5>{day:%B} {day.day} Meeting - {day.year}</h5>"
            rows.append(f'<div class="panel">{heading}{links}</div>')
            self.pages[f"/monetarypolicy/fomchistorical{day.year}.htm"] = page("".join(rows))

    def add_ecb(self, kind, day, text):
        folder, code, title = ECB_LISTS[kind]
        path = f"/press/{folder}/{day.year}/html/ecb.{code}{day:%y%m%d}~{len(self.pages)}.en.html"
        self.pages[path] = page(f"<p>{text}</p>")
        index = f"/press/{folder}/{day.year}/html/index_include.en.html"
        dated = f'<dt isoDate="{day}"><div class="date">{day:%d %B %Y}</div></dt>\n'
        self._ecb[index] += (
            f'{dated}<dd><div class="title"><a href="{path}">{title}</a></div><dl>{dated}'
            f'<dd><div class="title"><a href="/related.en.pdf">{title}</a></div></dd></dl></dd>'
        )
        self.pages[index] = self._ecb[index].encode()

    def set_rates(self, us, euro):
        """From tables by ISO day, with the columns of the corpus."""
        us = us[pd.to_datetime(us.index).day_of_week < 5]
        xml = '<frb:DataSet xmlns:frb="urn:frb" xmlns:kf="urn:kf">'
        for name, column in (("RIFSPFF_N.B", "effective"), ("RIFLGFCY02_N.B", "yield_2y")):
            xml += f'<kf:Series SERIES_NAME="{name}">'
            xml += "".join(
                f'<frb:Obs OBS_STATUS="{"ND" if rate == -9999 else "A"}" OBS_VALUE="{rate}"'
                f' TIME_PERIOD="{day}"/>'
                for day, rate in us[column].fillna(-9999).items()
            )
            xml += "</kf:Series>"
        with ZipFile(archive := io.BytesIO(), "w") as members:
            members.writestr("H15_data.xml", xml + "</frb:DataSet>")
        self.pages["/releases/h15/data/FRB_h15_xml.zip"] = archive.getvalue()
        rows = [
            {"effectiveDate": day, "targetRateFrom": rate}
            | ({"targetRateFrom": rate - 0.25, "targetRateTo": rate} if day > "2008-12-16" else {})
            for day, rate in us["target_upper"].dropna()[::-1].items()
        ]
        self.pages["/api/rates/unsecured/effr/search.json"] = json.dumps(
            {"refRates": rows}
        ).encode()
        for key, (column, first, last) in PORTAL.items():
            rates = euro[column].dropna().loc[first:last].items()
            lines = "".join(f"{key},{day},{rate},A\r\n" for day, rate in rates)
            header = "KEY,TIME_PERIOD,OBS_VALUE,OBS_STATUS\r\n"
            self.pages[f"/service/data/{key}"] = f"{header}{key},1998-12-31,,M\r\n{lines}".encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, path = self.server, self.path.partition("?")[0]
        site.requests.append((path, time.monotonic(), self.headers["User-Agent"]))
        site.on_request(path)
        if site.faults[path]:
            status, headers, body = site.faults[path].pop(0)
        else:
            status, headers, body = (
                200 if path in site.pages else 404,
                {},
                site.pages.get(path, b""),
            )
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def empty_site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=[0.005]).start()
        yield site
        site.shutdown()


@pytest.fixture
def site(empty_site):
    """Three meetings of each bank in 2020, with a cut at the second."""
    site, days = empty_site, [date(2020, month, 16) for month in (1, 3, 4)]
    for day, verb in zip(days, ("keep {} at 2", "lower {} to 1", "keep {} at 1"), strict=True):
        for bank, rate in (
            ("fomc", "the federal funds rate"),
            ("ecb", "the deposit facility rate"),
        ):
            text = f"{BODIES[bank]} decided to {verb.format(rate)} percent. "
            text += f"{BODIES[bank]} looked at prices and wages in {day:%B}. " * 3
            if bank == "fomc":
                site.add_fomc_meeting(day, text, minutes=text * 9)
            else:
                site.add_ecb("statement", day, text)
                site.add_ecb("press_conference", day, text * 9)
                site.add_ecb("minutes", day + timedelta(28), text * 9)
    rate = pd.Series(2.0, pd.date_range("2019-09", "2020-05-20").strftime("%Y-%m-%d"))
    rate["2020-03-17":] = 1.0
    names = "effective", "target_upper", "mro", "deposit_facility", "yield_2y"
    rates = pd.DataFrame(dict.fromkeys(names, rate))
    site.set_rates(rates, pd.concat([pd.DataFrame({"mro": {"2008-10-14": 4.0}}), rates]))

    words = "I thank the hosts for the chance to talk about the outlook. " * 15
    speeches = [
        {
            "d": "2/5/2020 1:00:00 PM",
            "s": "Governor A. Roe, Jr.",
            "l": f"/speech/roe20200205{x}.htm",
        }
        for x in "ab"
    ]
    site.pages |= {row["l"]: page(f"<p>{words} {row['l']}</p>") for row in speeches}
    listed = json.dumps([*speeches, {"updateDate": "5/20/2020"}])
    site.pages["/json/ne-speeches.json"] = listed.encode("utf-8-sig")
    site.pages["/press/key/shared/data/all_ECB_speeches.csv"] = (
        "date|speakers|title|subtitle|contents\r\n"
        f'2020-02-07|B. Poe|"Prices|A talk|{words}\nA second | line\r\n'
        "2020-02-06|B. Poe|Slides|A talk|\r\n"
        f"2020-02-05|B. Poe|Preise|Rede|{'Vielen Dank für die Einladung. ' * 40}\r\n"
    ).encode()
    return site


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "corpus"


@pytest.fixture
def fetch(empty_site, folder, monkeypatch, capsys):
    """Runs the command on the loopback site, and gives its status and its report."""

    def run(*flags, since=2020, today=date(2020, 5, 21)):
        monkeypatch.setattr(command, "date", type("Day", (), {"today": lambda: today}))
        arguments = ["data", "fetch", f"--data={folder}", f"--since={since}"]
        status = main([*arguments, *empty_site.flags, *flags])
        return status, capsys.readouterr().out

    return run
