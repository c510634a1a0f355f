#!/bin/sh
# run.sh SECONDS [TARGET...]: runs each fuzz target of build-fuzz for so long, as many at once as there are cores.
# Its corpus, its log and any input that breaks it are kept in build-fuzz/runs/TARGET.
set -eu
cd "$(dirname "$0")/.."
seconds=$1
shift
[ $# -gt 0 ] || set -- $(find build-fuzz/fuzz -maxdepth 1 -name 'fuzz_*' -type f | sed 's/.*fuzz_//' | sort)
if [ $# -gt 1 ]; then
    printf '%s\n' "$@" | xargs -n 1 -P "$(nproc)" fuzz/run.sh "$seconds"
    exit
fi

place=build-fuzz/runs/$1
mkdir -p "$place/corpus"
if [ "$1" = model ]; then
    count=0
    for fit in "factor --rank 2" "factor --rank 2 --solver ccd" "factor --rank 2 --implicit --weighting bm25" knn \
        "knn --classic" "knn --implicit --of rows --weighting tfidf" "nmf --rank 2" "nmf --rank 2 --loss kl --weighting bm25" \
        "fit --keep-seen --method filter" "embed --rank 2 --center --weighting bm25"; do
        build-fuzz/sparsum $fit fuzz/seeds/table.ratings.csv --quiet -o "$place/corpus/$((count += 1))" >/dev/null
    done
    build-fuzz/sparsum factor tests/cases/empty-lines.mtx --rank 1 --quiet -o "$place/corpus/numbered"
elif [ "$1" = packed ]; then # the steps of packed.c: one long member; short ones; a member with itself stored inside
    printf '\0\377\77\2\377\20\0\377\77' >"$place/corpus/long"
    printf '\0\140\77\6\0\7%.0s' 1 2 3 4 5 6 >"$place/corpus/short"
    printf '\0\300\77\4\0\0\3\200\0\4\1\0\0\377\77' >"$place/corpus/nested"
else
    cp fuzz/seeds/"$1".* "$place/corpus"
    gzip -c "$(ls fuzz/seeds/"$1".* | head -n 1)" >"$place/corpus/packed"
    zstd -qc "$(ls fuzz/seeds/"$1".* | head -n 1)" >"$place/corpus/packed-zstd"
fi
if "build-fuzz/fuzz/fuzz_$1" -max_total_time="$seconds" -timeout=20 -dict=fuzz/words.dict -artifact_prefix="$place/" \
    "$place/corpus" >"$place/log" 2>&1; then
    echo "$1: $(tail -n 1 "$place/log")"
else
    tail -n 60 "$place/log"
    echo "$1 has failed; see $place" >&2
    exit 1
fi
