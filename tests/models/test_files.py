"""Eigenvalue files and model files, and results stored by earlier releases."""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from scipy.io import savemat
from scipy.sparse import csr_array
from support import EPS, ROOT, assert_close

import drn_symbolic as drn
from drn_symbolic.models.spectra.eigenvalue_files import read_eigenvalues

STORED = ROOT / "tests" / "stored"


@pytest.fixture
def spectrum(cli, tmp_path):
    def run(content, name="values.csv"):
        (tmp_path / name).write_text(content, "utf-8", newline="")
        return cli("spectrum", f"file({name})", "--at", 1, "--format", "json")

    return run


def ridgeless(cli, spec, noise, alpha):
    """Least squares on a linear target. Above the rank its error is noise/(1 − rank/αd)."""
    flags = ("--layers", 0, "--noise", noise, "--method", "ridge", "--lambda", 0, "--spectrum", spec)
    return cli("solve", *flags, "--alpha", alpha, "--format", "json")


@pytest.mark.parametrize(
    "content",
    [
        "0.25\n0.5\n1.25\n2\n",
        "\ufeffeigenvalue\r\n2.5e-01\r\n0.5\r\n\r\n1.25\r\n2\r\n",
        "# from MATLAB\n   2.5000000e-01   5.0000000e-01   1.2500000e+00   2.0000000e+00\n",
        "0.25,0.5,1.25,2",
        "0,25;0,5;1,25;2",
        ",z\n0,0.25\n1,0.5\n2,1.25\n3,2\n",
        "4-element Vector{Float64}:\n 0.25\n 0.5\n 1.25\n 2.0\n",
        "2.5D-01\n5.0D-01\n1.25D0\n2.0D0\n",
    ],
)
def test_eigenvalues_as_people_save_them(spectrum, content):
    assert_close(spectrum(content).json["A"], sp.Rational(79, 180))


@pytest.mark.parametrize(
    "content",
    [
        '"x"\n"1" 5\n"2" 2\n"3" 8\n',
        '"x"\n"7",5\n"2",2\n"3",8\n',
        "[1] 5 2 8\n",
        "> values\n[1] 5 2\n[3] 8\n",
        "[5.0, 2.0f0, 8.0]",
        "Float32[5.0; 2.0; 8.0]",
        "Out[3]= {5., 20.*^-1, 8.`20.}",
        "z = [5, 2, 8];",
        "[5. 2.\n 8.]",
        "array([5., 2.,\n       8.], dtype=float32)",
        '{"z":{"0":5,"1":2,"2":8}}',
        '{"0":5,"1":2,"2":8}',
        '[{"z":5},{"z":2},{"z":8}]',
        '{"columns":["z"],"index":[0,1,2],"data":[[5],[2],[8]]}',
        '{"eigenvalues": [5, 2, 8]}',
        ",0\n2,5\n0,2\n1,8\n",
        "     0\n0  5\n1  2\n2  8\n",
        "0    5\n1    2\n2    8\ndtype: int64\n",
        "z\n1 5\n2 2\n3 8\n",
        "index,z\n1,5\n2,2\n3,8\n",
        "z\n5,0\n2\n8,0\n",
        "z,remark\n5,checked\n2,checked\n8,new\n",
        ",5\n,2\n,8\n",
        "N = 3\nPC1 5\nPC2 2\nPC3 8\n",
    ],
)
def test_labels_and_brackets_are_not_eigenvalues(spectrum, content):
    assert spectrum(content).json["moments"][:2] == ["5", "31"]


@pytest.mark.parametrize(
    "content",
    [
        "id,name,u,v\n0,u,2,1\n1,v,1,4\n",
        "id,age\n2,1\n1,4\n",
        "group,name,u,v\na,u,2,1\na,v,1,4\n",
        ",0,1\n0,2,1\n1,1,4\n",
        "name,0,1\nu,2,1\nv,1,4\n",
        '"V1" "V2"\n"1" 2 1\n"2" 1 4\n',
        "     [,1] [,2]\n[1,]    2    1\n[2,]    1    4\n",
        "[[2, 1], [1, 4]]",
        "[2,1;1,4]",
        "[2 1\n 1 4]",
        "{{2, 1}, {1, 4}}",
        '{"u":{"u":2,"v":1},"v":{"u":1,"v":4}}',
    ],
)
def test_matrices_as_people_save_them(spectrum, content):
    result = spectrum(content).json
    assert_close(result["moment_values"][1], 11, 14)  # tr C²/2
    assert "rank 2" in result["notes"][-1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(cli, encoding):
    Path("z.txt").write_text("Größe\n1\n2\n", encoding)
    assert cli("spectrum", "file(z.txt)", "--format", "json").json["moments"][0] == "3/2"


def test_a_leading_zero_may_be_a_header_and_skip_drops_it(cli):
    Path("a, b).csv").write_text("0\n1.5\n2.5\n8.0\n")
    run = cli("spectrum", "file('a, b).csv')", "--format", "json")
    assert run.json["moments"][0] == "3" and "skip=1" in run.err
    run = cli("spectrum", "freeadd(2*file('a, b).csv', skip=1), identity)", "--format", "json")
    assert run.json["moments"][0] == "9" and not run.err


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ("file(z.txt, skip=-1)", "skip=N"),
        ("file(z.txt, skiprows=1)", "skip=N"),
        ("file(z.txt, skip=1)", "line 3"),
        ("file(z.npy, rank=3)", "from 1 to"),
        ("file(z.npy, rank=1, rank=2)", "at most once"),
        ("file(z.npy, column=z)", "no columns called z"),
        ("file(z.txt, skip=9)", "no line"),
        ("file(z.npy, skip=1)", "no lines"),
        ("file(z.txt", "not closed"),
    ],
)
def test_an_option_is_never_ignored(cli, spec, says):
    Path("z.txt").write_text("1\n2\noops\n")
    np.save("z.npy", [1, 2])
    run = cli("spectrum", spec)
    assert run.status == 2 and says in run.err


