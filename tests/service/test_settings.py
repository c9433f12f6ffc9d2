import re

import pytest

from hrm_agent.cli import options
from hrm_agent.errors import HrmError
from hrm_agent.service.settings import Settings, load
from support.mosquitto import free_port
from support.station import cli


def settings(config=None, **flags):
    loaded = load(Settings, config, {"system": "laborie"} | flags)
    loaded.verify()
    return loaded


def test_a_flag_wins_over_a_variable_and_a_variable_over_the_file(tmp_path, monkeypatch):
    config = tmp_path / "room.toml"
    config.write_text('station = "file"\nusername = "file"\nstate-dir = "studies"\n', "utf-8-sig")
    monkeypatch.setenv("HRM_STATION", "variable")
    monkeypatch.setenv("HRM_USERNAME", "variable")
    loaded = settings(config, station="flag")
    assert (loaded.station, loaded.username, loaded.folder) == ("flag", "variable", tmp_path / "studies")


def test_a_password_file_that_is_given_later_wins_over_a_password(tmp_path, monkeypatch):
    (tmp_path / "password").write_text("from the flag\n")
    monkeypatch.setenv("HRM_PASSWORD", "from the variable")
    assert settings(username="u", password_file=tmp_path / "password").login() == ("u", "from the flag")


def test_every_setting_is_documented_and_all_but_secrets_are_flags(pytestconfig):
    documented = re.findall(r"(?m)^\| `(\w+)` \|", (pytestconfig.rootpath / "docs/settings.md").read_text())
    assert set(documented) == set(Settings.model_fields) == {*options.AGENT, "password", "http_token"}


def test_the_system_is_never_guessed(tmp_path):
    started = cli("run", "--state-dir", tmp_path, "--broker", f"mqtt://127.0.0.1:{free_port()}")
    assert started.returncode == 78
    assert "--system" in started.stderr


def test_a_misspelt_key_is_refused(tmp_path):
    (tmp_path / "room.toml").write_text("retension_days = 3")
    with pytest.raises(HrmError, match="Did you mean retention_days"):
        settings(tmp_path / "room.toml")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ({"station": "a/#"}, "station"),
        ({"broker": "http://127.0.0.1"}, "mqtt://"),
        ({"broker": "mqtt://user:hunter2/x@127.0.0.1"}, "mqtt://"),
        ({"broker": "mqtt://user:hunter2@broker.invalid"}, "allow_unencrypted_broker"),
        ({"ca_file": "ca.pem"}, "mqtts://"),
        ({"broker": "mqtts://127.0.0.1", "ca_file": "absent.pem"}, "ca_file"),
        ({"password": "hunter2"}, "username"),
        ({"username": "u", "password_file": "absent"}, "password_file"),
        ({"http": "8036"}, "HOST:PORT"),
        ({"http": "0.0.0.0:8036"}, "http_token"),
        ({"retention_days": "0"}, "retention_days"),
        ({"supine_cutoff_mmhg": "nan"}, "supine_cutoff_mmhg"),
        ({"supine_swallows": "0"}, "primary position"),
    ],
)
def test_an_unsafe_or_mistaken_setting_is_refused_by_name_with_no_secret(flags, named):
    with pytest.raises(HrmError, match=named) as raised:
        settings(**flags)
    assert "hunter2" not in str(raised.value)


def test_a_remote_broker_without_tls_must_be_asked_for():
    assert settings(broker="mqtt://broker.invalid", allow_unencrypted_broker=True).port == 1883
    assert settings(broker="mqtts://broker.invalid").port == 8883


def test_check_passes_beside_a_running_agent_and_names_each_fault(broker, agent, tmp_path):
    checked = cli("check", *agent.flags)
    assert (checked.returncode, checked.stdout.count("ok  ")) == (0, 4), checked.stdout
    assert "an agent is online" in checked.stdout
    assert "no broker" not in agent.log
    agent.stop()
    broker.stop()
    (agent.state / "studies.db").write_bytes(b"damaged" * 99)
    checked = cli("check", *agent.flags, "--models", tmp_path)
    assert checked.returncode == 1
    assert re.findall(r"FAIL  (\w+)", checked.stdout) == ["models", "store", "broker"]
