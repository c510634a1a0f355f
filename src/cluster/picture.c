/* sparsum_groups_draw: the map as SVG, with a legend of the largest groups. */
#include <math.h>

#include "base/random.h"
#include "cluster/groups.h"
#include "io/names/names.h"
#include "io/write/markup.h"

enum {
    SIDE = 800,
    MARGIN = 24,
    LEGEND_WIDTH = 400,
    LINE = 19,
    MOST_POINTS = 50000,
    MOST_LABELLED = 36,
    LABEL_MARKERS = 3
};

/* Coordinates are whole numbers of this many to a pixel. */
enum { FINE = 4 };

typedef struct picture {
    const sparsum_groups *groups;
    const sparsum_text *names;
    group_members members;
    double lowest[2], scale;
} picture;

static void find_frame(picture *job)
{
    int64_t count = job->groups->main.rows;
    double spans[2];
    for (int axis = 0; axis < 2; axis++) {
        double highest = -INFINITY;
        job->lowest[axis] = INFINITY;
        for (const float *at = job->groups->places + axis * count, *end = at + count; at < end; at++) {
            job->lowest[axis] = fmin(job->lowest[axis], *at);
            highest = fmax(highest, *at);
        }
        spans[axis] = highest - job->lowest[axis];
    }
    double extent = fmax(fmax(spans[0], spans[1]), 1);
    job->scale = (SIDE - 2 * MARGIN) / extent;
    for (int axis = 0; axis < 2; axis++)
        job->lowest[axis] -= (extent - spans[axis]) / 2;
}

/* In pixels, with y upwards. */
static double place_of(const picture *job, int64_t member, int axis)
{
    double along =
        MARGIN + (job->groups->places[axis * (int64_t)job->groups->main.rows + member] - job->lowest[axis]) *
                     job->scale;
    return axis ? SIDE - along : along;
}

/* Hues go round by the golden angle, so that groups with near numbers differ most. */
static phrase colour_of(int32_t group)
{
    static const double LIGHTNESS[] = {0.48, 0.62, 0.38};
    double hue = fmod(210 + 137.508 * group, 360) / 30;
    double lightness = LIGHTNESS[group % COUNT_OF(LIGHTNESS)];
    phrase colour = {"#"};
    for (size_t channel = 0; channel < 3; channel++) {
        double turn = fmod(hue + 8.0 * (double)channel, 12);
        double level =
            lightness - 0.7 * fmin(lightness, 1 - lightness) * fmax(fmin(fmin(turn - 3, 9 - turn), 1), -1);
        snprintf(colour.text + 1 + 2 * channel, 3, "%02x", (unsigned char)(255 * level));
    }
    return colour;
}

static void put_points(FILE *out, const picture *job)
{
    labelling main = job->groups->main;
    double share = (double)MOST_POINTS / main.rows;
    double width = fmax(fmin(260 / sqrt(fmin(main.rows, MOST_POINTS)), 12), 1.6);
    fprintf(out, "<g transform=\"scale(%g)\" fill=\"none\" stroke-linecap=\"round\" stroke-width=\"%d\">\n",
            1.0 / FINE, (int)(width * FINE));
    for (int32_t group = 0; group < main.groups; group++) {
        bool begun = false;
        for (int32_t at = job->members.starts[group]; at < job->members.starts[group + 1]; at++) {
            if (random_uniform(0, (uint64_t)at) >= share)
                continue;
            if (!begun)
                fprintf(out, "<path stroke=\"%s\" d=\"", colour_of(group).text);
            fprintf(out, "M%d %dh0", (int)(FINE * place_of(job, job->members.rows[at], 0)),
                    (int)(FINE * place_of(job, job->members.rows[at], 1)));
            begun = true;
        }
        fputs(begun ? "\"/>\n" : "", out);
    }
    fputs("</g>\n", out);
}

/* The member that is nearest to the others, among a sample. The mean can lie between two parts. */
static int32_t central_member(const picture *job, int32_t group)
{
    enum { SAMPLE = 128 };
    const int32_t *rows = job->members.rows + job->members.starts[group];
    int64_t size = job->groups->summary.sizes[group];
    int64_t step = divide_up(size, SAMPLE);
    int32_t best = rows[0];
    double least = INFINITY;
    for (int64_t at = 0; at < size; at += step) {
        double sum = 0;
        for (int64_t other = 0; other < size; other += step)
            sum += hypot(place_of(job, rows[at], 0) - place_of(job, rows[other], 0),
                         place_of(job, rows[at], 1) - place_of(job, rows[other], 1));
        best = sum < least ? rows[at] : best;
        least = fmin(least, sum);
    }
    return best;
}