@pytest.mark.parametrize(
    "content",
    [
        '{"alpha":{"0":0.25,"1":0.5},"error":{"0":0.75,"1":0.5}}',
        '{"0":{"alpha":0.25,"error":0.75},"1":{"alpha":0.5,"error":0.5}}',
        '{"columns":["alpha","error"],"index":[0,1],"data":[[0.25,0.75],[0.5,0.5]]}',
        '{"schema":{"fields":[]},"data":[{"alpha":0.25,"error":0.75},{"alpha":0.5,"error":0.5}]}',
        '{"alpha":0.25,"error":0.75}\n{"alpha":0.5,"error":0.5}\n',
        '"alpha" "error"\n"7" 0.25 0.75\n"9" 0.5 0.5\n',
        "seed,42\nsize,100\nruns,3\nalpha,error\n0.25,0.75\n0.5,0.5\n",
        "missing,alpha,error,0.1\n0,0.25,0.75,1\n0,0.5,0.5,\n",
        "a,b,c,alpha,error\nx,y,z,0.25,0.75\na,b,c,alpha,error\nx,y,z,0.5,0.5\n",
    ],
)
def test_every_row_of_a_result_is_read(tmp_path, content):
    """With no noise and no layer, the Bayes error is 1 − α."""
    (tmp_path / "rows").write_text(content)
    report = drn.check(tmp_path / "rows", drn.Problem(drn.Network(layers=0)))
    assert report.passed and len(report.rows) == 2


def test_a_title_above_the_header_is_skipped(spectrum):
    for content in (
        "My spectrum\nsigma2\n1\n3\n",
        "Eigenvalues\nlambda\n1\n3\n",
        "Run 3, seed 5\nname,z\na,1\nb,3\n",
    ):
        assert spectrum(content).json["moments"][0] == "2"


@pytest.mark.parametrize(
    "content",
    [
        "PC1;1.250,5\nPC2;2,25\nPC3;0,75\n",
        "PC1;1 250,5\nPC2;2,25\nPC3;0,75\n",
        "PC1\t1\u202f250,5\nPC2\t2,25\nPC3\t0,75\n",
        "PC1;1'250.5\nPC2;2.25\nPC3;0.75\n",
        "PC1 1.250,5\nPC2 2,25\nPC3 0,75\n",
        "1 250,5\n2,25\n0,75\n",
        "z\n1,250.5\n2.25\n0.75\n",
        'name,eigenvalue\na,"1,250.5"\nb,2.25\nc,0.75\n',
        "a;1.251,0\nb;2\nc;0,500\n",
        "component,Eigenvalue,share,remark\nPC1,1250.5,0.998,\nPC2,2.25,0.002,small\nPC3,0.75,,\n",
        'name,"eigenvalue\n(sorted)"\n"first\n7",1250.5\nb,2.25\nc,0.75\n',
        "name,z\n,[m^2]\na,1250.5\nb,2.25\nc,0.75\n",
        '"eigenvalue" "share"\n"1" 1250.5 0.9\n"2" 2.25 0.1\n"3" 0.75 0\n',
        '{"eigenvalues": [1250.5, 2.25, 0.75], "share": [1, 0, 0], "d": 3}',
    ],
)
def test_thousands_components_units_and_line_breaks(spectrum, content):
    assert spectrum(content).json["moments"][0] == "2507/6"


