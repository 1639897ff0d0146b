import hashlib
import shutil
import subprocess
import sys
from datetime import date
from itertools import pairwise

import pandas as pd
import pytest

from ratecast.cli import main
from ratecast.fetch import web
from ratecast_data.corpus import load_corpus
from ratecast_data.labels import build_examples
from ratecast_data.names import LabelSettings
from ratecast_data.sources.store import open_store

MARCH = "/newsevents/pressreleases/monetary20200316a.htm"
DEPOSIT = "/service/data/FM/D.U2.EUR.4F.KR.DFR.LEV"
H15 = "/releases/h15/data/FRB_h15_xml.zip"


def ids(folder):
    return {document.id for document in load_corpus(folder).documents}


def contents(folder):
    paths = [*folder.glob("documents/*"), *folder.glob("rates/*")]
    return {path.name: path.read_bytes() for path in paths}


def test_a_fetch_stores_every_kind_with_its_origin_and_a_second_adds_nothing(site, fetch, folder):
    status, report = fetch()
    assert (status, "No faults" in report) == (0, True)
    documents = {document.id: document for document in load_corpus(folder).documents}
    assert len(documents) == 18
    assert {"fomc-speech-2020-02-05-roe-2", "ecb-speech-2020-02-07-poe"} < set(documents)
    assert documents["fomc-minutes-2020-03-16"].released == date(2020, 4, 6)
    assert documents["fomc-statement-2020-03-16"].text.startswith("The Committee decided to lower")

    downloads = pd.read_csv(folder / "downloads.csv", index_col="url", parse_dates=["fetched_at"])
    urls = {url for path in folder.glob("documents/*") for url in pd.read_parquet(path).url}
    assert urls < set(downloads.index)
    for path in (MARCH, H15):
        assert downloads.sha256[site.url + path] == hashlib.sha256(site.pages[path]).hexdigest()
    assert str(downloads.fetched_at.dt.tz) == "UTC"
    assert all(agent.startswith("ratecast/") for *_, agent in site.requests)

    before = contents(folder)
    assert fetch()[1].startswith("New documents: 0. New rates: 0.")
    assert (contents(folder), len(site.asked(MARCH))) == (before, 1)


def test_broken_pages_are_reported_and_the_next_run_fetches_only_those(site, fetch, folder):
    def sent(body, status=200, **headers):
        return [(status, headers, body)]

    whole, apology = site.pages[MARCH], "<h1>Page not found</h1>" + "<p>The Committee.</p>" * 20
    minutes = "/monetarypolicy/fomcminutes2020{}16.htm".format
    ecb = [path for path in site.pages if "ecb.m" in path]
    faults = {
        MARCH: (sent(site.page(apology)), "error page"),
        minutes("01"): (sent(site.page("<p>We will be back soon.</p>")), "does not read as"),
        minutes("03"): (sent(whole[:-30]), "cut short"),
        minutes("04"): (sent(b"", 302, Location="/"), "redirects to"),
        ecb[0]: (sent(whole, **{"Content-Length": 9999}) * web.ATTEMPTS, "4 attempts"),
        ecb[1]: (sent(b"", 404), "status 404"),
        ecb[2]: (sent(b"%PDF-1.7 and no more"), "damaged"),
        ecb[3]: (sent(b"", 301, Location=f"http://127.0.0.1:1{ecb[3]}"), "redirects to"),
    }
    site.faults |= {path: replies for path, (replies, _) in faults.items()}
    status, report = fetch()
    assert status == 1
    for path, (_, cause) in faults.items():
        assert any(path in line and cause in line for line in report.splitlines()), path
    assert "FAULT: in the calendar, and not stored" in report
    assert "FAULT: the fomc policy rate moved with no statement: 2020-03-17" in report
    stored = ids(folder)
    assert {"fomc-statement-2020-01-16", "fomc-statement-2020-04-16"} < stored
    assert len(stored) == 18 - len(faults)

    status, report = fetch()
    assert (status, len(ids(folder))) == (0, 18)
    assert report.startswith(f"New documents: {len(faults)}.")


def test_minutes_with_no_release_date_are_reported_and_not_stored(site, fetch, folder):
    text = "The Committee met and talked. " * 60
    site.add_fomc_meeting(date(2020, 5, 12), text, minutes=text, dated=False)
    status, report = fetch("--no-speeches")
    assert status == 1
    assert "with no release date, and not stored: fomc-minutes-2020-05-12" in report
    assert {name for name in ids(folder) if "05-12" in name} == {"fomc-statement-2020-05-12"}


