"""The disk fills, or the archive is damaged, deleted, replaced or restored."""

import random
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from connectors.errors import InputError
from corrwatch.archive import Archive
from corrwatch.archive.database import FILE_NAME
from corrwatch.archive.formats import FORMAT
from corrwatch.archive.upkeep import copy_archive, verify
from tests.faults.scene import kill, last_words, parts_of
from tests.support.components import require
from tests.support.simulated import results, rows_of


@pytest.fixture
def small_disk(tmp_path):
    """The data directory on a disk of its own; `small_disk(options)` mounts it anew."""
    folder = tmp_path / "data"
    folder.mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", folder], capture_output=True)
    require(mounted.returncode == 0, "mounting a tmpfs needs root")
    yield lambda options: subprocess.run(["mount", "-o", f"remount,{options}", folder], check=True)
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_and_a_read_only_one_stop_it_and_lose_nothing(scene, small_disk, reference):
    scene = scene("fx")
    scene.send("fx", rows_of("fx"))
    with scene.run() as service:
        assert "disk is full. Free some space" in last_words(service)
    small_disk("ro")
    assert "Read-only file system" in scene.refusal("run")
    small_disk("rw,size=200m")
    with scene.run() as service:
        scene.settle(service)
    scene.assert_undisturbed(reference)


def test_a_backup_to_a_full_disk_blames_that_disk_and_leaves_nothing(small_disk, reference, tmp_path):
    with (
        Archive(reference("fx")) as archive,
        pytest.raises(InputError, match=r"copy cannot be written.*full"),
    ):
        copy_archive(archive.database, tmp_path / "data" / "copy")
    assert list((tmp_path / "data").iterdir()) == []


def test_a_backup_taken_while_it_runs_is_restored_after_a_crash(scene, reference, tmp_path):
    scene, backup = scene("fx"), tmp_path / "backup.sqlite3"
    with scene.run() as service:
        first, *rest = parts_of("fx", 3)
        scene.send("fx", first)
        scene.read_all(service)
        scene.send("fx", rest[0])
        scene.corrwatch("backup", backup)
        scene.send("fx", rest[1])
        scene.read_all(service)
        kill(service)

    shutil.copyfile(backup, scene.data_dir / FILE_NAME)
    log = scene.data_dir / f"{FILE_NAME}-wal"
    assert f"Delete {log}" in scene.refusal("run")
    log.unlink()
    with scene.run() as service:
        scene.settle(service)
    scene.assert_undisturbed(reference)


def test_an_archive_deleted_in_use_stops_it_and_is_read_again_from_kafka(scene, reference):
    scene = scene("fx")
    scene.send("fx", rows_of("fx"))
    with scene.run() as service:
        service.wait_for(lambda: service.value("rows_total"), "some rows")
        (scene.data_dir / FILE_NAME).unlink()
        assert "deleted or replaced while in use" in last_words(service)
    with scene.run() as service:
        scene.settle(service)
    assert "has no fx history yet" in service.log
    scene.assert_undisturbed(reference)


@pytest.mark.parametrize("replace", [shutil.copyfile, shutil.move], ids=["overwritten", "renamed over"])
@pytest.mark.parametrize("by_backup", [True, False], ids=["by a backup", "by a plain copy"])
def test_an_older_copy_put_under_a_writer_is_not_spoiled(replace, by_backup, loaded, reference, tmp_path):
    folder, older = loaded("fx"), tmp_path / "older"
    shutil.copyfile(folder / FILE_NAME, older)
    with Archive(folder, writable=True) as archive:
        if by_backup:
            older.unlink()
            copy_archive(archive.database, older)
        archive.database.change("DELETE FROM records WHERE day % 2")
        whole = older.read_bytes()
        replace(older, folder / FILE_NAME)
        with pytest.raises(InputError, match="replaced while in use"):
            archive.memos("fx").put("anything", 1)
    with pytest.raises(InputError, match=r"Delete .*-wal"):
        Archive(folder)
    assert (folder / FILE_NAME).read_bytes() == whole
    (folder / f"{FILE_NAME}-wal").unlink()
    Archive(folder, writable=True).close()
    assert results(folder, "fx") == results(reference("fx"), "fx")


@pytest.mark.parametrize("seed", range(60))
def test_damage_is_found_or_does_no_harm(seed, loaded, reference):
    folder, chance = loaded("fx"), random.Random(seed)
    path = folder / FILE_NAME
    size, length = path.stat().st_size, chance.choice([16, 512, 4096])
    with path.open("r+b") as file:
        # The schema and the small tables are at the start.
        file.seek(chance.randrange(0, chance.choice([8192, 80_000, size]), length))
        if seed % 10:
            file.write(chance.choice([bytes, chance.randbytes])(length))
        else:
            file.truncate()
    try:
        with Archive(folder) as archive:
            verify(archive.database)
    except InputError as error:
        assert "Restore a backup" in str(error)
    else:
        assert results(folder, "fx") == results(reference("fx"), "fx")


@pytest.mark.parametrize("key", [b'"mahalanobis":', b'"value":'])
def test_one_changed_digit_is_found(key, loaded):
    path = loaded("fx") / FILE_NAME
    path.write_bytes(path.read_bytes().replace(key + b"1", key + b"7"))
    with pytest.raises(InputError, match="damaged"):
        results(path.parent, "fx")


def test_the_service_stops_at_damage_and_check_and_backup_find_it(scene, loaded):
    scene = scene("fx", fx__baseline_days=70)  # Every day is measured again.
    with closing(sqlite3.connect(loaded("fx") / FILE_NAME)) as connection, connection:
        connection.execute("UPDATE facts SET chunk = zeroblob(99) WHERE id = 9")
    assert "The archive is damaged" in scene.refusal("run", "fx")
    assert "The archive is damaged" in scene.refusal("backup", "copy")
    assert "PROBLEM: The archive is damaged" in scene.corrwatch("check", "fx", check=False).stdout
    assert not (scene.corrwatch.folder / "copy").exists()


@pytest.mark.parametrize("writable", [True, False])
def test_a_newer_format_is_refused_untouched(writable, loaded):
    path = loaded("fx") / FILE_NAME
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA user_version = {FORMAT + 1}; DROP TABLE memos")
    before = path.read_bytes()
    with pytest.raises(InputError, match=f"has format {FORMAT + 1}.*Upgrade"):
        Archive(path.parent, writable=writable)
    assert path.read_bytes() == before
