"""Size against speed for each choice of `import --compression`, on 2,000 ECGs and one core."""

from bench.ecg_data import LEADS, STEPS, corpus, go_epoch, import_corpus, python_epoch, size_of
from bench.harness import Context


def run(ctx: Context) -> None:
    records = ctx.size(2000, quick=70)
    folder, release = corpus(ctx, records), ctx.fresh("release")
    rows, digests = [], []
    for name in ("zstd", "zstd-max", "lz4", "none"):
        imported = import_corpus(ctx, folder, release, "--compression", name)
        in_go, in_python = go_epoch(ctx, release, "--shuffle"), ctx.call(python_epoch, release, True)
        digests.append(in_python.result)
        ctx.require_equal(f"the examples under {name} and the default", digests[-1], digests[0])
        size = size_of(release)
        bits = 8 * size / (records * len(LEADS) * STEPS)
        rows.append((f"`{name}`", size / 1e6, bits, imported.seconds, in_go.seconds, in_python.seconds))
    header = ("Compression", "MB", "Bits a value", "Import, s", "Epoch in Go, s", "Open and epoch in Python, s")
    ctx.table("Shuffled epochs, in batches of 64.", header, rows)
