from corrwatch.page.cache import REST_FACTOR, PageCache


def test_a_slow_build_rests_before_it_is_repeated():
    now = [0.0]
    cache = PageCache(1, clock=lambda: now[0])

    def slowly():
        now[0] += 1
        return "old"

    assert cache.get("key", 1, slowly) == "old"
    now[0] += REST_FACTOR - 1
    assert cache.get("key", 2, lambda: "new") == "old"
    now[0] += 1
    assert cache.get("key", 2, lambda: "new") == "new"


def test_readers_get_the_old_value_while_the_new_one_is_built():
    cache = PageCache(1, clock=lambda: 0)
    cache.get("key", 1, lambda: "old")
    assert cache.get("key", 2, lambda: f"new after {cache.get('key', 2, str)}") == "new after old"


def test_only_so_many_values_are_kept():
    cache = PageCache(2)
    for key in "abc":
        cache.get(key, 1, lambda: "first")
    assert [cache.get(key, 1, lambda: "again") for key in "cba"] == ["first", "first", "again"]
