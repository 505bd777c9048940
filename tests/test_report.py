import re
from html.parser import HTMLParser

import pytest

import lmbench
from lmbench.render import Table, render

NASTY = "<script>$x_{</script>[red]"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "p.csv").write_text(f"good,bad,paradigm\n{NASTY},b,{NASTY}\na,b,x")
    models = {NASTY: "lstm:8,steps=2", "_ngram": "ngram:2,smoothing=mle"}
    tasks = [
        'agreement:"1,4,20",steps=2,sets=4',
        "gradient-flow:sets=2,steps=2",
        f"pairs:{folder}/p.csv",
        f"perplexity:{folder}/p.csv",
    ]
    lmbench.run(models, tasks, train=folder / "p.csv", seeds=2, jobs=1, out=folder / "r.json")
    return folder / "r.json"


def test_the_page_is_whole_offline_and_keeps_text_as_text(results):
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed(lmbench.report(results))
    assert "script" not in dict(tags)
    links = [
        value
        for _, attributes in tags
        for key, value in attributes
        if key.endswith(("href", "src"))
    ]
    assert all(link.startswith("#") for link in links)
    for expected in (
        NASTY,
        "_ngram",
        "accuracy by distance",
        "learning curves",
        "Example errors",
        "Provenance",
    ):
        assert expected in texts
    assert any("gradient norm by lag" in text for text in texts)


@pytest.mark.parametrize(
    ("kind", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")]
)
def test_figures_are_exported(cli, tmp_path, kind, start):
    cli("run", "-m", "uniform", "-t", "copying:2 4,steps=1,sets=2", "-o", "r.json")
    assert cli("report", "r.json", "--figures", "figures", "--figure-format", kind).status == 0
    assert (
        (tmp_path / f"figures/1-copying-accuracy-by-length.{kind}").read_bytes().startswith(start)
    )
    assert (cli("report", "r.json").status, cli("report", "r.json", "-o", "r.json").status) == (
        0,
        2,
    )


def test_files_add_seeds_but_other_models_under_one_label_stay_apart():
    def results(order, seed):
        return lmbench.run({"mine": f"ngram:{order}"}, "agreement:1,steps=2,sets=2", seed=seed)

    page = lmbench.report([results(2, 0), results(2, 1), results(3, 2)])
    assert re.search(r"2 seeds \(mine\); items only, with one seed \(mine \(file 3\)\)", page)


def test_items_and_mistakes_from_the_command_line(cli):
    task = 'agreement:"1,8",sets=5'
    shown = cli("items", task, "--limit", 0, "-fjson").json
    cli("run", "-m", "ngram:3", "-t", task, "-o", "r.json")
    wrong = cli("mistakes", "r.json", "--limit", 0, "-fjson").json
    far = [[row["item"] for row in rows if row["slice"] == "distance 8"] for rows in (shown, wrong)]
    assert far[0] == far[1]
    assert len(far[0]) == 5
    assert "distance 8" in cli("items", task).out


def test_a_run_that_is_given_twice_counts_once():
    a, b = (lmbench.run("ngram:2", "agreement:1,steps=2,sets=2", seed=seed) for seed in (0, 1))
    assert lmbench.report([a, b, b, a]) == lmbench.report([a, b])


def test_the_page_and_its_charts_show_each_models_size(results, tmp_path):
    page = lmbench.report(results, figures=tmp_path)
    assert '<th scope="col">learning rate</th>' in page
    chart = (tmp_path / "1-agreement-accuracy-by-distance.svg").read_text("utf-8")
    footnotes = " ".join(re.findall(r">([^<]+)</text>", chart))
    assert "layers 1, learning rate 0.006, steps 2" in footnotes


def test_slices_can_be_chosen_and_a_chart_explains_itself(cli, tmp_path):
    command = "run", "-mcontrol=uniform", "-tnear=agreement:1 20,steps=1,sets=2", "-or.json"
    table = cli(*command, "--slice", "Distance").out
    assert table.startswith("near\n")
    assert ("control" in table, "distance 20" in table, "nouns 1" in table) == (True, True, False)
    assert "distance 20" not in cli(*command, "--slice", "distance 2").out

    settings = "--figures=f", "--slice=distance", "--figure-size", 4, 3
    assert cli("report", "r.json", *settings).status == 0
    [chart] = (path.read_text("utf-8") for path in (tmp_path / "f").iterdir())
    assert 'width="288pt" height="216pt"' in chart
    key = " ".join(re.findall(r">([^<]+)</text>", chart))
    assert "chance" in key
    assert "trained range" in key
    assert "Did you mean distance" in cli("report", "r.json", "--slice=distanse").err
    assert "is given to" in cli("run", "-ma=uniform", "-ma=ngram", "-tparity").err


def test_a_large_run_opens_with_its_summary_and_fits_a_width():
    tasks = "state-tracking:steps=1,rows=2"
    results = lmbench.run(["uniform", "ngram:1", "ngram:2"], tasks)
    brief = lmbench.format_results(results, detail=False, width=60)
    rows = [line for line in brief.splitlines() if line.startswith(("uniform", "ngram", "--- "))]
    assert brief.startswith("summary")
    assert max(map(len, rows)) <= 60
    assert "best shortcut" not in brief
    assert "ngram:2: n/a: its labels never occur" in brief
    assert "best shortcut" in lmbench.format_results(results)


def test_a_family_keeps_its_colour_and_its_models_differ():
    from lmbench.reporting.looks import looks_of

    looks = looks_of({"a": "gru", "small": "lstm", "large": "lstm"})
    assert looks["small"].colour == looks_of({"other": "lstm"})["other"].colour
    assert len({look.colour for look in looks.values()}) == 3


@pytest.mark.parametrize("count", [3, 5])
def test_slices_are_grouped_and_each_model_is_named_once(write, tmp_path, count):
    pairs = write("p.csv", "good,bad,paradigm\na,b c,near\nb,a c,far\nc,a b,far")
    models = {f"hf:lab/model-{n}": f"uniform:{n + 2}" for n in range(count)}
    lmbench.report(lmbench.run(models, f"pairs:{pairs}"), figures=tmp_path / "charts")
    [chart] = (tmp_path / "charts").iterdir()
    texts = re.findall(r">([^<]+)</text>", chart.read_text("utf-8"))
    assert [texts.count(name) for name in ("near", "far", "model-0")] == [1, 1, 1]


def test_a_wide_latex_table_turns_on_its_side_and_is_cut_to_fit_the_page():
    def latex(columns, rows):
        cells = [[f"row {row}", *["0.500 [0.40, 0.60]"] * columns] for row in range(rows)]
        return render([Table("title", ["", *map(str, range(columns))], cells)], "latex")

    sizes = (3, 60), (6, 20), (12, 20), (12, 60)
    assert [latex(*size).count(r"\rotatebox{90}") for size in sizes] == [0, 1, 2, 4]
    assert latex(12, 60).count("0.500") == 12 * 60


def test_a_chart_is_not_shrunk_until_it_is_illegible(cli, tmp_path):
    models = [f"-muniform:{size}" for size in range(2, 8)]
    cli("run", *models, "-tagreement:1 20,steps=1,sets=2", "-or.json")
    made = cli("report", "r.json", "--figures=f", "--slice=distance", "--figure-size", 3, 3)
    assert "needs 4.8 by 3.0 inches" in made.err
    [chart] = (tmp_path / "f").iterdir()
    assert 'height="216pt"' in chart.read_text("utf-8")
