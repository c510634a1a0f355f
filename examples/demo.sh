#!/bin/sh
# A tour of sparsum on made-up data: viewers watch and rate 24 films, and each loves one genre.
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

show "Fit the best recommender to a log of views." build/sparsum fit examples/views.csv -o build/views.sparsum
show "What should ada see next, and why?" \
    build/sparsum recommend build/views.sparsum --user ada -n 3 --explain --names examples/films.csv
show "Which kinds of viewer are there?" \
    build/sparsum cluster examples/views.csv --names examples/films.csv -o build/viewers.svg
show "What is in the file of ratings?" build/sparsum info examples/ratings.csv
show "Find three hidden tastes." build/sparsum factor examples/ratings.csv --rank 3 -o "$model"
show "ada gave top marks to three space films. What next?" \
    build/sparsum recommend "$model" --user ada -n 3 --names examples/films.csv
show "How would these viewers rate these films?" \
    build/sparsum predict "$model" examples/pairs.csv --names examples/films.csv
show "Do the models beat plain popularity?" build/sparsum compare examples/ratings.csv
show "Which films are rated most like the first?" \
    build/sparsum neighbors examples/ratings.csv --id f01 -k 3 --center --names examples/films.csv
show "Recommend from such neighbours instead." build/sparsum knn examples/ratings.csv -o build/alike.sparsum
show "What next for ada now?" build/sparsum recommend build/alike.sparsum --user ada -n 3 --names examples/films.csv
build/sparsum neighbors examples/ratings.csv --center -k 3 --quiet -o build/alike.tsv
show "Linking each film to its three nearest finds the genres." \
    build/sparsum communities build/alike.tsv --names examples/films.csv
show "Films of one genre get factors that are alike." \
    build/sparsum export "$model" --of items --names examples/films.csv
show "The genres again, as parts that add up to the table." \
    build/sparsum nmf examples/ratings.csv --rank 3 --top 3 --names examples/films.csv
show "Which traits of these animals go together?" build/sparsum concepts examples/animals.cxt --top 6 --extents
show "Which purchases go together?" build/sparsum rules examples/groceries.csv --format baskets --top 3 --sort leverage
show "Which traits follow from which?" build/sparsum implications examples/animals.cxt
show "All on one page: open build/report.html in a browser." \
    build/sparsum explore examples/views.csv --names examples/films.csv -o build/report.html
