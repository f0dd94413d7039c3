"""The archive of `./dev package` runs the main job with no checkout and no Rust."""

import subprocess

import requests
from processes import ROOT, output_of, serving


def test_the_unpacked_archive_runs_the_main_job(tmp_path):
    archive = subprocess.run(
        [ROOT / "dev", "package", "dev"], check=True, stdout=subprocess.PIPE, text=True
    ).stdout.strip()
    subprocess.run(["tar", "--extract", "--strip-components=1", "--file", archive], cwd=tmp_path, check=True)
    standin = tmp_path / "bin/standin"
    place = {"cwd": "/", "env": {"HOME": str(tmp_path), "PATH": "/usr/local/bin:/usr/bin:/bin"}}

    libraries = output_of("ldd", tmp_path / "bin/standin-train", **place).splitlines()
    assert all(str(tmp_path) in line for line in libraries if "torch" in line or "libcu" in line)
    assert "torch" not in output_of("ldd", standin, **place)
    assert output_of(standin, "--version", **place).split()[1] in archive

    try:
        with serving(standin, "run", "--encoder=none", **place) as url:
            assert requests.get(f"{url}/substitutes/P00000001", timeout=10).json()["substitutes"][0]["confident"]
    finally:
        subprocess.run([standin, "db", "stop"], check=False, **place)