def test_bad_series_and_lists_leave_the_stored_data_as_it_was(site, fetch, folder):
    fetch()
    before, calendar = contents(folder), (folder / "calendar.csv").read_bytes()
    whole, portal = site.pages[DEPOSIT], "/service/data/{}".format
    faults = {
        DEPOSIT: (whole[: whole.index(b"\n", 5000) + 1], "before the stored series does"),
        portal("EST/B.EU000A2X2A25.WT"): (whole[:-6], "cut short"),
        portal("EON/D.EONIA_TO.RATE"): (b"", "no values"),
        portal("FM/D.U2.EUR.4F.KR.MRR_FR.LEV"): (whole.replace(b"2.0", b"200"), "be percent"),
        "/api/rates/unsecured/effr/search.json": (b'{"refRates": []}', "no values"),
        H15: (site.pages[H15][:-99], "not in the expected format"),
        "/json/ne-speeches.json": (site.page("Sorry"), "not in the expected format"),
        "/monetarypolicy/fomccalendars.htm": (site.page("Sorry"), "lists no meetings"),
        "/press/govcdec/mopo/2020/html/index_include.en.html": (b"Sorry", "lists no releases"),
        "/press/key/shared/data/all_ECB_speeches.csv": (site.page("Sorry"), "not the table"),
    }
    site.pages |= {path: body for path, (body, _) in faults.items()}
    status, report = fetch()
    assert status == 1
    for path, (_, cause) in faults.items():
        assert any(path in line and cause in line for line in report.splitlines()), path
    assert (contents(folder), (folder / "calendar.csv").read_bytes()) == (before, calendar)


def test_half_of_a_series_is_never_stored_and_a_passing_404_is_retried(site, fetch, folder):
    del site.pages["/service/data/FM/D.U2.EUR.4F.KR.MRR_MBR.LEV"]
    site.faults[DEPOSIT] = [(404, {}, b"No results found")]
    status, report = fetch("--no-speeches")
    assert (status, len(site.asked("MRR_MBR"))) == (1, web.ATTEMPTS)
    assert "FAULT: no ecb policy values" in report
    rates = load_corpus(folder).rates["ecb"]
    assert (len(rates.policy.days), rates.deposit.on(date(2020, 4, 1))) == (0, 1.0)


def test_requests_are_paced_and_retry_after_is_obeyed(site, fetch):
    site.faults[MARCH] = [(429, {"Retry-After": 1}, b"")]
    assert fetch("--mirror-pause=0.02", "--no-speeches")[0] == 0
    refused, again = site.asked(MARCH)
    assert again - refused >= 1
    assert min(b - a for a, b in pairwise(site.asked("/"))) >= 0.02


def test_a_site_that_asks_for_a_long_wait_is_left_alone(site, fetch, folder):
    site.faults[MARCH] = [(503, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, b"")]
    status, report = fetch()
    assert (status, "left alone" in report, site.asked("monetary20200416")) == (1, True, [])
    assert "ecb-statement-2020-04-16" in ids(folder)


def test_a_site_that_is_down_is_asked_a_bounded_number_of_times(site, fetch):
    site.on_request = lambda path: "/press/" in path and site.faults[path].append((500, {}, b""))
    assert fetch(since=1999)[0] == 1
    assert len(site.asked("/press/")) == web.ATTEMPTS * web.FAILURES_IN_A_ROW


def test_a_new_year_may_lack_its_lists_but_not_have_broken_ones(site, fetch):
    site.pages["/press/accounts/2021/html/index_include.en.html"] = site.page("Sorry")
    report = fetch("--no-speeches", since=2021, today=date(2021, 1, 5))[1]
    assert (report.count("/press/"), report.count("/press/accounts/2021")) == (1, 1)


def test_a_killed_run_leaves_a_corpus_and_the_next_resumes(site, fetch, folder):
    command = [sys.executable, "-m", "ratecast", "data", "fetch", f"--data={folder}", *site.flags]
    with subprocess.Popen([*command, "--since=2020"], stderr=subprocess.DEVNULL) as process:
        site.on_request = lambda path: path == MARCH and process.kill()
    assert ids(folder) == {"fomc-statement-2020-01-16", "fomc-minutes-2020-01-16"}
    assert (fetch()[0], len(ids(folder)), len(site.asked("monetary20200116"))) == (0, 18, 1)


def test_a_second_run_at_once_is_refused(site, folder, capsys):
    with open_store(folder):
        assert main(["data", "fetch", f"--data={folder}", *site.flags]) == 1
    assert "another `ratecast data fetch`" in capsys.readouterr().err
    assert not site.requests