static void put_markers(FILE *out, const picture *job, int32_t group, int32_t most)
{
    const sparsum_groups *groups = job->groups;
    for (const marker *each = groups->markers;
         each && each < groups->markers + groups->marker_count && each->group <= group; each++)
        if (each->group == group && each->rank <= most) {
            sparsum_id_buffer buffer;
            bool named = job->names && job->names[each->column].length > 0;
            fputs(each->rank == 1 ? ": " : ", ", out);
            markup_put_name(
                out, named ? job->names[each->column] : sparsum_ids_get(groups->items, each->column, &buffer),
                false);
        }
}

/* A label has a white copy behind it, as not every viewer knows paint-order. */
static void put_label(FILE *out, const picture *job, int32_t group)
{
    int32_t member = central_member(job, group);
    double across = place_of(job, member, 0);
    for (int layer = 0; layer < 2; layer++) {
        fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\" font-weight=\"bold\"%s>%d", (int)across,
                (int)place_of(job, member, 1) + 4,
                across < 3 * MARGIN          ? "start"
                : across > SIDE - 3 * MARGIN ? "end"
                                             : "middle",
                layer ? ""
                      : " stroke=\"white\" stroke-width=\"3\" stroke-linejoin=\"round\" aria-hidden=\"true\"",
                group);
        put_markers(out, job, group, 1);
        fputs("</text>\n", out);
    }
}

static int put_note(FILE *out, int down, const char *note, int64_t count)
{
    fprintf(out, "<text x=\"%d\" y=\"%d\" fill=\"#555\">%s%s</text>\n", SIDE, down, note,
            count ? phrase_count(count).text : "");
    return down + LINE;
}

static void put_picture(FILE *out, void *data)
{
    const picture *job = data;
    const sparsum_groups_summary *summary = &job->groups->summary;
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
            "font-family=\"sans-serif\" "
            "font-size=\"13\">\n<title>A map of %s groups</title>\n<rect width=\"100%%\" height=\"100%%\" "
            "fill=\"white\"/>\n",
            SIDE + LEGEND_WIDTH, SIDE, SIDE + LEGEND_WIDTH, SIDE, phrase_count(summary->count).text);
    put_points(out, job);
    int down = MARGIN + LINE;
    for (int32_t group = 0; group < smaller(summary->count, MOST_LABELLED); group++, down += LINE) {
        put_label(out, job, group);
        fprintf(out, "<circle cx=\"%d\" cy=\"%d\" r=\"6\" fill=\"%s\"/>\n<text x=\"%d\" y=\"%d\">%d (%s)",
                SIDE + 6, down - 4, colour_of(group).text, SIDE + LINE, down, group,
                phrase_count(summary->sizes[group]).text);
        put_markers(out, job, group, LABEL_MARKERS);
        fputs("</text>\n", out);
    }
    if (summary->count > MOST_LABELLED)
        down = put_note(out, down, "Smaller groups without a label: ", summary->count - MOST_LABELLED);
    if (summary->members > MOST_POINTS)
        down = put_note(out, down, "The points are a random sample of all ", summary->members);
    if (summary->judged && !summary->structure)
        put_note(out, down, "There is no structure: noise gives such groups too.", 0);
    fputs("</svg>\n", out);
}

sparsum_status sparsum_groups_draw(sparsum_context *context, const sparsum_groups *groups, const char *names,
                                   sparsum_result **result, sparsum_error *error)
{
    if (!context || !groups || !result)
        return fail_null(error);
    call own = call_begin(context, PHASE_WRITE, error);
    arena host = arena_in(context, ON_HOST);
    item_names read = {0};
    picture job = {groups, .members = members_of(&host, groups->main)};
    if (!groups->places)
        error_set(context->error, SPARSUM_BAD_ARGUMENT, NULL, 0, "a picture needs " OPT(map));
    else
        find_frame(&job);
    if (context_ok(context) && groups->items)
        names_read(context, groups->members_are_items ? NULL : names, groups->items, &read);
    job.names = read.texts;
    markup_result(context, "svg", put_picture, &job, result);
    names_release(&read);
    arena_release(&host);
    return call_end(own);
}
