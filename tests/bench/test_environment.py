from pathlib import Path

from drci.bench.environment import for_worker, without_secrets


def test_secrets_are_dropped_by_name_or_by_look():
    kept = {"PATH": "/bin", "TOKENIZERS_PARALLELISM": "false", "GITHUB_SHA": "abc", "CUDA_HOME": "/cuda"}
    names = "GITHUB_TOKEN GH_ENTERPRISE_TOKEN ACTIONS_RUNTIME_URL DRCI_DATABASE_URL AWS_SECRET_ACCESS_KEY GITHUB_ENV"
    secrets = dict.fromkeys(names.split(), "x") | {"REMOTE": f"https://x:ghs_{'a' * 36}@git.example"}
    assert without_secrets(kept | secrets) == kept


def test_a_cpu_run_hides_the_gpus_and_a_cuda_run_keeps_the_choice():
    inherited = {"CUDA_VISIBLE_DEVICES": "2"}
    assert for_worker(inherited, [], "cpu", 1)["CUDA_VISIBLE_DEVICES"] == ""
    assert for_worker(inherited, [], "cuda", 1)["CUDA_VISIBLE_DEVICES"] == "2"


def test_the_side_comes_first_and_the_users_thread_count_stands():
    variables = for_worker({"PYTHONPATH": "/deps", "OMP_NUM_THREADS": "4"}, [Path("/base")], "cpu", 7)
    assert [variables[name] for name in ("PYTHONPATH", "OMP_NUM_THREADS", "PYTHONHASHSEED")] == [
        "/base:/deps",
        "4",
        "7",
    ]


def test_a_worker_is_not_taken_for_one_of_pytest_xdists():
    assert "PYTEST_XDIST_WORKER" not in for_worker({"PYTEST_XDIST_WORKER": "gw0"}, [], "cpu", 1)


def test_both_sides_may_cache_their_bytecode():
    assert "PYTHONDONTWRITEBYTECODE" not in for_worker({"PYTHONDONTWRITEBYTECODE": "1"}, [], "cpu", 1)
