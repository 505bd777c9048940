import csv
import io
import json
import math
import os
import subprocess
import sys

import pytest

import lmbench
from lmbench.building.devices import count_devices
from lmbench.cli import app
from lmbench.neural import Family

SMALL = 'agreement:"1,4,20",steps=20,sets=10'


def lmbench_process(*arguments, flags=(), **environment):
    command = [sys.executable, *flags, "-m", "lmbench", *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    )


@pytest.mark.parametrize(
    "arguments", [["--help"], ["list"], ["list", "lstm"], ["run", "-m", "ngram", "-t", SMALL]]
)
def test_light_commands_import_no_torch(arguments):
    imports = lmbench_process(*arguments, flags=["-X", "importtime"]).stderr
    assert "lmbench.cli" in imports
    assert " torch" not in imports


def test_every_command_is_a_function():
    commands = {command.name or command.callback.__name__ for command in app.registered_commands}
    assert commands <= {name for name in dir(lmbench) if callable(getattr(lmbench, name))}


def test_a_seed_gives_the_same_results_in_another_process_and_order():
    def figures(hash_seed, order, seed=7):
        tasks = ["-t" + task for task in [SMALL, "copying:2,steps=5,sets=5"][::order]]
        models = [
            "-m" + model for model in ["lstm:16,dropout=0.1", "transformer:16", "ngram"][::order]
        ]
        out = lmbench_process(
            "run", *tasks, *models, "--seed", seed, "--seeds=1", "-fjson", PYTHONHASHSEED=hash_seed
        )
        assert not out.stderr  # No progress bars away from a terminal.
        return {
            (run["model"], run["task"]): run
            | {"seconds": 0, "provenance": run["provenance"]["items_hash"]}
            for run in json.loads(out.stdout)["runs"]
        }

    first = figures("1", 1)
    assert first == figures("2", -1)
    assert all(
        run["provenance"] != first[key]["provenance"] for key, run in figures("1", 1, 8).items()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-m lsmt", "unknown model 'lsmt'. Did you mean lstm?"),
        ("-t agrement", "Did you mean agreement"),
        ("-m lstm:widht=3", "lstm:widht=3: unknown option 'widht'. Did you mean width?"),
        ("--modle x", "--model"),
        ("-m transformer:30", "multiple of 8"),
        ("-m ngram:99", "at most 32"),
        ("-t pairs", "it needs path"),
        ("-t pairs:gone.csv", "gone.csv: No such file"),
        ("-t perplexity:empty.txt", "empty.txt:1: there is no text"),
        ("-t perplexity:text.txt", "lstm must be trained for perplexity:text.txt: give --train"),
        ("--train gone.txt", "gone.txt: No such file"),
        ("-t combinations:0.3", "multiple of 0.125"),
        ("-t combinations:1", "at most 0.875"),
        ("-t copying:5000", "at most 1,024"),
        ("-t copying:1024,sets=10000", "the limit is"),
        ("-t copying:steps=1000001", "at most 1,000,000"),
        ("-t mqar:1,vocabulary=8", "nothing to train on"),
        ("-m saved:gone", "model.json: No such file"),
        ("-m arpa:text.txt", "text.txt:1: not an ARPA file"),
        ("--device gpu", "Did you mean cpu"),
        ("--device cuda:99", "PyTorch finds"),
        ("--seeds 0", "--seeds must be"),
        ("--out gone/r.json", "gone/r.json: No such file"),
        ("--out .", "Is a directory"),
        ("--out text.txt", "not a result file"),
        ("--resume", "needs --out"),
        ("--sweep rl=1,2", "unknown option to sweep"),
        ("--sweep lr", "KEY=V1,V2"),
    ],
)
def test_bad_input_exits_2_before_any_training(cli, write, monkeypatch, arguments, message):
    monkeypatch.setattr(Family, "assemble", lambda *_: pytest.fail("training started"))
    write("empty.txt", "\n")
    write("text.txt", "a b")
    result = cli("run", "-m", "lstm", "-t", SMALL, *arguments.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert "Traceback" not in result.err


@pytest.mark.parametrize("model", ["lstm", "ngram", "uniform"])
def test_cuda_without_a_gpu_is_an_error(cli, model):
    if count_devices("cuda"):
        pytest.skip("there is a GPU")
    assert cli("run", "-m", model, "-t", SMALL, "--device", "cuda").status == 2


def test_the_table_shows_what_a_reader_needs(cli):
    out = cli("run", "-m", "ngram:3", "-m", "lstm:8,steps=1", "-t", SMALL).out
    [header] = [line for line in out.splitlines() if "chance" in line and "shortcut" in line]
    assert header.index("ngram:3") < header.index("lstm:8")
    assert out.index("distance 4") < out.index("trained range ends") < out.index("distance 20")
    for expected in (
        "0.500 blind",
        "reach in distance",
        "each seed",
        "items only, with one seed (ngram:3)",
        "not learned in 1 steps",
    ):
        assert expected in out


def test_json_and_out_give_the_same_strict_document(cli, write, tmp_path):
    write("a.txt", "a b")
    write("b.txt", "b a")
    result = cli(
        "run",
        "-m",
        "ngram:2,smoothing=mle",
        "-t",
        "perplexity:b.txt",
        "--train",
        "a.txt",
        "-fjson",
        "-o",
        "r.json",
    )
    assert result.out == (tmp_path / "r.json").read_text()
    [run] = result.json["runs"]
    assert (result.json["schema"], run["model"], run["task"], run["seed"]) == (
        2,
        "ngram:2,smoothing=mle",
        "perplexity:b.txt",
        0,
    )
    assert run["metrics"]["perplexity"] == "Infinity"
    assert run["provenance"]["options"] == {"order": 2, "smoothing": "mle", "delta": 1}


def test_score_keeps_the_columns_of_a_table_and_names_its_unit(cli, write):
    write("s.csv", "item;word;Sentence\n007;NA;Cats sleep.\n")
    out = cli("score", "-m", "uniform:8", "s.csv", "--unit", "bits", "-f", "csv").out
    rows = list(csv.DictReader(io.StringIO(out)))
    assert [(row["item"], row["word"], row["lmbench_word"]) for row in rows] == [
        ("007", "NA", word) for word in ("Cats", "sleep", ".")
    ]
    assert [float(row["surprisal_bits"]) for row in rows] == pytest.approx([3] * 3)
    [text] = cli("score", "-m", "uniform:8", "s.csv", "-f", "json").json
    assert (text["text"], text["logprob"]) == ("Cats sleep.", pytest.approx(-3 * math.log(8)))


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("table", ["<script>", "=1+1", "a|b", "50%_x", "[red]", r"\x1b[2J"]),
        ("csv", ["<script>", ",'=1+1", "a|b", "50%_x", "[red]"]),
        ("markdown", [r"\<script\>", "=1+1", r"a\|b", r"50%\_x", r"\[red\]"]),
        ("latex", [r"\textless{}script", r"a\textbar{}b", r"50\%\_x", "{[}red{]}"]),
    ],
)
def test_users_text_stays_text(cli, write, style, expected):
    texts = ["<script>", "=1+1", "a|b", "50%_x", "[red]", "\x1b[2J"]
    write("p.csv", "good,bad,paradigm\n" + "".join(f"a,b,{text}\n" for text in texts))
    write("t.txt", "\n".join(texts))
    for command in ["run", "-t", "pairs:p.csv"], ["score", "t.txt", "--split", "whitespace"]:
        out = cli(*command, "-m", "uniform", "-f", style).out
        assert [text for text in expected if text not in out] == []
        assert "\x1b" not in out


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_progress_bars():
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "lmbench", "run", "-m", "uniform", "-t", SMALL]
    out = subprocess.check_output(command, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    assert b"runs" in os.read(ours, 2**16)
    assert b"\x1b" not in out


@pytest.mark.parametrize("command", [["score", "t.txt"], ["train", "-o", "m"]])
def test_a_negative_seed_is_refused(cli, write, command):
    result = cli(*command, "-m", "lstm", "--train", write("t.txt", "a b"), "--seed=-1")
    assert (result.status, "--seed must be from 0" in result.err) == (2, True)


@pytest.mark.parametrize("style", ["json", "csv"])
def test_what_a_plugin_prints_stays_out_of_the_results(plugin, style):
    noisy = "    print('from Python')\n    os.write(1, b'from C')\n    import torch"
    plugin.write_text("print('loading')\n" + plugin.read_text().replace("    import torch", noisy))
    run = "run", "-mmine:8", "-t", SMALL, "--plugin", plugin, "--seeds=2", "-j2", "-f", style
    done = lmbench_process(*run)
    assert done.stdout.startswith({"json": "{", "csv": "model,"}[style])
    for text in "loading", "from Python", "from C":
        assert (text in done.stdout, text in done.stderr) == (False, True)


@pytest.mark.parametrize("twice", ["--column a --column b", "--train t.csv --train u.csv"])
def test_an_input_that_is_named_twice_is_not_dropped(cli, write, twice):
    result = cli("score", write("t.csv", "a,b\nx,y"), "-muniform", *twice.split())
    assert (result.status, "is given 2 times" in result.err) == (2, True)


@pytest.mark.parametrize("style", ["table", "markdown", "latex", "csv"])
def test_every_output_shows_how_large_each_model_is_and_how_it_was_trained(cli, style):
    models = "-mlstm:8,layers=3,lr=0.0125,steps=17", "-mngram"
    cli("run", *models, "-t", SMALL, "-tcopying:2,sets=2,steps=2", "--seeds=1", "-or.json")
    results = lmbench.Results.load("r.json")
    outputs = [
        lmbench.format_results(results, style),
        cli("compare", "r.json", *models, "-f", style).out,
        *([] if style == "csv" else [cli("compare", "r.json", "r.json", "-f", style).out]),
    ]
    for out in outputs:
        assert "layers" in out
        for number in results.runs[0].parameters, 0.0125, 17:
            assert f"{number}" in out.replace(",", "")


def test_the_default_transformer_starts_from_random_weights():
    [run] = lmbench.run("transformer:8,steps=1", SMALL, seeds=1).runs
    assert run.provenance.options["init"] == "random"


def test_the_share_of_unknown_words_stands_beside_a_summary_and_scores(cli, write):
    write("train.txt", "a b")
    write("test.txt", "x y z")
    out = cli("run", "-mngram", "--train=train.txt", "-tperplexity:test.txt", "-t", SMALL).out
    assert "75.0% unknown" in out.partition("summary")[2]
    assert "100.0% of the words" in cli("score", "-mngram", "--train=train.txt", "test.txt").err