def test_a_folder_made_another_way_is_extended_without_repeats_or_losses(site, fetch, folder):
    for part in ("documents", "rates"):
        (folder / part).mkdir(parents=True)
    own = [
        ("a", "fomc", "statement", "2020-01-16", "My copy."),
        ("b", "fomc", "minutes", "2020-02-06", "My minutes."),
        ("c", "fomc", "speech", "2020-02-05", "My speech."),
    ]
    columns = ["id", "bank", "kind", "released", "text"]
    pd.DataFrame(own, columns=columns).assign(url="mine").to_parquet(
        folder / "documents/own.parquet"
    )
    header, weekly = "date,effective,target_upper,yield_2y,mine", ["2019-12-06", "2019-12-13"]
    rows = "".join(f"{day},2.50,2,1.70,007\n" for day in weekly)
    (folder / "rates/us_daily.csv").write_text(f"{header}\n{rows}")

    assert fetch()[0] == 0
    assert {"a", "b", "c"} < ids(folder)
    assert len(ids(folder)) == 17
    written = (folder / "rates/us_daily.csv").read_text().splitlines()
    assert written[0] == f"{header},target_lower"
    assert {"2019-12-06,2.50,2,1.70,007,1.75", "2019-12-09,,,,,1.75"} < set(written)
    assert written[-1] == "2020-05-20,1.0,1.0,1.0,,0.75"


def test_a_fetched_folder_has_the_labels_of_its_source_and_trains(
    empty_site, fetch, folder, toy_corpus, corpus, tmp_path
):
    for document in reversed(corpus.documents):
        text = f"{document.text} Members will watch the news, and meet again in two months."
        if document.bank == "fomc":
            empty_site.add_fomc_meeting(document.released, text)
        else:
            empty_site.add_ecb("statement", document.released, text)
    us, euro = (
        pd.read_csv(toy_corpus / f"rates/{n}_daily.csv", index_col=0) for n in ("us", "euro")
    )
    euro.loc["2019-10-01"] = 1.0  # the short-term rate's first day
    empty_site.set_rates(us.assign(yield_2y=3.0), euro.assign(yield_2y=3.0))
    fetch("--no-speeches", since=2003, today=date(2012, 12, 31))

    def labels(source):
        examples = build_examples(source, LabelSettings())
        return [(e.document.released, e.decision_bp, e.next_meeting_bp) for e in examples]

    assert labels(load_corpus(folder)) == labels(corpus)
    recipe, out = toy_corpus / "toy.toml", tmp_path / "run"
    assert main(["train", f"--recipe={recipe}", f"--data={folder}", f"--out={out}"]) == 0
    assert (out / "result.json").exists()


def test_check_names_gaps_and_repeats_in_a_folder_with_no_calendar(toy_corpus, folder, capsys):
    shutil.copytree(toy_corpus, folder)
    assert main(["data", "check", f"--data={folder}"]) == 0
    path = folder / "documents/statements.parquet"
    table = pd.read_parquet(path)
    table[table.id != "ecb-2005-03-10"].to_parquet(path)
    table[:1].assign(id="again").to_parquet(folder / "documents/more.parquet")
    rates = pd.read_csv(folder / "rates/us_daily.csv")
    rates = rates[~rates.date.str.startswith("2006-02") & (rates.date < "2012-10")]
    rates.to_csv(folder / "rates/us_daily.csv", index=False)

    assert main(["data", "check", f"--data={folder}"]) == 1
    report = capsys.readouterr().out
    assert "FAULT: too long between ecb statements: 2005-01-10 to 2005-05-10" in report
    assert "FAULT: stored twice: fomc statement of 2003-01-10" in report
    assert "FAULT: no fomc effective values: 2006-01-31 to 2006-03-01, after 2012-09-30" in report


@pytest.mark.parametrize("flag", ["--fed-url=127.0.0.1:1", "--since=93"])
def test_a_bad_flag_is_refused_before_any_request(empty_site, fetch, flag):
    with pytest.raises(SystemExit, match="2"):
        fetch(flag)
    assert not empty_site.requests


def test_real_pages_of_every_era_are_stored(data_dir, site, fetch, folder):
    raw = data_dir / "raw"
    pages = {
        date(2020, 5, day): path.read_bytes()
        for day, path in enumerate(sorted(raw.glob("fomc_statement_*")), 2)
    }
    for day, content in pages.items():
        site.add_fomc_meeting(day, "")
        site.pages[f"/newsevents/pressreleases/monetary{day:%Y%m%d}a.htm"] = content
    for part, pattern in (("fomcminutes", "fomc_minutes_*"), ("ecb.mp", "ecb_decision_*")):
        paths = [path for path in site.pages if part in path]
        site.pages |= {a: b.read_bytes() for a, b in zip(paths, raw.glob(pattern), strict=False)}
    assert "FAILED" not in fetch()[1]
    documents = load_corpus(folder).documents
    assert len(documents) == 18 + len(pages)
    assert not any("<" in document.text or "Skip to" in document.text for document in documents)
