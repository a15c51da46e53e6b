import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_a_folder_with_the_users_envs(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).with_name("user_envs.py"), tmp_path)
    monkeypatch.chdir(tmp_path)
