from rarscope.core.annotate.seeds import SeedBook


def seeds_of(drawn):
    rewrite = [] if drawn["rewrite"] is None else [drawn["rewrite"]]
    return [drawn[side] + index for side in ("student", "teacher") for index in range(drawn["k"])] + rewrite


def test_no_seed_repeats_where_hashes_alone_would_collide():
    book = SeedBook()
    seeds = [
        seed
        for row in range(10_000)
        for number in (0, 1)
        for seed in seeds_of(book.new_round(str(row), number=number, k=8, seed=0))
    ]
    assert len(set(seeds)) == len(seeds)
    assert 0 <= min(seeds) <= max(seeds) < 2**31


def test_stored_seeds_are_avoided_at_any_k():
    stored = SeedBook().new_round("a", number=0, k=384, seed=0)
    book = SeedBook()
    book.reserve([stored])
    assert set(seeds_of(book.new_round("a", number=0, k=384, seed=0))).isdisjoint(seeds_of(stored))


def test_neighbouring_run_seeds_share_no_samples():
    first, second = (seeds_of(SeedBook().new_round("a", number=0, k=32, seed=seed)) for seed in (0, 1))
    assert set(first).isdisjoint(second)