def test_a_column_or_an_array_is_picked_by_name(cli):
    values, vectors = np.array([1.0, 2.0]), np.eye(2)
    np.savez("two.npz", values=values, vectors=vectors)
    savemat("two.mat", {"values": values, "vectors": csr_array(vectors), "about": "text"})
    Path("two.csv").write_text("my values,vectors\n1,1\n2,1\n")
    Path("two.json").write_text('{"values": [1, 2], "vectors": [[1, 0], [0, 1]]}')

    def mean(spec):
        return drn.Spectrum(f"file({spec})").moments(1)[0]

    for name in ("two.npz", "two.mat", "two.json"):
        with warnings.catch_warnings(action="ignore"):
            assert (mean(f"{name}, column=Values"), mean(f"{name}, column=vectors")) == (sp.S(3) / 2, 1)
        assert "column=NAME" in cli("spectrum", f"file({name})").err
        assert "Did you mean values" in cli("spectrum", f"file({name}, column=valeus)").err
    assert mean("two.csv, column='my values'") == mean("two.csv, column=1, rank=2") == sp.S(3) / 2
    savemat("one.mat", {"C": np.diag(values)})
    assert cli("spectrum", "file(one.mat)", "--format", "json").json["moments"][0] == "3/2"
    Path("cut.mat").write_bytes(Path("two.mat").read_bytes()[:150])
    assert cli("spectrum", "file(cut.mat)").status == 2


@pytest.mark.parametrize(
    ("values", "options", "rank"),
    [
        ([3, 1, 2.1e-17, 1.3e-17], "", 2),
        ([3, 1, 2.1e-17, 1.3e-40], "", 2),
        ([3, 1, 2.1e-17, 1.3e-17], ", rank=4", 4),
        ([3, 1, 1e-9, 1e-10], "", 4),
        ([3, 1, 1e-9, 1e-10], ", rank=2", 2),
        ([10.0**-k for k in range(0, 60, 3)], "", 20),
    ],
)
def test_the_rank_of_a_list_with_no_negative_value(cli, values, options, rank):
    """The ridgeless error at α = 2 is ε_r/(1 − rank/2d)."""
    np.savetxt("z.txt", values)
    run = ridgeless(cli, f"file(z.txt{options})", noise=1, alpha=2)
    assert_close(run.json["points"][0]["error"], 1 / (1 - sp.Rational(rank, 2 * len(values))))
    assert ("set to 0" in run.err) == (rank < len(values))


def test_a_matrix_is_diagonalised_and_says_so(spectrum):
    run = spectrum("2,1\n1,2\n")
    assert_close(run.json["A"], "0.625", 14)
    assert "exact" in run.err and "exact" in run.json["notes"][0]


def test_rounding_sized_eigenvalues_do_not_count(cli):
    """With rank 3 of 12 the ridgeless error at α = 1 is ε_r/(1 − 1/4)."""
    data = np.random.default_rng(0).standard_normal((12, 3))
    np.save("low.npy", data @ data.T)
    run = ridgeless(cli, "file(low.npy)", noise=3, alpha=1)
    assert_close(run.json["points"][0]["error"], 4)
    assert "rank 3" in run.err


def test_negative_eigenvalues_measure_the_noise(cli):
    """With rank 2 of 4 the ridgeless error at α = 1 is ε_r/(1 − 1/2)."""
    Path("z.txt").write_text("-2.1e-17\n1.3e-17\n1\n3\n")
    result = ridgeless(cli, "file(z.txt)", noise=0.1, alpha=1).json
    assert_close(result["points"][0]["error"], "0.2")
    assert "2 eigenvalue(s) within 8.4e-17" in result["notes"][0] and "rank 2 of 4" in result["notes"][0]


@pytest.mark.parametrize(
    "save",
    [
        lambda path, c: np.savetxt(path, c, fmt="%.6f"),
        lambda path, c: np.save(path, c.astype("float32")),
        lambda path, c: np.savetxt(path, np.linalg.eigvalsh(c.astype("float32"))),
    ],
)
def test_the_rank_survives_rounding(tmp_path, save):
    data = np.random.default_rng(0).standard_normal((30, 7))
    save(tmp_path / "c.npy", data @ data.T / 7)
    assert read_eigenvalues(str(tmp_path / "c.npy")).rank == sp.Rational(7, 30)


def test_small_eigenvalues_are_kept_if_none_is_negative(tmp_path):
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((40, 40)))[0]
    images = (basis * np.geomspace(1e-7, 1, 40) @ basis.T).astype("float32")
    np.save(tmp_path / "c.npy", images)
    measure = read_eigenvalues(str(tmp_path / "c.npy"))
    assert float(min(measure.values)) == pytest.approx(1e-7, rel=0.1, abs=0)
    assert "are kept" in measure.notes[-1]


