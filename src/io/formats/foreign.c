#include "io/formats/foreign.h"

#include "io/model/model_file.h"

#define PACKED "; unpack it, or pack it with gzip or zstd"
#define FRAME "; save it as CSV or Parquet, or read it in Python and pass the result"
#define EDGES "; save it as GML or a list of edges, or read it with NetworkX and pass the graph"
#define JSON "JSON" FRAME " (if it is a table, say " OPT_IS(format, "table") ")"

typedef struct signature {
    const char *start, *meaning;
} signature;

static const signature BINARY[] = {{"PK\3\4", "a zip file or a spreadsheet; unpack it, or save it as CSV"},
                                   {"\xd0\xcf\x11\xe0", "an Excel file; save it as CSV"},
                                   {"BZh91AY&SY", "a bzip2 file" PACKED},
                                   {"\3757zXZ", "an xz file" PACKED},
                                   {"7z\xbc\xaf", "a 7z file" PACKED},
                                   {"PARE\x15", "an encrypted Parquet file; save it without encryption"},

                                   {"\x93NUMPY", "a numpy file" FRAME},
                                   {"SQLite format 3", "an SQLite database" FRAME}};

static const signature TEXT[] = {
    {"{\"", JSON},
    {"[{", JSON},
    {"[[", JSON},
    {"{\n", JSON},
    {"[\n", JSON},
    {"{\r", JSON},
    {"[\r", JSON},
    {"<?xml", "XML, such as GraphML or GEXF" EDGES},
    {"*Vertices ", "a Pajek file" EDGES},
    {"<!DOCTYPE html", "a web page; download the data itself"},
    {"<html", "a web page; download the data itself"},
    {"version https://git-lfs", "a Git LFS pointer; fetch the data with `git lfs pull`"}};

static const char *match(const source *input, const signature *known, int count)
{
    for (int index = 0; index < count; index++)
        if (strncasecmp(input->begin, known[index].start, strlen(known[index].start)) == 0)
            return known[index].meaning;
    return NULL;
}

const char *foreign_format(const source *input, bool told)
{
    enum { TAR_MAGIC = 257 };
    size_t bytes = (size_t)(input->buffer + input->filled - input->begin);
    if (starts_like_model(input->begin, bytes))
        return "a model, where a table is needed";
    if (bytes > TAR_MAGIC + 5 && !input->begin[TAR_MAGIC - 1] &&
        !memcmp(input->begin + TAR_MAGIC, "ustar", 5))
        return "a tar archive; unpack it, and name a file or a 10x folder from it";
    const char *binary = match(input, BINARY, COUNT_OF(BINARY));
    return binary || told ? binary : match(input, TEXT, COUNT_OF(TEXT));
}
