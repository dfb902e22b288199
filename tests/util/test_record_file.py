import random
from contextlib import closing
from multiprocessing import get_context

from m2m.util import record_file
from m2m.util.record_file import RecordFile

RECORDS = {b"key %d" % n: b"record %d " % n * 40 for n in range(60)}


def write(path, keys=RECORDS):
    with closing(RecordFile(path)) as file:
        for key in keys:
            file.put(key, RECORDS[key])
            file.save()


def read(path):
    with closing(RecordFile(path)) as file:
        return {key: data for key in RECORDS if (data := file.get(key)) is not None}


def test_processes_share_a_file(tmp_path):
    path, keys = tmp_path / "area" / "file", list(RECORDS)
    with closing(RecordFile(path)) as inherited:
        assert inherited.get(keys[0]) is None
        writers = [get_context("fork").Process(target=write, args=(path, keys[n::3])) for n in range(3)]
        for writer in writers:
            writer.start()
        for writer in writers:
            writer.join()
        assert {key: inherited.get(key) for key in keys} == RECORDS


def test_damage_never_gives_a_wrong_record(tmp_path):
    rng, path = random.Random(0), tmp_path / "file"
    write(path)
    whole = path.read_bytes()
    for at in [*range(0, 100, 4), *rng.sample(range(len(whole)), 30)]:
        path.write_bytes(whole[:at] + rng.randbytes(8) + whole[at + 8 :] if at % 3 else whole[:at])
        assert read(path).items() <= RECORDS.items()


def test_a_file_of_another_kind_is_made_again(tmp_path):
    (tmp_path / "file").write_text("Something else\n" * 100)
    assert read(tmp_path / "file") == {}
    write(tmp_path / "file")
    assert read(tmp_path / "file") == RECORDS


def test_a_file_that_cannot_be_made_is_no_error(tmp_path):
    (tmp_path / "area").write_text("")
    write(tmp_path / "area" / "file")
    assert read(tmp_path / "area" / "file") == {}


def test_a_file_past_the_limit_starts_afresh(tmp_path, monkeypatch):
    write(tmp_path / "file")
    monkeypatch.setattr(record_file, "MAX_FILE_BYTES", 20_000)
    assert read(tmp_path / "file") == {}
