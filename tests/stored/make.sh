#!/usr/bin/env bash
# Stores tiny datasets in each written format, recipes and checkpoints, with the tables and batches that they give.
# tests/test_promises.py holds every later version to them. Usage: make build && tests/stored/make.sh VERSION
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
archive=$here/$1.tar.xz
[ ! -e "$archive" ] || { echo "$archive exists, and must never change" >&2; exit 1; }
PATH=$here/../../build:$PATH
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

python3 - > tanks.csv <<'END'
print("tank,time,level,valve,state")
for tank in range(4):
    for minute in range(20 + 5 * tank):
        level = "" if minute % 11 == 7 else (minute * 7 + tank) % 13 / 4
        print(f"t{tank},2024-01-0{tank + 1} 00:{minute:02},{level},{minute % 3},{'idle' if minute % 8 < 4 else 'fill'}")
END
printf 'tank,site\nt0,north\nt1,south\nt2,north\nt3,south\n' > sites.csv
printf 'tank,prompt,answer\nt0,Full?,No\nt3,Full?,Yes\n' > questions.csv
cat > windows.yaml <<'END'
channels: [level, valve]
resample: {freq: 30s, method: poly}
splits: {by: tank, train: 0.75, test: 0.25}
window: {size: 8, horizon: 2, stride: 3, per_record: 6}
label: {from: site}
normalize: train
fill: linear
END
cat > packs.yaml <<'END'
channels: [level]
splits: {by: time, train: 0.8, test: 0.2}
pack: {length: 14, overflow: split}
lanes: 2
END
echo --split train --batch-size 2 --shuffle --seed 3 --epochs 2 > flags

for format in 0.11 schema3; do
  for values in parquet zarr; do
    at=$format-$values
    timeloom import tanks.csv --series tank --time time --join sites.csv --tasks questions.csv --on tank --label site \
      --format $format --values $values -o $at/dataset
    for table in records signals values annotations tasks targets; do
      timeloom export $at/dataset --table $table -o $at/$table.jsonl
    done
    for recipe in windows packs; do
      timeloom batches $at/dataset --recipe $recipe.yaml $(cat flags) --steps 2 --state $at/$recipe.state.json
      timeloom batches $at/dataset --recipe $recipe.yaml $(cat flags) --resume $at/$recipe.state.json -o $at/$recipe.npz
    done
  done
done
tar --owner=0 --group=0 --numeric-owner -cJf "$archive" -- *
