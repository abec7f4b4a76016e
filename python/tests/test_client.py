"""The installed package, with the real program."""

import math
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import itemflow
import numpy as np
import pandas as pd
import pytest

REPOSITORY = Path(__file__).parents[2]
DEMO_DATA = REPOSITORY / "pipelines/demo/data"


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("ITEMFLOW_CACHE", raising=False)
    monkeypatch.chdir(shutil.copytree(REPOSITORY / "tests/fixtures/clients", tmp_path / "Zoë's 50% study"))


def test_a_run_shows_progress_and_returns_findings_and_the_report(capsys: pytest.CaptureFixture[str]) -> None:
    results = itemflow.run("study.toml")
    assert "fit: ran 2 tasks" in capsys.readouterr().err
    assert results.report == results.folder / "report" / "report.html" and results.report.is_file()
    assert results.findings and all(it.sentence in repr(results) for it in results.findings)
    assert "loadings" in results.tables["fit"]
    assert itemflow.read_results("results/study") == results
    itemflow.run("study.toml", quiet=True)
    assert capsys.readouterr().err == ""


def test_tables_have_their_types_and_every_digit() -> None:
    results = itemflow.run("study.toml")
    os.chdir("..")
    fits = results.table("fit")
    assert list(fits["k"]) == [2, 10] and fits["k"].dtype == "int64" and fits["converged"].dtype == "bool"
    assert sorted(results.table("cdm", "classes")["class"].dropna()) == ["00", "01", "10", "11"]
    assert list(results.table("cdm", "items", {"origin": "é, 50%"})["item"]) == ["1", "2", "3", "4"]
    none = results.table("cdm").set_index("origin").loc["none"]
    assert "attribute" in str(none["unavailable"]) and math.isnan(np.asarray(none["persons"], dtype=float))

    loadings = results.loadings("fit", {"k": 2})
    assert {"=1+1", "007", "NA", "Zoë <b>", "1.10", "1.1"} <= set(loadings.index)
    file = pd.read_csv(results.folder / "fit/k=2/loadings.csv", dtype=str)
    assert list(loadings.to_numpy().ravel()) == [float(cell) for cell in file["loading"]]
    assert results.loadings("efa").shape == loadings.shape == (24, 2)
    with pytest.raises(itemflow.ItemflowError, match="2 tasks to choose from"):
        results.loadings("fit")


def test_set_takes_pythons_values() -> None:
    changes = {"fit.each.k": range(2, 4), "fit.max_iterations": np.int64(5), "fit.scores": Path("scores.csv")}
    results = itemflow.run("study.toml", set={**changes, "fit.rank": True, "fit.tolerance": 1e-7}, only="fit", jobs=1)
    fits = results.table("fit")
    assert list(fits["k"]) == [2, 3] and list(fits["iterations"]) == [20, 20] and fits["bic_rank"].notna().all()
    assert results.report is None and results.folder.name.startswith("study+")
    with pytest.raises(TypeError, match="not a DataFrame"):
        itemflow.run("study.toml", set={"fit.scores": fits})


def test_a_failure_raises_itemflows_message(monkeypatch: pytest.MonkeyPatch) -> None:
    with pytest.raises(itemflow.ItemflowError, match="(?s)`tolerence`.*`tolerance`"):
        itemflow.run("study.toml", set={"fit.tolerence": 0.1})
    with pytest.raises(itemflow.ItemflowError, match="unexpected argument '--job'"):
        itemflow.run("study.toml", job=2)
    with pytest.raises(itemflow.ItemflowError, match="cannot read -missing.toml"):
        itemflow.run("-missing.toml")
    Path("q.csv").write_text("item,A,B\n1,x,0\n")
    with pytest.raises(itemflow.TasksFailed, match="q.csv: line 2") as failure:
        itemflow.run("study.toml")
    assert failure.value.results.loadings("efa").shape == (24, 2)
    monkeypatch.setenv("ITEMFLOW_BINARY", "nowhere")
    with pytest.raises(itemflow.ItemflowError, match="cannot start nowhere"):
        itemflow.run("study.toml")


def test_a_warning_shows_even_when_quiet() -> None:
    (itemflow.run("study.toml").folder / "efa/loadings.csv").write_text("mine")
    with pytest.warns(itemflow.ItemflowWarning, match="loadings.kept-1.csv"):
        itemflow.run("study.toml", quiet=True)


def test_data_frames_give_what_their_files_give() -> None:
    items, ratings = DEMO_DATA / "rating-items.csv", DEMO_DATA / "ratings.csv"
    bank, answers = pd.read_csv(items).rename(columns={"text": "Stem"}), pd.read_csv(ratings, index_col="person")
    with pytest.raises(itemflow.ItemflowError, match="text"):
        itemflow.init("frames", items=bank.drop(columns="Stem"), responses=answers)
    for _ in range(2):
        frames = itemflow.init("frames", items=bank, responses=answers, scale=(1, 5), column={"text": "Stem"})
    files = itemflow.init("files", items=items, responses=str(ratings))
    first, second = (itemflow.run(it, only="responses").table("responses", "scores") for it in (frames, files))
    pd.testing.assert_frame_equal(first, second)
    assert first.shape == (len(answers), 25)
    with pytest.raises(itemflow.ItemflowError, match="already exists with other data"):
        itemflow.init("frames", items=bank[1:], responses=answers)
    assert len(pd.read_csv("frames/data/items.csv")) == len(bank)


@pytest.mark.parametrize("ids", ["column", "index", "named index"])
def test_a_selection_of_rows_keeps_its_ids(ids: str) -> None:
    bank, answers = pd.read_csv(DEMO_DATA / "rating-items.csv")[4:], pd.read_csv(DEMO_DATA / "ratings.csv")[::2]
    answers = answers[["person", *bank["id"]]].assign(person=lambda it: "p" + it["person"].astype(str))
    expected = list(map(str, answers.index if ids == "index" else answers["person"]))
    frames = {
        "column": answers,
        "index": answers.drop(columns="person"),
        "named index": answers.set_index("person").rename_axis("Pupil"),
    }
    corpus = pd.DataFrame({"text": (DEMO_DATA / "stories.txt").read_text(encoding="utf-8").splitlines()})[1:]
    study = itemflow.init("some", items=bank, responses=frames[ids], corpus=corpus)
    scores = itemflow.run(study, only="responses").table("responses", "scores")
    assert list(scores["person"]) == expected and list(scores.columns[1:]) == list(bank["id"])


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals and sh")
def test_an_interruption_stops_the_program() -> None:
    script = f'echo $PPID > "$FILE"; kill -INT {os.getpid()}; sleep 600'
    Path("slow.toml").write_text(f"stage.slow = {{ op = 'command', run = ['sh', '-c', '{script}'] }}")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        itemflow.run("slow.toml", set={"slow.env.FILE": Path("pid").absolute()})
    signal.signal(signal.SIGINT, previous)
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


def test_any_command_runs() -> None:
    assert "2 will run" in itemflow.command("plan", "study.toml", only=["fit", "efa"])
    printed = subprocess.run(
        [sys.executable, "-m", "itemflow", "--version"], capture_output=True, text=True, check=True
    )
    assert printed.stdout.split() == ["itemflow", itemflow.__version__]
