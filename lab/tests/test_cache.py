"""The lab's images are the same wherever the checkout lies."""

import stat

from lab import cache


def test_a_setgid_folder_above_the_cache_leaves_no_mark_on_what_is_built(tmp_path, monkeypatch):
    tmp_path.chmod(0o2775)
    monkeypatch.setattr(cache, "CACHE", tmp_path / "cache")

    folder = cache.cached("package", [], lambda folder: (folder / "DEBIAN").mkdir())

    assert not (folder / "DEBIAN").stat().st_mode & stat.S_ISGID