def test_a_rounding_sized_negative_value_is_zero_with_a_warning(spectrum):
    run = spectrum("1\n-1e-17\n")
    assert_close(run.json["A"], "0.25")
    assert "negative" in run.err


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("1\n2\n-0.5\n", "line 3"),
        ("1\nnan\n2\n", "line 2"),
        ("1\n2\noops\n", "line 3"),
        ("2,1\n0,2\n", "symmetry"),
        ("", "no line"),
        ("0.5,checked\n2,checked\n", "line 1"),
        ("z\nn/a\n1\n2\n", "line 2"),
        ("z\n#DIV/0!\n1\n2\n", "line 2"),
        ("1,5\n2,5\n3,5\n", "decimal comma, or be two columns"),
        ("1,2\n2,1\n", "negative"),
        ("x = 1.5, 2.5, 3", "'x = 1.5'"),
        ("{1/2, 3}", "'1/2'"),
        ("[1\n2\n3\n", "'[1'"),
        ("[1. 2. ... 4. 5.]", "'...'"),
        ("[\n1,\n2,\n-3\n]", "line 4"),
        ('z\n1.5\n""\n2\n', "line 3"),
        ("name,z\na,1\nb,2\nTotal,3\n", "line 4"),
        ("index,z\n0,\n1,\n2,\n", "empty"),
        ('{"z":{"0":1,"1":null}}', "record 2"),
        ("0.5x\n1\n2\n", "line 1"),
        ("2,#N/A\n1,2\n", "line 1"),
        ("ans =\n\n   1.0e+03 *\n\n    0.5000\n    1.2500\n", "line 3"),
        ('0.5\n"1,500"\n2.5\n', "ambiguous"),
        ("a;1,250\nb;980\n", "ambiguous"),
        ("1,250.5\n2,500.5\n", "ambiguous"),
        ("1 250,5\n2 500,5\n", "ambiguous"),
        ("1.250,5\n2,25\n0,75\n", "3 × 2"),
        ("a 2,25\nb 1,5\n", "ambiguous"),
        ("PC1;1.2.3,5\nPC2;2,25\nPC3;0,75\n", "line 1"),
        ("z\noops\n1\n", "line 2"),
        ('z\n""\n1\n', "line 2"),
        ("z\n1\n-\n2\n", "line 3"),
        ("*******\n1\n2\n", "line 1"),
        ("name,eigenvalue\na,\nb,2\nc,4\n", "line 2"),
        ("name,size\nfirst,oops\nsecond,2\nthird,4\n", "line 2"),
        ("PC1,\nPC2,2\nPC3,4\n", "line 1"),
        ("name,eigenvalue,share\na,,0.5\nb,2,0.3\nc,4,0.2\n", "line 2"),
        ("name,eigenvalue,share\na,1,0.5\nb,1,0.5\nTotal,2,1\n", "line 4"),
        ("name,sd,share\na,1,0.5\nb,2,0.3\nc,4,0.2\n", "column=NAME"),
    ],
)
def test_bad_eigenvalues_are_refused(spectrum, content, says):
    run = spectrum(content)
    assert run.status == 2 and says in run.err


def test_pickles_are_never_loaded(cli):
    np.save("objects.npy", np.array([1.0, 2.0], dtype=object))
    Path("plain.npy").write_bytes(pickle.dumps([1.0, 2.0]))
    for name in ("objects.npy", "plain.npy"):
        assert cli("spectrum", f"file({name})").status == 2


@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_a_model_file_is_exact_and_flags_override_it(cli, start):
    Path("m.toml").write_text(start + 'activation = "tanh(2*x)"\r\nLayers = 2\r\nnoise = 0.1\r\n', "utf-8")
    for flags, noise in (((), "1/10"), (("--noise", 2), "2")):
        run = cli("solve", "--model", "m.toml", *flags, "--alpha", 1, "--format", "json")
        assert_close(run.json["eps_r"], sp.Rational(EPS) + sp.Rational(noise))


def test_an_unknown_key_gets_the_nearest_known_one(cli):
    Path("m.toml").write_text("layers = 0\nnosie = 0.1\n")
    run = cli("solve", "--model", "m.toml", "--alpha", 1)
    assert run.status == 2 and "noise" in run.err


@pytest.mark.parametrize("name", ["solve", "sweep", "simulate"])
def test_results_of_schema_1_open(name):
    path = STORED / "schema_1" / f"{name}.json"
    report = drn.check(path, rtol="1e-25")
    assert report.passed and len(report.rows) == len(json.loads(path.read_text())["points"])


def test_model_files_of_schema_1_open():
    stored = json.loads((STORED / "schema_1" / "solve.json").read_text())
    inputs = drn.Problem.from_file(STORED / "schema_1" / "model.toml").inputs
    assert {key: inputs[key] for key in stored["inputs"]} == stored["inputs"]


def test_a_later_schema_is_refused(tmp_path):
    path = tmp_path / "later.json"
    path.write_text((STORED / "schema_1" / "solve.json").read_text().replace('"schema": 1', '"schema": 99'))
    with pytest.raises(drn.InputError, match="schema"):
        drn.check(path)
