#include "endings.h"

#include "base/compression.h"
#include "base/typed_endings.h"
#include "command.h"

typedef struct known_ending {
    const char *endings[10];
    unsigned form;    /* that is written under them, or 0 */
    unsigned advised; /* the forms for which there is better advice than their own */
    const char *advice;
} known_ending;

static const known_ending KNOWN[] = {
    {{".csv"}, AS_TABLE, 0, NULL},
    {{".json"}, AS_REPORT, 0, NULL},
    {{".dot"},
     AS_DIAGRAM,
     AS_TABLE,
     "only `lattice` writes those, and it doesn't compress; name a file such as FILE.csv or FILE.tsv"},
    {{".svg"},
     AS_PICTURE,
     AS_TABLE,
     "only `cluster`, `communities` and `lattice` draw, and they don't compress; name a file such as "
     "FILE.csv or FILE.tsv"},
    {{".png", ".pdf", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".webp", ".eps"},
     0,
     AS_PICTURE,
     "pictures are drawn as FILE.svg, which other programs convert, as in: rsvg-convert FILE.svg -o "
     "FILE.png"},
    {{".bz2", ".xz", ".zip", ".tgz"}, 0, AS_TABLE, "results are compressed as FILE.tsv.gz or FILE.tsv.zst"},
    {{".parquet", ".arrow", ".feather"},
     AS_TYPED,
     AS_TABLE,
     "those are compressed within, or not at all; leave out the last ending"},
    {{".html", ".htm"}, AS_PAGE, 0, NULL},
    {{".xlsx", ".xls", ".ods"}, 0, 0, NULL},
    {{".h5", ".h5ad", ".hdf5", ".loom", ".npy", ".npz"}, 0, 0, NULL},
    {{".mtx", ".gml", ".graphml", ".gexf", ".sif", ".cxt"}, 0, 0, NULL},
    {{".sparsum"}, AS_MODEL, 0, NULL}};

bool has_ending(const char *path, const char *ending)
{
    return path && text_ends_with(uncompressed_name(path), ending);
}

bool names_a_table(const char *path)
{
    return has_ending(path, ".csv") || has_ending(path, ".tsv") || compression_of_name(path) ||
           names_typed_file(path);
}

static const char *advice_for(const known_ending *known, unsigned forms)
{
    if (known->advised & forms)
        return known->advice;
    if (forms & AS_PAGE)
        return "name a file such as report.html";
    if (forms & AS_TABLE)
        return "name a file such as FILE.csv for a spreadsheet, or FILE.tsv";
    return forms & AS_MODEL ? "-o names the model, as in -o model.sparsum"
                            : "name a file such as report.json";
}

sparsum_status check_ending(const char *option, const char *path, unsigned forms, sparsum_error *error)
{
    const char *compressed = compression_ending(compression_of_name(path));
    if (*compressed && !(forms & AS_TABLE))
        return usage_error(error,
                           "%s: this command doesn't write %s files with %s, as only results are compressed",
                           path, compressed, option);
    forms = *compressed ? AS_TABLE : forms | (forms & AS_TABLE ? AS_TYPED : 0);
    for (const known_ending *known = KNOWN; known < KNOWN + sizeof KNOWN / sizeof *KNOWN; known++)
        for (const char *const *ending = known->endings; *ending; ending++)
            if (has_ending(path, *ending) && !(known->form & forms))
                return usage_error(error, "%s: this command doesn't write %s%s files with %s; %s", path,
                                   *ending, compressed, option, advice_for(known, forms));
    return SPARSUM_OK;
}
