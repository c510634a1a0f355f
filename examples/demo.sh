#!/bin/sh
# A tour of sparsum on made-up data: 40 viewers rate 24 films, and each loves one genre and dislikes another.
# Run it with `make demo`.
set -eu
cd "$(dirname "$0")/.."
model=build/films.sparsum

show() {
    printf '\n# %s\n' "$1"
    shift
    printf '$ %s\n' "$*"
    "$@"
}

show "What is in the file?" build/sparsum info examples/ratings.csv
show "Find three hidden tastes." build/sparsum factor examples/ratings.csv --solver ccd --rank 3 -o "$model"
show "ada gave top marks to three space films. What next?" \
    build/sparsum recommend "$model" --user ada -n 3 --names examples/films.csv
show "How would these viewers rate these films?" \
    build/sparsum predict "$model" examples/pairs.csv --names examples/films.csv
show "Films of one genre get factors that are alike." \
    build/sparsum export "$model" --of items --names examples/films.csv
