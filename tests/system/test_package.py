"""The archive of `./dev package` runs the main job with no checkout and no Rust."""

import json
import subprocess
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_unpacked_archive_runs_the_main_job(tmp_path):
    archive = subprocess.run([ROOT / "dev", "package"], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    subprocess.run(["tar", "--extract", "--strip-components=1", "--file", archive], cwd=tmp_path, check=True)
    standin = tmp_path / "bin/standin"
    place = {"cwd": "/", "env": {"HOME": str(tmp_path), "PATH": "/usr/local/bin:/usr/bin:/bin"}, "text": True}

    libraries = subprocess.check_output(["ldd", tmp_path / "bin/standin-train"], **place).splitlines()
    assert all(str(tmp_path) in line for line in libraries if "torch" in line or "libcu" in line)
    assert "torch" not in subprocess.check_output(["ldd", standin], **place)
    assert subprocess.check_output([standin, "--version"], **place).split()[1] in archive

    command = [standin, "run", "--json", "--encoder=none", "--listen=127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **place) as service:
        try:
            url = next(line["url"] for line in map(json.loads, service.stdout) if "url" in line)
            with urllib.request.urlopen(f"{url}/substitutes/P00000001") as reply:
                assert json.load(reply)["substitutes"][0]["confident"]
        finally:
            service.terminate()
            subprocess.run([standin, "db", "stop"], check=False, **place)
