#include "factor/ccd_panel.h"

ccd_panel ccd_panel_for(const block *source, ccd_geometry geometry, int32_t shortest_run)
{
    geometry.tiles = (int32_t)divide_up(source->columns, geometry.tile_size);
    /* This also keeps the number of runs, empty ones included, below the number of entries. */
    geometry.wide =
        geometry.tiles > 1 && ((int64_t)source->rows * geometry.tiles > source->entries / shortest_run ||
                               (int64_t)geometry.tiles * geometry.longest > source->entries);
    geometry.tiles = geometry.wide ? 1 : geometry.tiles;
    geometry.tile_size = (int32_t)divide_up(source->columns, geometry.tiles);
    return (ccd_panel){.first_owner = source->first_row,
                       .owners = source->rows,
                       .first_gathered = source->first_column,
                       .gathered = source->columns,
                       .geometry = geometry,
                       .entries = source->entries};
}

ccd_slice *ccd_plan_slices(arena *memory, ccd_panel *panel, const int32_t *key_counts, int64_t *places)
{
    const ccd_geometry *geometry = &panel->geometry;
    ccd_slice *slices =
        arena_take(memory, panel->segments / geometry->lanes + geometry->tiles, sizeof *slices);
    if (!slices)
        return NULL;
    int32_t count = 0;
    int32_t lane = 0;
    uint32_t steps = 0;
    for (int32_t tile = 0; tile < geometry->tiles; tile++) {
        int32_t room = 0; /* in the last slice */
        for (int32_t length = geometry->longest; length > 0; length--) {
            for (int32_t left = key_counts[ccd_sort_key(geometry, tile, length)]; left > 0;) {
                if (room == 0) {
                    slices[count] =
                        (ccd_slice){steps, lane, tile, (uint16_t)divide_up(length, geometry->step), 0};
                    steps += slices[count++].steps;
                    room = geometry->lanes;
                }
                int32_t taken = (int32_t)smaller(left, room);
                slices[count - 1].lanes += (uint16_t)taken;
                lane += taken;
                left -= taken;
                room -= taken;
            }
        }
    }
    panel->slice_count = count;
    *places = (int64_t)steps * geometry->lanes * geometry->step;
    return slices;
}
